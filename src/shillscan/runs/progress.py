"""Progress on standard error. Silent unless the caller asks for it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_console: ContextVar[Console | None] = ContextVar("console", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the stages of whatever runs inside this block."""
    token = _console.set(Console(stderr=True, markup=False, highlight=False, emoji=False))
    try:
        yield
    finally:
        _console.reset(token)


@contextmanager
def stage(label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """One stage of work. Call what it yields after each of its `total` parts.

    Stages inside a stage are silent.
    """
    console = _console.get()
    if console is None:
        yield lambda: None
        return
    columns = [TextColumn("{task.description}", markup=False), BarColumn()]
    if total:
        columns += [MofNCompleteColumn(), TimeRemainingColumn()]
    started = time.perf_counter()
    token = _console.set(None)
    try:
        with Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        ) as progress:
            task = progress.add_task(label, total=total)
            yield lambda: progress.advance(task)
    finally:
        _console.reset(token)
    console.print(f"{label}: {time.perf_counter() - started:.1f} s", style="dim")
