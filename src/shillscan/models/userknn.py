"""User-based neighbours: the classic rating predictor, and the first victim of shilling studies.

Resnick et al., "GroupLens: An Open Architecture for Collaborative Filtering of Netnews" (CSCW
1994).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field
from scipy import sparse

from shillscan.errors import InputError
from shillscan.log import Log, Scale
from shillscan.models.neighbours import SparseProduct, nearest_rows
from shillscan.models.tuning import tune
from shillscan.settings import Settings


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Lists rank by the neighbours' summed votes.

    Ranking by predicted rating would fill them with items that a single person rated highly.
    """

    votes: SparseProduct
    deviations: sparse.csr_array
    means: np.ndarray
    raters: int
    scale: Scale

    def score(self, users: np.ndarray) -> np.ndarray:
        return self.votes.score(users)

    def predict(self, users: np.ndarray, item: int) -> np.ndarray:
        """Each user's mean, moved by the deviations of the nearest users who rated the item."""
        column = self.deviations[:, [item]].tocoo()
        rated = np.zeros(len(self.means), bool)
        rated[column.row] = True
        weights = nearest_rows(self.deviations, self.raters, 1, rows=users, among=rated)
        moves = weights @ column.toarray()[:, 0] / np.maximum(weights.sum(axis=1), 1e-30)
        return np.clip(self.means[users] + moves, self.scale.low, self.scale.high)


class UserKNN(Settings):
    neighbours: int | None = Field(None, ge=1, le=5000)
    """How many similar users vote on each list. Settled if absent."""
    raters: int = Field(20, ge=1, le=5000)
    """How many of an item's raters a predicted rating rests on."""

    def settle(self, train: Log, valid: Log | None, seed: int, jobs: int) -> Self:
        _rated(train)
        return tune(self, {"neighbours": (50, 2)}, train, valid, seed, jobs)

    def fit(self, log: Log, seed: int = 0, threads: int = 1) -> Neighbourhoods:
        if self.neighbours is None:
            return self.settle(log, None, seed, threads).fit(log, seed, threads)
        rows, ratings, scale = _rated(log)
        counts = np.bincount(rows.users, minlength=log.n_users)
        means = np.bincount(rows.users, ratings, log.n_users) / np.maximum(counts, 1)
        means[counts == 0] = ratings.mean()
        deviations = rows.sorted_matrix((ratings - means[rows.users]).astype(np.float32))
        votes = rows.sorted_matrix((ratings - scale.like_above).astype(np.float32))
        # Centred on their own mean, people who give all items one rating would have no list.
        similar = nearest_rows(votes, self.neighbours, threads)
        return Neighbourhoods(SparseProduct(similar, votes), deviations, means, self.raters, scale)


def _rated(log: Log) -> tuple[Log, np.ndarray, Scale]:
    rows = log.latest
    if rows.ratings is not None:
        rows = rows.take(~np.isnan(rows.ratings))
    if rows.ratings is None or rows.scale is None or not len(rows):
        raise InputError(
            "userknn predicts ratings, and this log has none. "
            "Name their column with --rating-col, or use --model itemknn."
        )
    return rows, rows.ratings, rows.scale
