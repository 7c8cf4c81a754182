"""Estimate a trial's memory, and run no more side by side than fit.

The constants are bytes. benchmarks/large_audit.py sets the estimate beside the measured peak.
"""

from collections.abc import Mapping

import numpy as np

from shillscan.defences.protocol import Defence, screens
from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.log.log import ROW_FIELDS
from shillscan.models import ALS, EASE, ItemKNN, NeuMF, Recommender, UserKNN
from shillscan.models.own.output import KEPT
from shillscan.models.sampled import SampledModel
from shillscan.runs.progress import tell
from shillscan.runs.room import GIB, OVERRIDE, free_memory
from shillscan.runs.runner import Runner

_SHARE = 0.8
"""Of the free memory, that trials side by side may take. A single one may take it all."""
_TO_SORT_A_ROW = 24
_TO_SCREEN_A_ROW = 60
_TO_SCREEN_AN_ID = 500
_FOR_AN_ID = 100
_FOR_A_LIKE = 20
_TO_TRAIN_A_NUMBER = 24
_TO_SAMPLE_A_USER = 500
_FOR_A_NEIGHBOUR = 24
_USUAL_NEIGHBOURS = 50
_TO_LIST_AN_ITEM = 40
_TO_RANK_AN_ITEM = 256


def trial_bytes(log: Log, model: Recommender, screened: bool) -> int:
    """What a poisoned fit takes beyond the log itself. What a user's own code takes is unknown."""
    columns = (getattr(log, name) for name in ROW_FIELDS)
    copy = sum(column.nbytes for column in columns if column is not None)
    ids = log.n_users + log.n_items
    steps = [
        copy + _TO_SORT_A_ROW * len(log),
        _model_bytes(log, model) + _FOR_A_LIKE * log.likes.nnz + _TO_RANK_AN_ITEM * log.n_items,
        screened * (2 * copy + _TO_SCREEN_A_ROW * len(log) + _TO_SCREEN_AN_ID * ids),
    ]
    # The poisoned log and its sorted copy outlast every step.
    return 2 * copy + _FOR_AN_ID * ids + max(steps)


def _model_bytes(log: Log, model: Recommender) -> int:
    ids = log.n_users + log.n_items
    items = int(np.count_nonzero(np.bincount(log.likes.indices)))
    match model:
        case SampledModel():
            width = model.dimensions + (model.tower // 2 if isinstance(model, NeuMF) else 0)
            return _TO_TRAIN_A_NUMBER * width * ids + _TO_SAMPLE_A_USER * log.n_users
        case ALS():
            return 4 * model.dimensions * (ids + 2 * log.n_items)
        case EASE():
            return 4 * items**2
        case ItemKNN() | UserKNN():
            rows = items if isinstance(model, ItemKNN) else log.n_users
            return _FOR_A_NEIGHBOUR * rows * min(rows, model.neighbours or _USUAL_NEIGHBOURS)
    return _TO_LIST_AN_ITEM * log.n_users * min(KEPT, log.n_items)


def _size(count: float) -> str:
    return f"{count / GIB:,.1f} GiB" if count >= GIB else f"{count / 2**20:,.0f} MiB"


def fit_in_memory(
    log: Log, models: Mapping[str, Recommender], defences: Mapping[str, Defence], runner: Runner
) -> None:
    """Set how many trials the runner takes at once, or refuse if not even one fits."""
    screened = any(map(screens, defences.values()))
    needs = {name: trial_bytes(log, model, screened) for name, model in models.items()}
    name, need = max(needs.items(), key=lambda entry: entry[1])
    free = free_memory()
    sizes = f"needs about {_size(need)}, and {_size(free)} are free"
    if need > free:
        smaller = " or --model itemknn" * isinstance(models[name], EASE)
        raise InputError(
            f"One trial of {name} on {len(log):,} rows, {log.n_users:,} users and {log.n_items:,} "
            f"items {sizes}. Use a larger machine, fewer users and items (--set data.core=10)"
            f"{smaller}. To try anyway, set {OVERRIDE} to a larger figure."
        )
    runner.at_once = int(np.clip(_SHARE * free / need, 1, runner.jobs))
    if runner.at_once < runner.jobs and not runner.workers:
        tell(f"Running {runner.at_once} at a time, not {runner.jobs}: a trial of {name} {sizes}.")
