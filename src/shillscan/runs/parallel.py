"""Independent pieces of work on a pool of threads."""

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

from threadpoolctl import threadpool_limits

from shillscan.errors import InputError
from shillscan.runs.progress import stage

Task = TypeVar("Task")
Result = TypeVar("Result")

_this_thread = threading.local()


def count_jobs(jobs: int | None) -> int:
    """How many threads to use: by default, one for each core that this process may run on."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(jobs or cores or 1, cores or 1)


class _Crew:
    """The threads of one `run_tasks`, and of all that its tasks call."""

    def __init__(self) -> None:
        self._busy: set[int] = set()
        self._turn = threading.Lock()
        self._stopped = False

    def do(self, work: Callable[[Task, int], Result], task: Task, threads: int) -> Result:
        _this_thread.crew = self
        try:
            with self._turn:
                if self._stopped:
                    raise KeyboardInterrupt
                self._busy.add(threading.get_ident())
            return work(task, threads)
        finally:
            with self._turn:
                self._busy.discard(threading.get_ident())

    def interrupt(self) -> None:
        """Pass Ctrl-C on, since Python gives it to the main thread alone."""
        with self._turn:
            self._stopped = True
            while self._busy:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self._busy.pop()), ctypes.py_object(KeyboardInterrupt)
                )


def run_tasks(
    label: str | None,
    work: Callable[[Task, int], Result],
    tasks: Sequence[Task],
    jobs: int,
    at_once: int | None = None,
) -> list[Result]:
    """``work(task, threads)`` for each task, in order, on `jobs` threads in all.

    Tasks run side by side with one thread each. Those of a last, partial round share out all the
    threads, as do all if only `at_once` may run together. BLAS stays on one thread, so that its
    sums don't depend on `jobs`. Without a label, no progress is shown.
    """
    width = min(jobs, at_once or jobs)
    whole = len(tasks) - len(tasks) % width
    results: list[Result] = []
    outer = getattr(_this_thread, "crew", None)
    crew = outer or _Crew()
    with (
        stage(label, len(tasks)) if label else nullcontext(lambda: None) as advance,
        # Setting the limit takes milliseconds, and inside a task it already holds.
        nullcontext() if outer else threadpool_limits(1, user_api="blas"),
    ):
        pool = ThreadPoolExecutor(width, "shillscan-task")
        interrupted = False
        try:
            for batch in (tasks[:whole], tasks[whole:]):
                threads = [jobs // min(width, max(1, len(batch)))] * len(batch)
                for result in pool.map(partial(crew.do, work), batch, threads):
                    results.append(result)
                    advance()
        except KeyboardInterrupt:
            interrupted = True
            crew.interrupt()
            raise
        finally:
            pool.shutdown(wait=not interrupted, cancel_futures=True)
    return results
