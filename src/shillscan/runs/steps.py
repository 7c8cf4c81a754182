"""Work whose next tasks depend on its last results, such as a search.

Such work is a generator: it yields tasks and is sent their results. So many pieces can advance
together, and fill all the cores or a whole cluster.
"""

from collections.abc import Generator, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

from shillscan.errors import InputError
from shillscan.runs.store import Values

T = TypeVar("T")


class Task(Protocol):
    """A frozen dataclass. With the data that all tasks share, its fields decide its result."""

    def batch(self, shared: Any) -> tuple[Hashable, int]:
        """Which tasks this one can run together with, and how many of them."""

    @classmethod
    def run(cls, tasks: Sequence[Self], shared: Any, threads: int) -> Sequence[Values]: ...


@dataclass(frozen=True)
class Failure:
    cause: str

    @classmethod
    def of(cls, error: BaseException) -> Self:
        known = isinstance(error, InputError)
        return cls(str(error) if known else f"{type(error).__name__}: {error}")


Result = Values | Failure
Steps = Generator[Sequence[Task], Sequence[Result], T]


def ask(tasks: Sequence[Task | Failure]) -> Steps[list[Result]]:
    """The result of each task. One that couldn't even be made keeps its failure."""
    results = iter((yield [task for task in tasks if not isinstance(task, Failure)]))
    return [task if isinstance(task, Failure) else next(results) for task in tasks]


def together(pieces: Iterable[Steps[T]]) -> Steps[list[T]]:
    """What each piece returns. Every step asks for the next tasks of them all."""
    running = dict(enumerate(pieces))
    answers: dict[int, Any] = dict.fromkeys(running)
    returned: dict[int, T] = {}
    while running:
        asked = {}
        for place, piece in list(running.items()):
            try:
                asked[place] = piece.send(answers[place])
            except StopIteration as end:
                returned[place] = end.value
                del running[place]
        if asked:
            results = iter((yield [task for tasks in asked.values() for task in tasks]))
            answers = {place: [next(results) for _ in tasks] for place, tasks in asked.items()}
    return [returned[place] for place in sorted(returned)]
