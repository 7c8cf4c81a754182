"""A log's rating scale and what counts as a like on it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scale:
    """Ratings run from `low` to `high` in multiples of `step` (0 if continuous)."""

    low: float
    high: float
    step: float
    like_above: float

    def snap(self, ratings: np.ndarray) -> np.ndarray:
        """The nearest ratings that a real account could have given."""
        if self.step:
            ratings = self.low + np.round((ratings - self.low) / self.step) * self.step
        return np.clip(ratings, self.low, self.high)

    def likes(self, ratings: np.ndarray) -> np.ndarray:
        """Which ratings are likes. An interaction without a rating is one."""
        return ~(ratings <= self.like_above)
