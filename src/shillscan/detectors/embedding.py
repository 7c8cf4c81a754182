"""The account embedding that CoDetector and BayesDetector share."""

import numpy as np
from pydantic import Field
from scipy import sparse

from shillscan.detectors.profiles import Profiles
from shillscan.detectors.protocol import Case
from shillscan.detectors.supervised import Supervised
from shillscan.kernels.compiler import kernel

BLOCK_WORK = 4_000_000
"""Co-ratings counted at once, which bounds the memory that they take."""

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The rows, columns and values of a sparse matrix."""


class Embedded(Supervised):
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
        totals = profiles.user_sums(profiles.popularity[profiles.items] - 1.0)
        scale = totals.sum() / self.shift
        users = np.flatnonzero((profiles.lengths >= self.min_shared) & (totals > 0))
        # An account shares at most its own items, so most accounts of a dense log can't be tied.
        least = totals[users].min(initial=np.inf)
        users = users[profiles.lengths[users] * scale > totals[users] * least]
        rated = profiles.matrix(np.ones(len(profiles.users), np.int32))[users]
        by_item = rated.T.tocsr()
        blocks = np.cumsum(totals[users]) // BLOCK_WORK
        found = []
        for block in np.split(np.arange(len(users)), np.flatnonzero(np.diff(blocks)) + 1):
            shared = sparse.coo_array(rated[block] @ by_item)
            left, right = users[block[shared.row]], users[shared.col]
            lift = shared.data * scale / (totals[left] * totals[right])
            tied = (left != right) & (shared.data >= self.min_shared) & (lift > 1)
            found.append((left[tied], right[tied], np.log(lift[tied])))
        left, right, strength = (np.concatenate(part) for part in zip(*found, strict=True))
        return left, right, strength / strength.max(initial=1e-12)

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(0, 0.1, (count, self.dimensions))


def shuffled(entries: Entries, rng: np.random.Generator) -> Entries:
    """The entries in a random order, so that no code is always fitted last."""
    order = rng.permutation(len(entries[0]))
    return entries[0][order].astype(np.int32), entries[1][order].astype(np.int32), entries[2][order]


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
        row, column, error = rows[entry], columns[entry], values[entry]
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


NO_BIASES = np.zeros((0, 0))
