"""Features for learning from labels: what an account's items and neighbours are like."""

from functools import cached_property

import numpy as np
from scipy import sparse

from shillscan.detectors.auto.graph import Features, Groups, batches
from shillscan.detectors.auto.profiles import Profiles, match

WIDTH = 25
ROUNDS = 6
SMOOTHED = ("length", "popularity", "rating", "top_share", "disagreement", "items_first", "span")
"""The account features whose means over co-raters and neighbours are features too."""


class Circles:
    """Every array has one entry for each account of the profiles, which are all with rows."""

    def __init__(self, profiles: Profiles) -> None:
        self.profiles, self.graph = profiles, profiles.graph
        graph, lengths = self.graph, self.graph.lengths[profiles.accounts]
        self.groups = Groups(lengths)
        found = [match(graph, profiles.accounts[part], WIDTH) for part in batches(lengths)]
        neighbours = np.concatenate([matches.neighbours for matches in found])
        self.shared = np.concatenate([matches.figures["shared"] for matches in found])
        self.neighbours = profiles.place[neighbours]
        self.jaccard = self.shared / (
            lengths[:, None] + graph.lengths[neighbours].clip(1) - self.shared
        )
        self.jaccard = self.jaccard.astype(np.float32)

    @cached_property
    def links(self) -> sparse.csr_array:
        """Accounts x accounts: the squared Jaccard similarity of neighbours, both ways."""
        count = len(self.neighbours)
        arrays = (self.jaccard.ravel() ** 2, self.neighbours.ravel(), np.arange(count + 1) * WIDTH)
        links = sparse.csr_array(arrays, (count, count), copy=True)
        return links + links.T

    def _item_sums(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of `values` over the item's other accounts."""
        own = self.groups.spread(values)
        return np.bincount(self.graph.items, own)[self.graph.items] - own

    def _summary(self, name: str, values: np.ndarray) -> Features:
        groups = self.groups
        summaries = {
            "mean": groups.mean,
            "min": groups.min,
            "max": groups.max,
            "sd": groups.deviation,
        }
        return {f"{name}_{how}": f(values).astype(np.float32) for how, f in summaries.items()}

    def plain_features(self) -> Features:
        """Those that need no labels."""
        graph, groups, features = self.graph, self.groups, dict(self.profiles.features)
        raters = graph.raters[graph.items]
        features["lone_items"] = groups.mean(raters == 1)
        features |= self._summary("raters", np.log(raters))
        if graph.levels > 1:
            features |= self._rating_features(raters)
        if graph.log.times is not None:
            features |= self._time_features()
        ranked = np.sort(self.shared, axis=1)[:, ::-1], np.sort(self.jaccard, axis=1)[:, ::-1]
        for top in (1, 5, WIDTH):
            features[f"shared_{top}"], features[f"jaccard_{top}"] = (
                r[:, :top].mean(1) for r in ranked
            )
        for least in (2, 3, 5):
            features[f"sharing_{least}"] = (self.shared >= least).sum(axis=1)
        features["closeness"] = weights = self.links.sum(axis=1)
        for name in filter(features.__contains__, (*SMOOTHED, "jaccard_5")):
            values = features[name]
            company = (self._item_sums(values) + values.mean()) / raters
            features |= self._summary(f"company_{name}", company)
            features[f"near_{name}"] = (self.links @ values + 1e-6 * values) / (weights + 1e-6)
        return features

    def _rating_features(self, raters: np.ndarray) -> Features:
        graph, items = self.graph, self.graph.items
        grades = graph.grades[graph.tokens % graph.levels]
        means = graph.grade_sums[items] / raters
        squares = (graph.token_counts @ graph.grades**2)[items] / raters
        errors = grades - means
        return (
            self._summary("item_mean", means)
            | self._summary("item_sd", np.sqrt((squares - means**2).clip(0)))
            | self._summary("item_top", graph.token_counts[items, -1] / raters)
            | self._summary("grade", grades)
            | self._summary("error", errors)
            | self._summary("distance", np.abs(errors))
            | self._summary("rdma", np.abs(errors) / raters)
            | {"high_share": self.groups.mean((grades >= 0.7) & (grades < 1))}
        )

    def _time_features(self) -> Features:
        """When the account acted: in the log's life, in each item's, and in how much company."""
        graph = self.graph
        days = graph.seconds(graph.votes) // 86_400
        days -= days.min()
        keys = (graph.items.astype(np.int64) << 32) + days
        order = np.argsort(keys)
        ordered, features = keys[order], self._summary("day", days.astype(np.float64))
        firsts = graph.token_starts[graph.items * np.int64(graph.levels)]
        raters, rows = graph.raters[graph.items], np.argsort(order)
        features |= self._summary(
            "turn", (np.searchsorted(ordered, ordered)[rows] - firsts) / raters
        )
        for span in (1, 15):
            near = np.searchsorted(ordered, ordered + span) - np.searchsorted(
                ordered, ordered - span + 1
            )
            features |= self._summary(f"crowd_{span}", near[rows] / raters)
        return features

    def label_features(
        self, labels: np.ndarray, known: np.ndarray, guesses: np.ndarray
    ) -> Features:
        """What the `known` labels say of each account that isn't among them.

        `guesses`, made from plain features alone, stand in for the labels that are lacking.
        """
        fakes, base = (
            (labels * known).astype(np.float32),
            labels[known].mean() if known.any() else 0.5,
        )
        beliefs = np.where(known, labels, guesses).astype(np.float32)
        judged = self._item_sums(known.astype(np.float32))
        raters = self.graph.raters[self.graph.items]
        weights, known_weights = self.links.sum(axis=1) + 1e-6, self.links @ known
        spread = np.where(known, labels, base)
        for _ in range(ROUNDS):
            spread = np.where(known, labels, (self.links @ spread + 1e-6 * base) / weights)
        item_beliefs = (self._item_sums(beliefs) + base) / raters
        trust = (raters - 1) / raters**1.5 + 1e-6
        return (
            self._summary("item_fakes", (self._item_sums(fakes) + base) / (judged + 1))
            | self._summary("item_beliefs", item_beliefs)
            | {
                "item_beliefs_weighted": self.groups.sum(item_beliefs * trust)
                / self.groups.sum(trust),
                "judged_company": self.groups.sum(judged) / self.groups.sum(raters),
                "near_known": known_weights,
                "near_fakes": self.links @ fakes,
                "near_fake_share": (self.links @ fakes + 1e-3 * base) / (known_weights + 1e-3),
                "near_beliefs": (self.links @ beliefs + 1e-6 * base) / weights,
                "propagated": spread,
            }
        )

    def fakes_nearby(self, fakes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many of each account's items known fakes have too, and how many neighbours are."""
        items = self.groups.sum(self._item_sums(fakes.astype(np.float32)) > 0.5)
        return items, (fakes[self.neighbours] & (self.shared > 0)).sum(axis=1)
