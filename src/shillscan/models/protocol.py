"""What the audit needs from a recommender."""

from typing import Protocol, Self

import numpy as np

from shillscan.log import Log


class Scorer(Protocol):
    def score(self, users: np.ndarray) -> np.ndarray:
        """A new array, users x all items. Higher scores are recommended first."""


class Recommender(Protocol):
    def settle(self, train: Log, valid: Log | None, seed: int, jobs: int) -> Self:
        """This model with its open settings chosen on `valid`, or else on a slice of `train`."""

    def fit(self, log: Log, seed: int, threads: int) -> Scorer:
        """Train from scratch. The result doesn't depend on `threads`."""
