"""Thin out the likes of items whose likers don't look like those of other items.

An item's likers are compared with those of items about as popular, on each trait. Where far too
many lie in one of the trait's tails, those likes are thinned to what the item's other likes would
account for. The item keeps its usual likers, so framing a rival's item gains an attacker little.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from shillscan.defences.protocol import Screen, Screening
from shillscan.defences.traits import Traits, describe_likes
from shillscan.detectors import Case

TAILS = np.array([0.015, 0.05, 0.15, 0.35, 0.6])
_LEAST_LIKES = 3
_LEAST_PEERS = 60
_BANDS_PER_DOUBLING = 1.5
_SAMPLE = 5000
_NORMAL_90, _NORMAL_99 = 1.28, 2.33


@dataclass(frozen=True, eq=False)
class TailTest:
    """One trait's tails: the low ones from narrow to wide, then the high ones."""

    inside: np.ndarray
    """Bit t of each like says whether it lies in tail t."""
    usual: np.ndarray
    """Items x tails: the share of a peer's likes that lie in the tail."""
    excess: np.ndarray
    """Items x tails: how many more of its own do, in standard deviations."""


def peer_bands(counts: np.ndarray) -> np.ndarray:
    """A band for each item, shared by those about as popular. -1 for one with too few likes."""
    tested = counts >= _LEAST_LIKES
    levels = (np.log2(np.maximum(counts, 1)) * _BANDS_PER_DOUBLING).astype(int)
    sizes = np.bincount(levels[tested], minlength=levels.max() + 1)
    bands, band, filled = np.zeros(len(sizes), int), 0, 0
    for level, size in enumerate(sizes):
        if filled >= _LEAST_PEERS and sizes[level:].sum() >= _LEAST_PEERS:
            band, filled = band + 1, 0
        bands[level], filled = band, filled + size
    return np.where(tested, bands[levels], -1)


def examine(traits: Traits, n_items: int) -> dict[str, TailTest]:
    counts = np.bincount(traits.items, minlength=n_items)
    bands = peer_bands(counts)
    members = [
        (np.flatnonzero(bands == band), np.flatnonzero(bands[traits.items] == band))
        for band in range(bands.max() + 1)
    ]
    return {name: _test(values, counts, members) for name, values in traits.values.items()}


def _test(
    values: np.ndarray, counts: np.ndarray, members: list[tuple[np.ndarray, np.ndarray]]
) -> TailTest:
    inside = np.zeros(len(values), np.uint16)
    usual, excess = np.zeros((2, len(counts), 2 * len(TAILS)))
    for items, likes in members:
        own, sizes = values[likes], counts[items, None]
        edges = np.quantile(own[:: 1 + len(own) // _SAMPLE], np.r_[TAILS, 1 - TAILS])
        edges = edges.astype(own.dtype)[:, None]
        tails = np.concatenate([own < edges[: len(TAILS)], own > edges[len(TAILS) :]])
        inside[likes] = sum(tail.astype(np.uint16) << bit for bit, tail in enumerate(tails))
        firsts = np.cumsum(sizes) - sizes[:, 0]
        found = np.add.reduceat(tails, firsts, axis=1, dtype=np.int32).T
        # On this scale a share's noise depends only on the number of likes.
        angles = 2 * np.arcsin(np.sqrt((found + 0.375) / (sizes + 0.75)))
        scores = (angles - np.median(angles, axis=0)) * np.sqrt(sizes + 0.5)
        # Genuine items differ by more than noise, so their own spread sets the unit.
        excess[items] = scores / np.maximum(1, np.quantile(scores, 0.9, axis=0) / _NORMAL_90)
        usual[items] = tails.mean(axis=1)
    if members:
        tested = excess[counts >= _LEAST_LIKES]
        excess /= np.maximum(1, np.quantile(tested, 0.99, axis=0) / _NORMAL_99)
    return TailTest(inside, usual, excess)


class SuspectLikes(Screen):
    threshold: float = Field(4, gt=0)
    """The excess, in standard deviations, at which an item is suspect."""
    follow: float = Field(2, gt=0)
    """The excess at which a suspect item's other tails are thinned too."""

    def screen(self, case: Case) -> Screening:
        traits = describe_likes(case.log, case.seed)
        tests = list(examine(traits, case.log.n_items).values())
        worst = np.max([test.excess.max(axis=1) for test in tests], axis=0)
        starts = np.searchsorted(traits.items, np.arange(case.log.n_items + 1))
        weights = np.ones(len(traits.items))
        for item in np.flatnonzero(worst > self.threshold):
            likes = slice(*starts[item : item + 2])
            weights[likes] = self._thin(tests, item, likes)
        return Screening(rows=traits.by_row(case.log, weights))

    def _thin(self, tests: list[TailTest], item: int, likes: slice) -> np.ndarray:
        weights = np.ones(likes.stop - likes.start)
        crowded = [
            (test.excess[item, tail], test, tail)
            for test in tests
            for tail in np.flatnonzero(test.excess[item] > self.follow)
        ]
        for _, test, tail in sorted(crowded, key=lambda entry: -entry[0]):
            inside = (test.inside[likes] >> tail & 1).astype(bool)
            share = test.usual[item, tail]
            accounted = weights[~inside].sum() * share / (1 - share)
            weights[inside] *= min(1, accounted / max(weights[inside].sum(), 1e-12))
        return weights
