"""Cohorts: the accounts that rated one item high, or low. A campaign's accounts share one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shillscan.detectors.auto.graph import REACH, Features, Graph, Groups
from shillscan.detectors.auto.profiles import Profiles, select, time_keys
from shillscan.kernels.likeness import match_cohorts

MIN_SIZE = 5
WIDE = 0.3
"""A wide cohort spans this share of the scale, from one end."""
WINDOWS = {"hour": 3_600, "day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}

AVERAGED = (
    "length popularity popularity_spread popularity_low company items_copied items_first "
    "items_third items_contained covered_by_three overlap neighbour_lengths generosity "
    "disagreement conformity oddness rating_spread tokens_copied tokens_first tokens_third "
    "agreement ratings_kept ratings_kept_each span gap"
)
"""The account features whose mean over a cohort is a feature of the cohort."""
SCATTERED = ("length", "popularity", "generosity", "disagreement", "items_first", "span")
RATING_SHAPE = ("dominance", "cliff", "rest_distance", "extreme_share", "habit")
"""The features of `Members._rating_shape`."""


def level_ranges(graph: Graph) -> np.ndarray:
    """The kinds of cohort, as (first level, last level + 1): top, high, bottom and low ratings."""
    top = graph.levels
    if graph.log.scale is None or top == 1:
        return np.array([(top - 1, top)])
    wide = int((graph.grades <= WIDE).sum())
    ranges = [(top - 1, top), (top - wide, top), (0, 1), (0, wide)]
    return np.array(list(dict.fromkeys(ranges)))


@dataclass(frozen=True, eq=False)
class Cohorts:
    items: np.ndarray
    kinds: np.ndarray
    """Rows of `level_ranges`."""

    def __len__(self) -> int:
        return len(self.items)

    def take(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(self.items[chosen], self.kinds[chosen])

    def each(self) -> Iterator[Self]:
        return (self.take(slice(at, at + 1)) for at in range(len(self)))

    def slices(self, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        """Each cohort's first vote, and its size."""
        tokens = self.items[:, None] * graph.levels + level_ranges(graph)[self.kinds]
        first, last = graph.token_starts[tokens].T
        return first, last - first

    def votes(self, graph: Graph) -> tuple[Groups, np.ndarray]:
        firsts, sizes = self.slices(graph)
        groups = Groups(sizes)
        return groups, groups.positions(firsts)

    def accounts(self, graph: Graph) -> np.ndarray:
        """Everyone in any of the cohorts, in order."""
        return np.unique(graph.voters[self.votes(graph)[1]])

    def leading(self, scores: np.ndarray, count: int) -> np.ndarray:
        """A mask of all cohorts of the `count` items with the highest score in any of them."""
        return np.isin(self.items, pd.unique(self.items[np.argsort(-scores)])[:count])

    def pushes(self, graph: Graph) -> np.ndarray:
        return level_ranges(graph)[self.kinds, 1] == graph.levels


def all_cohorts(graph: Graph) -> Cohorts:
    """Those large enough to test. A wide one that adds nobody to its narrow one is left out."""
    ranges = level_ranges(graph)
    sizes = np.column_stack([graph.token_counts[:, low:high].sum(axis=1) for low, high in ranges])
    tested = sizes >= MIN_SIZE
    for kind in np.flatnonzero(np.diff(ranges)[:, 0] > 1):
        tested[:, kind] &= sizes[:, kind] > sizes[:, kind - 1]
    return Cohorts(*np.nonzero(tested))


