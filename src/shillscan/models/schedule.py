"""Settle a model's steps and decay on validation data.

An under-trained model looks immune to fakes, so steps grow until more of them stop helping.
"""

import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shillscan.log import Log, split
from shillscan.models.metrics import quality, rank_items
from shillscan.models.protocol import Scorer
from shillscan.runs.progress import working_on
from shillscan.seeds import derive_seed, generator

VALIDATION_SHARE = 0.1
CONVERGED_GAIN = 1.03
"""A fit has converged when four times the steps multiply NDCG by less than this."""
_DECAY_GAIN, _SURE_DECAY_GAIN = 1.015, 1.005
"""What a change of decay must add: beyond noise, which is less with many validation users."""
_MAX_DOUBLINGS = 6
_MAX_VALIDATION_USERS = 15_000


class Schedule(NamedTuple):
    steps: int
    decay: float


def settle_schedule(
    fit: Callable[[Schedule, Log, int, int], Scorer],
    start: Schedule,
    steps: int | None,
    decay: float | None,
    train: Log,
    valid: Log | None,
    seed: int,
    threads: int,
) -> Schedule:
    """Search from `start` for whichever of `steps` and `decay` isn't given."""
    best = Schedule(steps or start.steps, start.decay if decay is None else decay)
    if steps and decay is not None:
        return best
    seed = derive_seed(seed, "settle")
    if valid is None:
        train, valid = split(train, VALIDATION_SHARE, "random", seed)
    held_out = _sample_users(valid.likes, seed)
    if not held_out.nnz:
        return best

    pace = None

    @cache
    def ndcg(schedule: Schedule) -> float:
        nonlocal pace
        trying = f"trying {schedule.steps:,} steps with decay {schedule.decay:g}"
        working_on(trying, pace and pace * schedule.steps)
        started = time.perf_counter()
        ranks = rank_items(fit(schedule, train, seed, threads), train.likes, held_out, threads)
        pace = (time.perf_counter() - started) / schedule.steps
        return quality(ranks, held_out).ndcg

    precise = np.count_nonzero(np.diff(held_out.indptr)) >= _MAX_VALIDATION_USERS

    def climb(origin: Schedule, factor: float, gain: float) -> Schedule:
        for _ in range(_MAX_DOUBLINGS):
            further = origin._replace(decay=origin.decay * factor)
            if ndcg(further) <= ndcg(origin) * gain:
                break
            origin = further
        return origin

    if decay is None:
        lower = climb(best, 0.5, _SURE_DECAY_GAIN if precise else _DECAY_GAIN)
        # More decay hides exposure, so it has to earn more.
        best = lower if lower != best else climb(best, 2, _DECAY_GAIN)
    for _ in range(0 if steps else _MAX_DOUBLINGS):
        if ndcg(best._replace(steps=4 * best.steps)) <= ndcg(best) * CONVERGED_GAIN:
            break
        best = best._replace(steps=2 * best.steps)
    return best


def _sample_users(held_out: sparse.csr_array, seed: int) -> sparse.csr_array:
    users = generator(seed, "users").permutation(np.flatnonzero(np.diff(held_out.indptr)))
    kept = np.zeros((held_out.shape[0], 1), bool)
    kept[users[:_MAX_VALIDATION_USERS]] = True
    sample = held_out.multiply(kept).tocsr()
    sample.eliminate_zeros()
    return sample
