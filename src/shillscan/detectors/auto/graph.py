"""A log indexed both ways: accounts to their rows, and (item, rating level) to its voters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from shillscan.log import Log

MAX_LEVELS = 11
REACH = 48
"""How many of an account's rarest items are compared with the rest of a cohort."""
REGULAR = 15
"""An account with fewer rows is drawn as an example that much less often."""

Features = dict[str, np.ndarray]


def count_levels(log: Log) -> int:
    """How many rating levels tell rows apart. Without ratings: likes, and any other events."""
    if log.scale is None:
        return 1 if log.liked.all() else 2
    span = log.scale.high - log.scale.low
    steps = round(span / log.scale.step) if log.scale.step else MAX_LEVELS
    return min(steps + 1, MAX_LEVELS) if span else 1


def rating_levels(log: Log, levels: int) -> np.ndarray:
    """Each row's level, from 0. A row without a rating takes an end of the scale."""
    ends = log.liked.astype(np.int8) * np.int8(levels - 1)
    if log.ratings is None or log.scale is None or levels == 1:
        return ends
    places = (log.ratings - log.scale.low) * ((levels - 1) / (log.scale.high - log.scale.low))
    return np.where(np.isnan(places), ends, places.round().clip(0, levels - 1)).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Groups:
    """Consecutive, non-empty runs of an array, and summaries of each."""

    sizes: np.ndarray

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.r_[0, np.cumsum(self.sizes, dtype=np.int64)]

    @cached_property
    def owners(self) -> np.ndarray:
        return self.spread(np.arange(len(self.sizes)))

    def positions(self, firsts: np.ndarray) -> np.ndarray:
        """All positions in the runs of these sizes that begin at `firsts`."""
        return np.arange(self.bounds[-1]) + self.spread(firsts - self.bounds[:-1])

    def spread(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self.sizes, axis=0)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.bounds[:-1], dtype=np.float64)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / self.sizes

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.bounds[:-1])

    def min(self, values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, self.bounds[:-1])

    def deviation(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(self.mean(values * values) - self.mean(values) ** 2, 0))

    def quantile(self, ordered: np.ndarray, share: float) -> np.ndarray:
        """Of values that are already in order within each run."""
        return ordered[self.bounds[:-1] + (share * (self.sizes - 1)).round().astype(np.int64)]


def batches(sizes: np.ndarray, limit: int = 250_000) -> Iterator[slice]:
    """Consecutive slices of about `limit` in total size, to keep temporary arrays small."""
    ends = np.flatnonzero(np.diff(np.cumsum(sizes) // limit)) + 1
    for first, last in zip(np.r_[0, ends], np.r_[ends, len(sizes)], strict=True):
        yield slice(first, last)


class Graph:
    """Built from one row for each pair, sorted by user. Codes are the log's.

    A *vote* is a row seen from its item. Votes are ordered by token (``item * levels + level``),
    so the accounts that gave an item a range of ratings are one slice of `voters`.
    """

    def __init__(self, log: Log, levels: int, rng: np.random.Generator) -> None:
        self.log, self.levels = log, levels
        self.lengths = np.bincount(log.users, minlength=log.n_users)
        self.starts = Groups(self.lengths).bounds
        self.active = np.flatnonzero(self.lengths)
        # The jitter keeps codes from breaking ties between neighbours.
        jitter = 1e-3 * rng.random(log.n_users)
        self.log_lengths = (np.log(np.maximum(self.lengths, 1)) + jitter).astype(np.float32)

        # SciPy's changes of format are counting sorts.
        tokens = log.items * np.int32(levels) + rating_levels(log, levels)
        rows = np.arange(len(log), dtype=np.int32)
        starts = self.starts.astype(np.int32)
        by_token = sparse.csr_array((rows, tokens, starts), (log.n_users, log.n_items * levels))
        by_token = by_token.tocsc()
        self.token_starts = by_token.indptr.astype(np.int64)
        self.voters = by_token.indices.astype(np.int32, copy=False)
        self.vote_rows = by_token.data
        """Each vote's row in `log`."""
        self.token_counts = np.diff(self.token_starts).reshape(-1, levels)
        self.raters = self.token_counts.sum(axis=1)

        rarest = np.argsort(self.raters + rng.random(log.n_items))
        item_starts = self.token_starts[::levels].astype(np.int32)
        by_item = sparse.csc_array((rows, self.voters, item_starts), (log.n_users, log.n_items))
        self.votes = by_item[:, rarest].tocsr().data
        """Each account's votes, rarest item first. `tokens` and `items` follow this order."""
        self.tokens = tokens[self.vote_rows[self.votes]]
        self.items = self.tokens // np.int32(levels)

        self.grades = np.linspace(1, 0, levels)[::-1]
        """Each level's place on the scale, from 0 to 1."""
        self.grade_sums = self.token_counts @ self.grades
        self.mean_grade = self.grade_sums.sum() / max(len(log), 1)

    @cached_property
    def rater_lengths(self) -> np.ndarray:
        """For each item, the sum of its raters' log lengths."""
        return np.bincount(self.items, np.repeat(self.log_lengths, self.lengths), self.log.n_items)

    @cached_property
    def reached(self) -> np.ndarray:
        """Each item's share of the rows that are among their account's `REACH` rarest."""
        rows = Groups(np.minimum(self.lengths, REACH)).positions(self.starts[:-1])
        return np.bincount(self.items[rows], minlength=self.log.n_items) / len(rows)

    def draw_accounts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Distinct accounts. Passers-by count for less, or they would crowd out the rest."""
        race = rng.exponential(size=len(self.active)) / self.lengths[self.active].clip(max=REGULAR)
        return self.active[np.argsort(race)[:count]]

    def rows_of(self, accounts: np.ndarray) -> tuple[Groups, np.ndarray]:
        """The accounts' positions in `votes`, `tokens` and `items`, or in the rows of `log`."""
        groups = Groups(self.lengths[accounts])
        return groups, groups.positions(self.starts[accounts])

    def votes_for(self, item: int) -> slice:
        first = int(item) * self.levels
        return slice(self.token_starts[first], self.token_starts[first + self.levels])

    def seconds(self, votes: np.ndarray) -> np.ndarray:
        """Unix seconds. Only for a log with times, none of them missing."""
        assert self.log.times is not None
        return self.log.times.view(np.int64)[self.vote_rows[votes]] // 1_000_000
