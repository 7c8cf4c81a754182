"""Independent pieces of work on a pool of threads."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

from threadpoolctl import threadpool_limits

from shillscan.errors import InputError
from shillscan.runs.progress import stage

Task = TypeVar("Task")
Result = TypeVar("Result")

_THREAD_NAME = "shillscan-task"


def count_jobs(jobs: int | None) -> int:
    """How many threads to use: by default, one for each core that this process may run on."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(jobs or cores or 1, cores or 1)


def run_tasks(
    label: str | None, work: Callable[[Task, int], Result], tasks: Sequence[Task], jobs: int
) -> list[Result]:
    """``work(task, threads)`` for each task, in order, on `jobs` threads in all.

    Tasks run side by side with one thread each. Those of a last, partial round share out all the
    threads. BLAS stays on one thread, so that its sums don't depend on `jobs`. Without a label,
    no progress is shown.
    """
    whole = len(tasks) - len(tasks) % jobs
    results: list[Result] = []
    # Setting the limit takes milliseconds, and inside a task it already holds.
    nested = threading.current_thread().name.startswith(_THREAD_NAME)
    with (
        stage(label, len(tasks)) if label else nullcontext(lambda: None) as advance,
        nullcontext() if nested else threadpool_limits(1, user_api="blas"),
    ):
        pool = ThreadPoolExecutor(jobs, _THREAD_NAME)
        try:
            for batch in (tasks[:whole], tasks[whole:]):
                threads = [max(1, jobs // max(1, len(batch)))] * len(batch)
                for result in pool.map(work, batch, threads):
                    results.append(result)
                    advance()
        finally:
            pool.shutdown(cancel_futures=True)
    return results
