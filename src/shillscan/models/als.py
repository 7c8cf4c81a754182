"""Weighted matrix factorisation by alternating least squares.

Hu, Koren and Volinsky, "Collaborative Filtering for Implicit Feedback Datasets" (ICDM 2008).
"""

from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from pydantic import Field
from scipy import sparse

from shillscan.kernels.als import improve_rows
from shillscan.kernels.vectors import new_table, width_for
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
        # As a task, because that holds BLAS to one thread.
        return run_tasks(None, partial(self._train, log.likes), [seed], threads)[0]

    def _train(self, likes: sparse.csr_array, seed: int, threads: int) -> Factors:
        assert self.confidence
        confidence = float(self.confidence)
        size, width = self.dimensions, width_for(self.dimensions)
        users, items = (new_table(rows, width) for rows in likes.shape)
        # Users are solved first, so fits with and without fakes start alike.
        items[:, :size] = generator(seed, "als").normal(0, 0.1, (len(items), size))
        gram = new_table(size, width)
        sides = [
            (matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), vectors, fixed)
            for matrix, vectors, fixed in ((likes, users, items), (likes.tocsc(), items, users))
        ]

        def improve(side: Any, rows: tuple[int, int], _: int) -> None:
            starts, partners, vectors, fixed = side
            improve_rows(starts, partners, vectors, fixed, gram, confidence, *rows, width)

        for side in sides * self.iterations:
            starts, _, vectors, fixed = side
            gram[:] = (fixed.T @ fixed)[:size]
            gram[np.diag_indices(size)] += self.regularisation
            cuts = np.searchsorted(starts, np.linspace(0, likes.nnz, threads, endpoint=False))
            shares = list(pairwise([*cuts.tolist(), len(vectors)]))
            run_tasks(None, partial(improve, side), shares, threads)
        return Factors(users[:, :size], items[:, :size])


def _strongest(likes: sparse.csr_array) -> float:
    """About the largest singular value, and at least 1."""
    items, value = np.ones(likes.shape[1]), 1.0
    for _ in range(8):
        items = likes.T @ (likes @ (items / value))
        value = max(1.0, items.max())
    return float(np.sqrt(value))
