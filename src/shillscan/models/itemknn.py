"""Item-based neighbours: each like votes for the items most similar to it.

Deshpande and Karypis, "Item-Based Top-N Recommendation Algorithms" (ACM TOIS, 2004).
"""

from typing import Self

from pydantic import Field

from shillscan.log import Log
from shillscan.models.neighbours import SparseProduct, nearest_rows
from shillscan.models.tuning import tune
from shillscan.settings import Settings


class ItemKNN(Settings):
    neighbours: int | None = Field(None, ge=1, le=5000)
    """How many similar items each item keeps. Settled if absent."""
    shrink: float | None = Field(None, ge=0, le=10**6)
    """Added to the cosine's denominator, which discounts rare items. Settled if absent."""

    def settle(self, train: Log, valid: Log | None, seed: int, jobs: int) -> Self:
        starts = {"neighbours": (50, 2), "shrink": (10.0, 4.0)}
        return tune(self, starts, train, valid, seed, jobs)

    def fit(self, log: Log, seed: int = 0, threads: int = 1) -> SparseProduct:
        if self.neighbours is None or self.shrink is None:
            return self.settle(log, None, seed, threads).fit(log, seed, threads)
        likers = log.likes.T.tocsr()
        similar = nearest_rows(likers, self.neighbours, threads, shrink=self.shrink)
        return SparseProduct(log.likes, similar)
