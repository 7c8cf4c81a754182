"""What running a part yields."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from shillscan.errors import HaltError
from shillscan.runs.runner import Runner
from shillscan.runs.steps import Failure, Task, ask
from shillscan.runs.store import Values
from shillscan.studies.grid import describe

Row = dict[str, Any]


@dataclass
class Harvest:
    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    """By table: ``results``, and any that a kind adds."""
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    record: list[Row] = field(default_factory=list)
    """What the file doesn't tell: settings as settled, and the items and audiences drawn."""

    def add(self, table: str, rows: Iterable[Mapping[Any, Any]], names: Row) -> None:
        self.rows[table] += [{**names, **row} for row in rows]

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """An error costs only this piece of the study."""
        try:
            yield
        except HaltError:
            raise
        except Exception as error:
            self.failures.append(f"{what}: {Failure.of(error).cause}")

    def run(
        self, label: str, trials: Sequence[tuple[Row, Task]], shared: Any, runner: Runner
    ) -> Iterator[tuple[Row, Values]]:
        """The names and values of each (names, task) that doesn't fail."""
        results = runner.run(label, ask([task for _, task in trials]), shared, len(trials))
        for (names, _), result in zip(trials, results, strict=True):
            if isinstance(result, Failure):
                self.failures.append(f"{describe(names)}: {result.cause}")
            else:
                yield names, result


Work = Callable[[Runner, Harvest], None]
"""A piece of a part, checked and ready to run."""
