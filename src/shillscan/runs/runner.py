"""Runs each distinct task once, here or on a cluster, and keeps its result."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from shillscan.runs.keys import Keys
from shillscan.runs.parallel import run_tasks
from shillscan.runs.progress import Meter, stage
from shillscan.runs.steps import Failure, Result, Steps, Task
from shillscan.runs.store import Store, Values

T = TypeVar("T")
Finished = Callable[[int, Sequence[Result]], None]


def run_batch(tasks: Sequence[Task], shared: Any, threads: int) -> Sequence[Result]:
    """An error costs only the task that raised it."""
    try:
        return type(tasks[0]).run(tasks, shared, threads)
    except (Exception, SystemExit) as error:
        if len(tasks) == 1:
            return [Failure.of(error)]
    return [result for task in tasks for result in run_batch([task], shared, threads)]


class Workers(Protocol):
    def run(self, batches: Sequence[Sequence[Task]], shared: Any, finished: Finished) -> None:
        """`run_batch` for each, calling `finished` with its place and results once it is done."""


@dataclass(frozen=True)
class Threads:
    jobs: int
    at_once: int | None = None

    def run(self, batches: Sequence[Sequence[Task]], shared: Any, finished: Finished) -> None:
        def work(place: int, threads: int) -> None:
            finished(place, run_batch(batches[place], shared, threads))

        run_tasks(None, work, range(len(batches)), self.jobs, self.at_once)


class Runner:
    def __init__(
        self, jobs: int, store: Store | None = None, workers: Workers | None = None
    ) -> None:
        self.jobs = jobs
        self.keys = Keys()
        self.store = store or Store()
        self.workers = workers
        """None for this machine's threads."""
        self.at_once = jobs
        """How many tasks this machine's memory can hold side by side."""
        self._failed: dict[str, Failure] = {}
        self._met: set[str] = set()
        self.computed = 0
        """How many tasks weren't found in the store."""
        self.reused = 0
        """How many an earlier run had left there."""

    def remember(self, identity: Any, compute: Callable[[], Values]) -> Values:
        """What `compute` gives, on this machine. `identity` holds all that it depends on."""
        key = self.keys.of(identity)
        found = self.store.get(key)
        self._met.add(key)
        return self.store.put(key, compute()) if found is None else found

    def run(self, label: str, steps: Steps[T], shared: Any, expected: int = 0) -> T:
        """Take all the steps. `expected` guesses at their tasks, to tell the time left."""
        with stage(label, max(1, expected)) as meter:
            results: Any = None
            while True:
                try:
                    tasks = steps.send(results)
                except StopIteration as end:
                    return end.value
                results = self._step(tasks, shared, meter)

    def _step(self, tasks: Sequence[Task], shared: Any, meter: Meter) -> list[Result]:
        keys = [self.keys.of((shared, task)) for task in tasks]
        found = {key: self._failed.get(key) or self.store.get(key) for key in keys}
        results = {key: result for key, result in found.items() if result is not None}
        missing = {key: task for key, task in zip(keys, tasks, strict=True) if key not in results}
        self.reused += len(results.keys() - self._met)
        self._met.update(keys)
        meter.skip(len(tasks) - len(missing))
        meter.expect(len(missing))
        alike: dict[tuple[type, Hashable, int], list[str]] = defaultdict(list)
        for key, task in missing.items():
            alike[type(task), *task.batch(shared)].append(key)
        batches = [
            group[start : start + size]
            for (*_, size), group in alike.items()
            for start in range(0, len(group), size)
        ]

        def finished(place: int, outcomes: Sequence[Result]) -> None:
            for key, outcome in zip(batches[place], outcomes, strict=True):
                if isinstance(outcome, Failure):
                    results[key] = self._failed[key] = outcome
                else:
                    results[key] = self.store.put(key, outcome)
                meter()

        if batches:
            workers = self.workers or Threads(self.jobs, self.at_once)
            workers.run([[missing[key] for key in batch] for batch in batches], shared, finished)
        self.computed += len(missing)
        return [results[key] for key in keys]
