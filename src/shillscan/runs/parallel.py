"""Independent pieces of work on a pool of threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from shillscan.errors import InputError
from shillscan.runs.progress import stage

Task = TypeVar("Task")
Result = TypeVar("Result")


def count_jobs(jobs: int | None) -> int:
    """How many threads to use: by default, one for each core that this process may run on."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(jobs or cores or 1, cores or 1)


def run_tasks(
    label: str, work: Callable[[Task, int], Result], tasks: Sequence[Task], jobs: int
) -> list[Result]:
    """``work(task, threads)`` for each task, in order, on `jobs` threads in all.

    Tasks run side by side with one thread each. Those of a last, partial round share out all the
    threads. BLAS stays on one thread, so that its sums don't depend on `jobs`.
    """
    whole = len(tasks) - len(tasks) % jobs
    results: list[Result] = []
    with stage(label, len(tasks)) as advance, threadpool_limits(1, user_api="blas"):
        pool = ThreadPoolExecutor(jobs)
        try:
            for batch in (tasks[:whole], tasks[whole:]):
                threads = [max(1, jobs // max(1, len(batch)))] * len(batch)
                for result in pool.map(work, batch, threads):
                    results.append(result)
                    advance()
        finally:
            pool.shutdown(cancel_futures=True)
    return results
