"""Progress on standard error. Silent unless the caller asks for it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_SECONDS_BETWEEN_LINES = 30
"""Where there is no terminal to redraw, as in a job's log."""

_console: ContextVar[Console | None] = ContextVar("console", default=None)
_meter: ContextVar["Meter | None"] = ContextVar("meter", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the stages of whatever runs inside this block."""
    token = _console.set(Console(stderr=True, markup=False, highlight=False, emoji=False))
    try:
        yield
    finally:
        _console.reset(token)


def tell(text: str) -> None:
    """A line among the stages."""
    if console := _console.get():
        console.print(text, soft_wrap=True)


def working_on(text: str, seconds: float | None = None) -> None:
    """What a stage of unknown length is at, and how long that should take."""
    if meter := _meter.get():
        meter.show(text if seconds is None else f"{text}, about {_clock(seconds)}")


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


class Meter:
    """Call it, from any thread, after each part of a stage."""

    def __init__(self, label: str, total: int | None, progress: Progress | None) -> None:
        self._label, self._progress, self._total, self._done = label, progress, total or 0, 0
        self.started = self._printed = time.perf_counter()
        self._turn = threading.Lock()
        if progress:
            self._task = progress.add_task(label, total=total, state="")

    def expect(self, parts: int) -> None:
        """At least this many parts are still to do."""
        self._total = max(self._total, self._done + parts)

    def skip(self, parts: int) -> None:
        """These need no work, so they say nothing of the time left."""
        self._total -= parts

    def __call__(self) -> None:
        if self._progress is None:
            return
        with self._turn:
            self._done += 1
            self.expect(0)
            left = _clock((time.perf_counter() - self.started) * (self._total / self._done - 1))
            self._progress.update(self._task, total=self._total, completed=self._done)
            self.show(f"{self._done:,} of {self._total:,}, about {left} left")

    def show(self, state: str) -> None:
        if self._progress is None:
            return
        self._progress.update(self._task, state=state)
        if self._progress.disable and time.perf_counter() - self._printed > _SECONDS_BETWEEN_LINES:
            self._printed = time.perf_counter()
            self._progress.console.print(f"{self._label}: {state}", style="dim")


@contextmanager
def stage(label: str, total: int | None = None) -> Iterator[Meter]:
    """One stage of work, in `total` parts. Stages inside a stage are silent."""
    console = _console.get()
    if console is None:
        yield Meter(label, total, None)
        return
    texts = [
        TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[state]}")
    ]
    token = _console.set(None)
    try:
        with Progress(
            texts[0],
            BarColumn(),
            texts[1],
            console=console,
            transient=True,
            disable=not console.is_terminal,
        ) as progress:
            _meter.set(meter := Meter(label, total, progress))
            yield meter
    finally:
        _meter.set(None)
        _console.reset(token)
    console.print(f"{label}: {time.perf_counter() - meter.started:.1f} s", style="dim")
