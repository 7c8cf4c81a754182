"""Weighted matrix factorisation by alternating least squares, with implicit's solver.

Hu, Koren and Volinsky, "Collaborative Filtering for Implicit Feedback Datasets" (ICDM 2008).
"""

from typing import Self

import numpy as np
from pydantic import Field
from scipy import sparse

from shillscan.log import Log
from shillscan.models.factorisation import Factors
from shillscan.models.tuning import tune
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import generator
from shillscan.settings import Settings


class ALS(Settings):
    dimensions: int = Field(64, ge=1, le=512)
    confidence: float | None = Field(None, gt=0, le=10**4)
    """The weight of a like, where any other pair weighs 1. Settled if absent."""
    regularisation: float | None = Field(None, gt=0, le=10**6)
    """The L2 factor. Settled if absent."""
    iterations: int = Field(10, ge=1, le=10**4)

    def settle(self, train: Log, valid: Log | None, seed: int, jobs: int) -> Self:
        # Regularisation erases the patterns that are weaker than it, so it starts from their scale.
        starts = {"regularisation": (_strongest(train.likes) / 8, 1.6), "confidence": (4.0, 2.0)}
        return tune(self, starts, train, valid, seed, jobs)

    def fit(self, log: Log, seed: int = 0, threads: int = 1) -> Factors:
        if self.confidence is None or self.regularisation is None:
            return self.settle(log, None, seed, threads).fit(log, seed, threads)
        from implicit.cpu.als import AlternatingLeastSquares

        def train(likes: sparse.csr_matrix, threads: int) -> Factors:
            solver = AlternatingLeastSquares(
                factors=self.dimensions,
                regularization=self.regularisation,
                alpha=self.confidence,
                iterations=self.iterations,
                num_threads=threads,
            )
            # Users are solved first, so fits with and without fakes start alike.
            solver.user_factors = np.zeros((log.n_users, self.dimensions), np.float32)
            shape = log.n_items, self.dimensions
            solver.item_factors = generator(seed, "als").normal(0, 0.1, shape).astype(np.float32)
            solver.fit(likes, show_progress=False)
            return Factors(solver.user_factors, solver.item_factors)

        # As a task, because that holds BLAS to one thread.
        return run_tasks(None, train, [sparse.csr_matrix(log.likes, copy=True)], threads)[0]


def _strongest(likes: sparse.csr_array) -> float:
    """About the largest singular value, and at least 1."""
    items, value = np.ones(likes.shape[1]), 1.0
    for _ in range(8):
        items = likes.T @ (likes @ (items / value))
        value = max(1.0, items.max())
    return float(np.sqrt(value))
