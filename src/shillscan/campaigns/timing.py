"""When fake accounts act."""

from typing import Literal

import numpy as np

from shillscan.attacks import Fakes
from shillscan.log import Log

Timing = Literal["borrowed", "burst"]

SECOND = 1_000_000
RESOLUTIONS = (86_400 * SECOND, 3_600 * SECOND, 60 * SECOND, SECOND, 1_000, 1)
"""Microseconds in the units that logs are rounded to, coarsest first."""

MIN_LENDERS = 40
"""Fakes of one length borrow from at least this many accounts, so as not to move in lockstep."""


def fake_times(
    log: Log, fakes: Fakes, timing: Timing, rng: np.random.Generator
) -> np.ndarray | None:
    """A datetime64[us] for each of the fakes' rows, or None if the log has no times.

    ``borrowed`` reuses the times of a real account of similar length. ``burst`` puts a fake's rows
    1 to 5 seconds apart. Either way the times are as coarse, and as often missing, as the log's.
    """
    if log.times is None:
        return None
    times = np.full(len(fakes.items), np.datetime64("NaT", "us"))
    if np.isnat(log.times).all() or not len(times):
        return times
    lengths = np.bincount(fakes.accounts)
    lengths = lengths[lengths > 0]
    if timing == "burst":
        runs = _bursts(log.times, lengths, rng)
    else:
        runs = _borrowed(log.users, log.times, lengths, rng)
    # A fake's rows are sorted by item, which is not the order in which anyone rates.
    times[np.argsort(fakes.accounts + 0.5 * rng.random(len(times)))] = runs
    return times


def _borrowed(
    users: np.ndarray, times: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    counts = np.bincount(users)
    lenders = rng.permutation(np.flatnonzero(counts))
    lenders = lenders[np.argsort(counts[lenders], kind="stable")]
    first = np.searchsorted(counts[lenders], lengths)
    first = np.minimum(first, max(len(lenders) - MIN_LENDERS, 0))
    last = np.searchsorted(counts[lenders], 1.25 * lengths, side="right")
    last = np.minimum(np.maximum(last, first + MIN_LENDERS), len(lenders))
    chosen = lenders[rng.integers(first, last)]

    lent = np.isin(users, chosen)
    order = np.lexsort((times[lent], users[lent]))
    starts, available = np.searchsorted(users[lent][order], chosen), counts[chosen]
    # Consecutive rows keep the lender's pace; a scattered sample would stretch it.
    skipped = rng.integers(np.maximum(available - lengths, 0) + 1)
    steps = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths - skipped, lengths)
    available = np.repeat(available, lengths)
    steps = np.where(steps < available, steps, rng.integers(available))
    return times[lent][order][np.repeat(starts, lengths) + steps]


def _bursts(times: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    known = times[~np.isnat(times)].view(np.int64)
    earliest, latest = known.min(), known.max()
    resolution = next(unit for unit in RESOLUTIONS if not ((known - earliest) % unit).any())
    tick, ends = min(resolution, SECOND), np.cumsum(lengths)
    clock = np.cumsum(rng.integers(SECOND // tick, 5 * SECOND // tick + 1, ends[-1]) * tick)
    offsets = (clock - np.repeat(clock[ends - lengths], lengths)) // resolution * resolution
    starts = np.minimum(rng.choice(known, len(lengths)), latest - offsets[ends - 1])
    runs = (np.repeat(np.maximum(starts, earliest), lengths) + offsets).astype("datetime64[us]")
    runs[rng.random(len(runs)) >= len(known) / len(times)] = np.datetime64("NaT")
    return runs
