"""A log as the published detectors see it: one rating for each (user, item) pair."""

from functools import cached_property

import numpy as np
from scipy import sparse

from shillscan.errors import InputError
from shillscan.log import Log

MAX_CO_RATINGS = 2 * 10**10
"""A limit on the sum of squared item popularities: the work of comparing overlapping accounts."""


def ratio(top: np.ndarray, bottom: np.ndarray | float) -> np.ndarray:
    """`top` / `bottom`, and 0 where `bottom` is."""
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=np.not_equal(bottom, 0))


class Profiles:
    """The latest row of each pair, sorted by user and item, with sums over users and items."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.rows = log.latest
        self.users, self.items = self.rows.users, self.rows.items
        self.lengths = np.bincount(self.users, minlength=log.n_users)
        self.popularity = np.bincount(self.items, minlength=log.n_items)

    @cached_property
    def stars(self) -> np.ndarray:
        """Ratings mapped onto 1-5, the scale that the papers' formulas and constants assume.

        A row without a rating has 5 if it is a like and 1 if not.
        """
        ends = np.where(self.rows.liked, 5.0, 1.0)
        ratings, scale = self.rows.ratings, self.rows.scale
        if ratings is None or scale is None or scale.high == scale.low:
            return ends
        stars = 1 + 4 * (ratings - scale.low) / (scale.high - scale.low)
        return np.where(np.isnan(stars), ends, stars)

    @cached_property
    def item_means(self) -> np.ndarray:
        return ratio(self.item_sums(self.stars), self.popularity)

    @cached_property
    def deviations(self) -> np.ndarray:
        """Each row's stars minus its item's mean."""
        return self.stars - self.item_means[self.items]

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        return self.rows.sorted_matrix(values)

    def item_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.items, values, self.log.n_items)

    def user_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.users, values, self.log.n_users)

    def user_means(self, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """Each user's mean over their rows, or those of them in the mask `among`; 0 if none."""
        if among is None:
            return ratio(self.user_sums(values), self.lengths)
        return ratio(self.user_sums(values * among), self.user_sums(among))

    def user_maxima(self, values: np.ndarray) -> np.ndarray:
        """Each user's largest value; 0 if they have no rows."""
        maxima, active = np.zeros(self.log.n_users), self.lengths > 0
        starts = np.cumsum(self.lengths) - self.lengths
        maxima[active] = np.maximum.reduceat(values, starts[active])
        return maxima

    def check_co_ratings(self, detector: str) -> None:
        """Refuse a log on which comparing all overlapping accounts would take too long."""
        work = np.square(self.popularity, dtype=np.float64).sum()
        if work > MAX_CO_RATINGS:
            raise InputError(
                f"{detector} compares all accounts that share an item: {work:.1e} comparisons in "
                f"this log, and its limit is {MAX_CO_RATINGS:.0e}. Use --detector auto."
            )


class RankedCounts:
    """For each user, the non-zero `counts` of their items, ascending."""

    def __init__(self, profiles: Profiles, counts: np.ndarray) -> None:
        values = counts[profiles.items].astype(np.int64)
        users, values = profiles.users[values > 0], values[values > 0]
        self.sizes = np.bincount(users, minlength=profiles.log.n_users)
        self.means = ratio(np.bincount(users, values, len(self.sizes)), self.sizes)
        self._values = np.sort(users.astype(np.int64) << 32 | values) & 0xFFFFFFFF
        self._starts = np.cumsum(self.sizes) - self.sizes

    def at(self, places: np.ndarray | int) -> np.ndarray:
        """Each user's value at a place counted from 0; 0 if they have no such place."""
        valid = (places >= 0) & (places < self.sizes)
        found = np.zeros(len(self.sizes))
        found[valid] = self._values[(self._starts + places)[valid]]
        return found
