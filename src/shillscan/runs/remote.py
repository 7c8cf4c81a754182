"""What a cluster's worker does with a batch of tasks."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from shillscan.errors import InputError
from shillscan.runs.foreign import loose_modules
from shillscan.runs.parallel import run_tasks
from shillscan.runs.parcels import unpack
from shillscan.runs.runner import run_batch
from shillscan.runs.steps import Result

_turn = threading.Lock()
_imported: dict[str, str] = {}
"""The source of each of the user's modules when it was first seen here. Edits aren't reloaded."""


def work(holder: Any, parcel: bytes, own_modules: Mapping[str, str]) -> Sequence[Result] | str:
    """The results, or else what is wrong with this worker."""
    try:
        with _turn:
            if isinstance(holder.shared, bytes):
                holder.shared = unpack(holder.shared)
            tasks = unpack(parcel)
            # For good: a task that ended would lift the limit while others still run.
            threadpool_limits(1, user_api="blas")
        _compare(own_modules)
        [results] = run_tasks(None, lambda batch, _: run_batch(batch, holder.shared, 1), [tasks], 1)
        _compare(own_modules)
    except InputError as error:
        return str(error)
    return results


def _compare(own_modules: Mapping[str, str]) -> None:
    for name, source in loose_modules().items():
        if _imported.setdefault(name, source) != own_modules.get(name, _imported[name]):
            raise InputError(
                f"has loaded another version of your module {name}. "
                "Give the workers this version, and restart them."
            )
