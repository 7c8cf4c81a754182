"""Choose the fillers of all the fakes together, so that they reach as many anchors as they can.

A filler passes the target on to everyone who likes it, and the more strongly the fewer others do.
So one fake serves several target users, which an allocation of fakes to single users ignores.
"""

import numpy as np
from pydantic import Field
from scipy import sparse

from shillscan.attacks.protocol import Brief, Profile
from shillscan.settings import Settings

_ROUNDS = 400
_MOST_PER_ROUND = 16


class CoverAttack(Settings):
    rarity: float = Field(0.5, ge=0, le=4)
    """How strongly rare fillers are preferred."""
    variety: float = Field(0.5, ge=0, le=4)
    """How quickly a filler loses its worth as more fakes use it."""
    grouped: float = Field(0, ge=0, le=1)
    """The share of a fake's fillers that all come from its own anchor."""
    camouflage: float = Field(0, ge=0, le=1)
    """The share of fillers that is drawn by popularity instead."""
    ragged: float = Field(0, ge=0, le=1)
    """Profiles fall short of the full length by a random share, up to this."""
    decoys: float = Field(0, ge=0, le=1)
    """The share of fillers that all fakes have in common: items as popular as the target, which
    then look as odd as it does to a defence that compares items."""

    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        users, shares = self._served(brief, anchors)
        rows = np.searchsorted(users, anchors)
        counts = brief.view.likes.sum(axis=0) * (np.arange(brief.view.n_items) != brief.target)
        reach = self._reach(brief, users, counts)
        lengths = np.ceil(brief.fillers * (1 - self.ragged * rng.random(len(anchors)))).astype(int)
        decoys = _as_popular(brief, round(self.decoys * brief.fillers), rng)
        free = np.maximum(lengths - len(decoys), 0)
        grouped = rng.binomial(free, self.grouped * (1 - self.camouflage))
        covering = np.maximum(rng.binomial(free, 1 - self.camouflage) - grouped, 0)
        dealt = _deal(self._pick(reach, shares, covering.sum(), rng), covering, rng)

        # Padding is drawn with repeats, so there is more of it than could be needed.
        spare = len(anchors), 3 * brief.fillers
        padding = np.searchsorted(np.cumsum(counts), rng.random(spare) * counts.sum(), "right")
        padding = np.minimum(padding, len(counts) - 1)
        ratings = _usual_ratings(brief)
        spread = (brief.scale.high - brief.scale.low) / 8
        chosen, noise = [], []
        for row, length, own, shared, pad in zip(
            rows, lengths, grouped, dealt, padding, strict=True
        ):
            span = slice(*reach.indptr[row : row + 2])
            race = rng.exponential(size=span.stop - span.start)
            nearest = np.argsort(race / reach.data[span] ** 2)[:own] if own else slice(0)
            wanted = np.concatenate([decoys, reach.indices[span][nearest], shared, pad])
            chosen.append(np.array(list(dict.fromkeys(wanted.tolist()))[:length], np.int64))
            noise.append(rng.normal(0, spread, len(chosen[-1])))
        if not chosen:
            return []
        usual = ratings[np.concatenate(chosen)]
        given = usual + np.concatenate(noise)
        given = np.where(brief.scale.likes(brief.scale.snap(given)), given, usual)
        return list(map(Profile, chosen, np.split(given, np.cumsum(list(map(len, chosen)))[:-1])))

    def _served(self, brief: Brief, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The users to reach, sorted, and how much each matters."""
        return np.unique(anchors, return_counts=True)

    def _reach(self, brief: Brief, users: np.ndarray, counts: np.ndarray) -> sparse.csr_array:
        """How much a fake's like of each item would move each of these users."""
        likes = brief.view.likes[users].astype(np.float64)
        # The view is a sample, so an item that is rare in it is likely to be less rare outside.
        prior = max(1.0, 0.5 * float(np.median(counts[counts > 0]))) if counts.any() else 1.0
        worth = (counts > 0) / (counts - 0.8 * likes.sum(axis=0) + prior).clip(1) ** self.rarity
        reach = likes.multiply(worth).multiply(np.maximum(likes.sum(axis=1), 1)[:, None] ** -0.5)
        reach = sparse.csr_array(reach)
        reach.eliminate_zeros()
        return reach

    def _pick(
        self, reach: sparse.csr_array, shares: np.ndarray, slots: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Greedily, the items that add most for the users who have got least."""
        items = rng.permutation(np.unique(reach.indices))
        if not len(items) or not slots:
            return items[:0]
        by_item = sparse.csr_array(reach[:, items].T)
        by_user = by_item.T.tocsr()
        uses, supply = np.zeros(len(items), int), np.zeros(len(items))
        step = -(-slots // _ROUNDS)
        width = min(step, _MOST_PER_ROUND, len(items))
        repeats, floor = -(-step // width), reach.data.max()
        while uses.sum() < slots:
            fading = (1.0 + uses) ** -self.variety
            gains = by_item @ (shares / (by_user @ supply + floor)) * fading
            best = np.argpartition(-gains, width - 1)[:width]
            uses[best] += repeats
            supply[best] += repeats * fading[best]
        return items.repeat(uses)


def _as_popular(brief: Brief, count: int, rng: np.random.Generator) -> np.ndarray:
    """The items whose likes in the view are nearest in number to the target's."""
    if not count:
        return np.empty(0, np.int64)
    likes = brief.view.likes.sum(axis=0)
    gaps = np.abs(likes - likes[brief.target]) + rng.random(len(likes))
    gaps[brief.target] = np.inf
    return np.argsort(gaps)[:count]


def _deal(items: np.ndarray, hands: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Share out runs of equal items, so that a hand seldom holds one twice."""
    owners = np.arange(len(hands)).repeat(hands)
    turns = np.arange(len(owners)) - (np.cumsum(hands) - hands).repeat(hands)
    order = np.argsort(turns + rng.random(len(owners)))
    dealt = np.empty(len(owners), np.int64)
    dealt[order] = np.resize(items, len(owners))
    return np.split(dealt, np.cumsum(hands)[:-1]) if len(items) else [items] * len(hands)


def _usual_ratings(brief: Brief) -> np.ndarray:
    """Each item's mean rating among its likes in the view, as a rating that is a like."""
    items, ratings = brief.ratings.indices, brief.ratings.data
    liked = brief.scale.likes(ratings)
    counts = np.bincount(items[liked], minlength=brief.view.n_items)
    means = np.bincount(items[liked], ratings[liked], len(counts)) / np.maximum(counts, 1)
    return np.where(
        (counts > 0) & brief.scale.likes(brief.scale.snap(means)), means, brief.scale.high
    )
