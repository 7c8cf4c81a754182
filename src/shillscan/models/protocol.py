"""What the audit needs from a recommender."""

from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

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


@runtime_checkable
class Predictor(Protocol):
    """A scorer that models ratings. The audit also reports its prediction shift."""

    def predict(self, users: np.ndarray, item: int) -> np.ndarray:
        """The rating that each of these users would give the item."""


@runtime_checkable
class Weighing(Protocol):
    """A recommender that can count an account as several, or as a part of one."""

    def fit_weighted(self, log: Log, weights: np.ndarray, seed: int, threads: int) -> Scorer:
        """`weights` has one for each user: their influence on what others are recommended."""


@runtime_checkable
class Batching(Protocol):
    """A recommender that may train many trials in one pass, as on a GPU."""

    def batch_size(self, log: Log) -> int:
        """How many fits of a log like this to make at once."""

    def fit_many(self, logs: Sequence[Log], seeds: Sequence[int]) -> Sequence[Scorer]:
        """What `fit` gives for each log and its seed. The logs share their items."""
