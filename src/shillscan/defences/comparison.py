"""Compare the likers of each item with those of items that are about as popular."""

from dataclasses import dataclass

import numpy as np

from shillscan.defences.traits import Traits

TAILS = np.array([0.015, 0.05, 0.15, 0.35, 0.6])
_LEAST_LIKES = 3
_LEAST_PEERS = 100
_BANDS_PER_DOUBLING = 1.5
_SAMPLE = 5000
_NORMAL_90, _NORMAL_99 = 1.28, 2.33
_TRIMMINGS, _TYPICAL, _SHRINKAGE = 3, 0.95, 0.01

Members = list[tuple[np.ndarray, np.ndarray]]
"""The items and the likes of each band."""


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


class Comparison:
    """Every item's likes, set against those of its peers."""

    def __init__(self, traits: Traits, n_items: int) -> None:
        self.traits = traits
        counts = np.bincount(traits.items, minlength=n_items)
        self.starts, self._bands = np.r_[0, np.cumsum(counts)], peer_bands(counts)
        self._members = [
            (np.flatnonzero(self._bands == band), np.flatnonzero(self._bands[traits.items] == band))
            for band in range(self._bands.max() + 1)
        ]
        self.tails = [_test(values, counts, self._members) for values in traits.values.values()]
        self.distance, self._directions = _distances(traits, counts, self._members)
        """How far each item's mean traits, taken together, lie from its peers'."""
        self.excess = np.max([test.excess.max(axis=1) for test in self.tails], axis=0)
        """Each item's greatest, over all traits and tails."""

    def likes_of(self, item: int) -> slice:
        return slice(*self.starts[item : item + 2])

    def along_its_oddity(self, item: int) -> np.ndarray:
        """The share of peers' likes that lie behind each of the item's, in its own direction."""
        peers = self._members[self._bands[item]][1]
        own, theirs = (
            np.column_stack([values[likes] for values in self.traits.values.values()])
            @ self._directions[item]
            for likes in (self.likes_of(item), peers[:: 1 + len(peers) // _SAMPLE])
        )
        return np.searchsorted(np.sort(theirs), own) / len(theirs)


def _distances(
    traits: Traits, counts: np.ndarray, members: Members
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's Mahalanobis distance, and the mix of traits in which it lies furthest out."""
    sums = [np.bincount(traits.items, values, len(counts)) for values in traits.values.values()]
    means = np.column_stack(sums) / np.maximum(counts, 1)[:, None]
    distances, directions = np.zeros(len(counts)), np.zeros(means.shape)
    for items, _ in members:
        if len(items) < _LEAST_PEERS:
            continue
        sizes = np.column_stack([np.ones(len(items)), np.log(counts[items])])
        typical = np.ones(len(items), bool)
        # The furthest are left out of the estimate, or an attacked item would hide itself.
        for _ in range(_TRIMMINGS):
            gaps = means[items] - sizes @ np.linalg.lstsq(sizes[typical], means[items][typical])[0]
            spread = np.cov(gaps[typical].T)
            spread += np.diag(_SHRINKAGE * np.diag(spread) + 1e-9)
            directions[items] = np.linalg.solve(spread, gaps.T).T
            distances[items] = np.sqrt((directions[items] * gaps).sum(axis=1).clip(0))
            typical = distances[items] <= np.quantile(distances[items], _TYPICAL)
    return distances, directions


def _test(values: np.ndarray, counts: np.ndarray, members: Members) -> TailTest:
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
        # The last band has no upper end, and its giants would stand out by their size alone.
        weighed = np.minimum(sizes, np.median(sizes))
        scores = (angles - np.median(angles, axis=0)) * np.sqrt(weighed + 0.5)
        # Genuine items differ by more than noise, so their own spread sets the unit.
        excess[items] = scores / np.maximum(1, np.quantile(scores, 0.9, axis=0) / _NORMAL_90)
        usual[items] = tails.mean(axis=1)
    if members:
        tested = excess[counts >= _LEAST_LIKES]
        excess /= np.maximum(1, np.quantile(tested, 0.99, axis=0) / _NORMAL_99)
    return TailTest(inside, usual, excess)
