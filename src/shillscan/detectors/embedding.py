"""The account embedding that CoDetector and BayesDetector share."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import Field

from shillscan.detectors.profiles import Profiles
from shillscan.detectors.protocol import Case
from shillscan.detectors.supervised import Supervised
from shillscan.kernels.compiler import kernel

BLOCK_PAIRS = 4_000_000
"""Pairs of accounts counted at once, which bounds the memory that they take."""

NO_BIASES = np.zeros((0, 0))

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The rows, columns and values of a sparse matrix."""


class Embedded(Supervised):
    start_range: ClassVar[float]
    """Vectors start uniform between 0 and this."""

    dimensions: int = Field(10, ge=1, le=256)
    shift: float = Field(256, ge=1)
    """Two accounts are tied if they share this many times more items than chance would give."""
    min_shared: int = Field(5, ge=1)
    """And at least this many."""

    def check(self, profiles: Profiles, case: Case) -> list[str]:
        profiles.check_co_ratings("This detector")
        return super().check(profiles, case)

    def ties(self, profiles: Profiles) -> Entries:
        """The shifted positive mutual information of pairs of accounts, scaled to at most 1."""
        totals = np.zeros(profiles.log.n_users)
        for left, _, shared in self._overlaps(profiles, profiles.lengths >= self.min_shared):
            totals += np.bincount(left, shared, len(totals))
        scale = totals.sum() / self.shift
        # An account shares at most its own items, so most accounts of a dense log can't be tied.
        least = totals[totals > 0].min(initial=totals.sum())
        found = []
        for left, right, shared in self._overlaps(
            profiles, profiles.lengths * scale > totals * least
        ):
            lift = shared * scale / (totals[left] * totals[right])
            found.append((left[lift > 1], right[lift > 1], np.log(lift[lift > 1])))
        left, right, strength = (np.concatenate(part) for part in zip(*found, strict=True))
        return left, right, strength / strength.max(initial=1e-12)

    def _overlaps(self, profiles: Profiles, among: np.ndarray) -> Iterator[Entries]:
        """Block by block, the pairs of these accounts that share enough items, and how many."""
        users = np.flatnonzero(among)
        rated = profiles.matrix(np.ones(len(profiles.users), np.int32))[users]
        likers = rated.T.tocsr()
        lists = [part.astype(np.uint32) for m in (rated, likers) for part in (m.indptr, m.indices)]
        work = np.minimum(rated @ np.diff(likers.indptr), len(users))
        for block in np.split(
            np.arange(len(users)), np.flatnonzero(np.diff(np.cumsum(work) // BLOCK_PAIRS)) + 1
        ):
            pairs = np.empty((3, work[block].sum() + 1), np.uint32)
            found = _count_shared(tuple(lists), block, self.min_shared, pairs)
            left, right, shared = pairs[:, :found]
            yield users[left], users[right], shared

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(0, self.start_range, (count, self.dimensions))


def shuffled(entries: Entries, rng: np.random.Generator) -> Entries:
    """The entries in a random order, so that no code is always fitted last."""
    order = rng.permutation(len(entries[0]))
    return entries[0][order].astype(np.int32), entries[1][order].astype(np.int32), entries[2][order]


@kernel
def _count_shared(lists: tuple, block: np.ndarray, least: int, pairs: np.ndarray) -> int:
    """Fill `pairs` with (account, other, items shared), and return how many there are."""
    starts, items, liker_starts, likers = lists
    counts, met = np.zeros(len(starts), np.uint32), np.empty(len(starts), np.uint32)
    found = 0
    for user in block:
        n_met = 0
        for item in items[starts[user] : starts[user + 1]]:
            for other in likers[liker_starts[item] : liker_starts[item + 1]]:
                met[np.uint64(n_met)] = other
                n_met += counts[other] == 0
                counts[other] += np.uint32(1)
        for other in met[:n_met]:
            if counts[other] >= least and other != user:
                pairs[0, found], pairs[1, found], pairs[2, found] = user, other, counts[other]
                found += 1
            counts[other] = 0
    return found


@kernel
def descend(
    entries: Entries,
    left: np.ndarray,
    right: np.ndarray,
    biases: np.ndarray,
    step: float,
    left_decay: float,
    right_decay: float,
) -> None:
    """One epoch of stochastic gradient descent on ``(value - left . right - biases) ** 2``.

    `biases` has a row for each side, or none.
    """
    rows, columns, values = entries
    for entry in range(len(values)):
        row, column, error = np.uint32(rows[entry]), np.uint32(columns[entry]), values[entry]
        for k in range(left.shape[1]):
            error -= left[row, k] * right[column, k]
        if len(biases):
            error -= biases[0, row] + biases[1, column]
            biases[0, row] += step * error
            biases[1, column] += step * error
        for k in range(left.shape[1]):
            p, q = left[row, k], right[column, k]
            left[row, k] += step * (error * q - left_decay * p)
            right[column, k] += step * (error * p - right_decay * q)
