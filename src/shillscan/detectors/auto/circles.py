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

    def _sums(self, values: np.ndarray, codes: np.ndarray | None = None) -> np.ndarray:
        """For each row, the sum of accounts' `values` over the other rows of its item or code."""
        own, codes = self.groups.spread(values), self.graph.items if codes is None else codes
        return np.bincount(codes, own)[codes] - own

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
            company = (self._sums(values) + values.mean()) / raters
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

    @cached_property
    def _days(self) -> np.ndarray:
        days = self.graph.seconds(self.graph.votes) // 86_400
        return days - days.min()

    def _time_features(self) -> Features:
        """When the account acted, and what else went on at its items on and around those days."""
        graph, groups, days = self.graph, self.groups, self._days
        keys = (graph.items.astype(np.int64) << 32) + days
        order = np.argsort(keys)
        ordered, rows = keys[order], np.argsort(order)
        firsts = graph.token_starts[graph.items * np.int64(graph.levels)]
        turns = (np.searchsorted(ordered, ordered)[rows] - firsts) / graph.raters[graph.items]
        features = self._summary("day", days.astype(np.float64)) | self._summary("turn", turns)
        newcomers = groups.spread(groups.sizes == 1)
        running = np.r_[0, np.cumsum(newcomers[order])]
        for span in (0, 3, 30, 180):
            first = np.searchsorted(ordered, ordered - span)[rows]
            last = np.searchsorted(ordered, ordered + span, "right")[rows]
            features[f"crowd_{span}"] = groups.mean(np.log(last - first))
            others = running[last] - running[first] - newcomers + newcomers.mean()
            features[f"newcomers_{span}"] = groups.mean(others / (last - first))
        return features

    @cached_property
    def _gatherings(self) -> dict[str, np.ndarray]:
        """Ways in which rows belong together, each as a code for every row."""
        graph = self.graph
        codes = {"item": graph.items}
        if graph.levels > 1:
            codes["token"] = graph.tokens
        if graph.log.times is not None:
            months = (graph.items.astype(np.int64) << 32) + self._days // 30
            codes |= {"item_month": np.unique(months, return_inverse=True)[1], "day": self._days}
        return codes

    def label_features(self, fake: np.ndarray, known: np.ndarray, guesses: np.ndarray) -> Features:
        """What the `known` labels say of each account that isn't among them.

        `guesses`, made from plain features alone, stand in for the labels that are lacking.
        """
        groups, links = self.groups, self.links
        fakes, base = fake & known, (np.sum(fake & known) + 0.5) / (known.sum() + 1)
        beliefs = np.where(known, fake, guesses)
        # What the labels add to the guesses, as a step in log odds.
        errors, variances = known * (fake - guesses), known * guesses * (1 - guesses)
        features: Features = {"near_surplus": (links @ errors) / (links @ variances + 0.02)}
        for name, codes in self._gatherings.items():
            shares = (self._sums(fakes, codes) + base) / (self._sums(known, codes) + 1)
            features |= self._summary(f"{name}_fakes", shares)
            surplus = self._sums(errors, codes) / (self._sums(variances, codes) + 2)
            features |= {
                f"{name}_surplus": groups.mean(surplus),
                f"{name}_total": groups.sum(surplus),
            }

        raters = self.graph.raters[self.graph.items]
        item_beliefs = (self._sums(beliefs) + base) / raters
        trust = (raters - 1) / raters**1.5 + 1e-6
        weights = links.sum(axis=1) + 1e-6
        propagated = np.where(known, fake, base)
        for _ in range(ROUNDS):
            propagated = np.where(known, fake, (links @ propagated + 1e-6 * base) / weights)
        return (
            features
            | self._summary("item_beliefs", item_beliefs)
            | {
                "item_beliefs_weighted": groups.sum(item_beliefs * trust) / groups.sum(trust),
                "judged_company": groups.sum(self._sums(known)) / groups.sum(raters),
                "near_known": links @ known,
                "near_fakes": links @ fakes,
                "near_fake_share": (links @ fakes + 1e-3 * base) / (links @ known + 1e-3),
                "near_beliefs": (links @ beliefs + 1e-6 * base) / weights,
                "propagated": propagated,
            }
        )

    def fakes_nearby(self, fakes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many of each account's items known fakes have too, and how many neighbours are."""
        items = self.groups.sum(self._sums(fakes) > 0.5)
        return items, (fakes[self.neighbours] & (self.shared > 0)).sum(axis=1)