class Members:
    """Some cohorts' votes, with what relates each vote to the rest of its cohort."""

    def __init__(self, profiles: Profiles, cohorts: Cohorts) -> None:
        self.profiles, self.cohorts, self.graph = profiles, cohorts, profiles.graph
        self.groups, self.votes = cohorts.votes(self.graph)
        self.accounts = self.graph.voters[self.votes]
        self.places = profiles.place[self.accounts]
        self.relations = self._company() | self._lockstep()

    def _company(self) -> Features:
        graph, groups = self.graph, self.groups
        figures = kinship(graph, self.cohorts.items, groups, self.accounts)
        holders = self.profiles.holders[self.votes]
        lengths = graph.lengths[self.accounts]
        _, alike, counts = np.unique(
            (groups.owners << 32) + lengths, return_inverse=True, return_counts=True
        )
        others = groups.spread(np.maximum(groups.sizes - 1, 1))
        shares = np.bincount(graph.lengths[graph.active]) / len(graph.active)
        same, shorter = (counts[alike] - 1) / others, (np.cumsum(shares) - shares)[lengths]
        return {
            "kinship": figures[:, 0],
            "second_target": figures[:, 1] / others,
            "neighbours_in": np.bitwise_count(holders),
            "nearest_in": holders & 1,
            "same_length": same,
            "same_length_excess": same - shares[lengths],
            # Newcomers share the least length of all. Nothing genuine gathers at a greater one.
            "same_length_unforced": same * np.minimum(5 * shorter, 1),
        }

    def _lockstep(self) -> Features:
        """The share of the cohort that voted within each window round a member's vote."""
        if self.graph.log.times is None:
            return {}
        keys = time_keys(self.groups, self.graph.seconds(self.votes)) + max(WINDOWS.values())
        order = np.argsort(keys)
        keys = keys[order]
        others = self.groups.spread(np.maximum(self.groups.sizes - 1, 1))
        shares = {}
        for name, seconds in WINDOWS.items():
            near = np.searchsorted(keys, keys + seconds, "right") - np.searchsorted(
                keys, keys - seconds
            )
            shares[f"within_{name}"] = np.empty(len(keys))
            shares[f"within_{name}"][order] = (near - 1) / others
        return shares

    def cohort_features(self) -> Features:
        graph, groups, accounts = self.graph, self.groups, self.profiles.features
        features = {
            "size": np.log(groups.sizes),
            "raters": np.log(graph.raters[self.cohorts.items]),
            "kind": self.cohorts.kinds,
        }
        for name in filter(accounts.__contains__, AVERAGED.split()):
            values = accounts[name][self.places].astype(np.float64)
            features[f"mean_{name}"] = groups.mean(values)
            if name in SCATTERED:
                features[f"scatter_{name}"] = groups.deviation(values)
        for name, values in self.relations.items():
            features[f"mean_{name}"] = groups.mean(values)
        for name in ("same_length_excess", "second_target", "within_day", "within_week"):
            if name in self.relations:
                features[f"max_{name}"] = groups.max(self.relations[name])
        features["scatter_kinship"] = groups.deviation(self.relations["kinship"])
        if graph.levels > 1:
            features |= self._rating_shape()
        return {name: values.astype(np.float32) for name, values in features.items()}

    def _rating_shape(self) -> Features:
        """How far the cohort outgrows what the item's other ratings suggest."""
        graph, sizes = self.graph, self.groups.sizes
        pushes = self.cohorts.pushes(graph)
        counts = graph.token_counts[self.cohorts.items]
        counts = np.where(pushes[:, None], counts[:, ::-1], counts)
        width = np.diff(level_ranges(graph))[self.cohorts.kinds, 0]
        steps = np.arange(graph.levels) - width[:, None]
        rest = np.where(steps >= 0, counts, 0)
        beside = np.where(steps < max(graph.levels // 4, 1), rest, 0).sum(axis=1)
        accounts = self.profiles.features
        habits = np.where(
            self.groups.spread(pushes),
            accounts["top_share"][self.places],
            accounts["bottom_share"][self.places],
        )
        lengths = graph.lengths[self.accounts]
        return {
            "dominance": np.log((sizes + 1) / (rest.sum(axis=1) + 1)),
            "cliff": np.log((sizes + 1) / (beside + 1)),
            "rest_distance": ((rest * steps).sum(axis=1) + 1) / (rest.sum(axis=1) + 2),
            "extreme_share": counts[:, 0] / sizes,
            "habit": self.groups.mean((habits * lengths - 0.5) / (lengths + 1)),
        }

    def vote_features(self) -> Features:
        """Each member's own features, and its relations to the cohort."""
        features = select(self.profiles.features, self.places)
        for name in filter(features.__contains__, SCATTERED):
            values = features[name]
            features[f"{name}_apart"] = values - self.groups.spread(self.groups.mean(values))
        features |= self.relations
        if self.graph.levels > 1:
            tokens = np.searchsorted(self.graph.token_starts, self.votes, "right") - 1
            alike = self.graph.token_counts.ravel()[tokens]
            features["same_rating"] = alike / self.groups.spread(self.groups.sizes)
            features["extremity"] = np.abs(self.graph.grades[tokens % self.graph.levels] - 0.5)
        return {name: values.astype(np.float32) for name, values in features.items()}


def kinship(graph: Graph, items: np.ndarray, groups: Groups, accounts: np.ndarray) -> np.ndarray:
    """What each of an item's accounts shares with its others: the mean lift, and the surprise."""
    n_items = graph.log.n_items
    figures = np.empty((len(accounts), 2), np.float32)
    match_cohorts(
        items.astype(np.int64),
        groups.bounds,
        accounts,
        graph.starts,
        graph.items,
        REACH,
        graph.reached,
        np.zeros(n_items, np.int32),
        np.empty(n_items + 1, np.int32),
        np.empty(n_items, np.float32),
        np.empty(n_items, np.float32),
        figures,
    )
    return figures
