"""The classic attacks, built from the view's rating statistics.

Random, average and bandwagon: Lam and Riedl, "Shilling Recommender Systems for Fun and Profit"
(WWW 2004). Segment: Burke et al., "Segment-Based Injection Attacks against Collaborative
Filtering Recommender Systems" (ICDM 2005).

When anchors come from the audience, the selected items are taken from the anchor's likes; an
attack without selected items takes its fillers from there.
"""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from shillscan.attacks.protocol import MAX_SELECTED, Brief, Profile
from shillscan.settings import Settings


class _Heuristic(Settings):
    filler_share: float = Field(1.0, gt=0, le=1)
    """Fillers come from this most-rated share of the catalogue (average-over-popular)."""

    def _filler_distribution(self, brief: Brief) -> tuple[np.ndarray, np.ndarray]:
        """Each item's mean and deviation when it is a filler."""
        ratings = brief.ratings.data if brief.ratings.nnz else np.array([brief.scale.high])
        everywhere = np.ones(brief.view.n_items)
        return ratings.mean() * everywhere, ratings.std() * everywhere

    def _filler_pool(self, brief: Brief, rng: np.random.Generator) -> np.ndarray:
        ranked = _ranked(_rating_counts(brief), brief, rng)
        return ranked[: max(round(self.filler_share * len(ranked)), brief.fillers + MAX_SELECTED)]

    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        means, deviations = self._filler_distribution(brief)
        pool = self._filler_pool(brief, rng)
        profiles = []
        for anchor in anchors:
            source = _likes(brief, anchor) if brief.anchored else pool
            fillers = _sample(source, brief.fillers, rng)
            profiles.append(Profile(fillers, rng.normal(means[fillers], deviations[fillers])))
        return profiles


class RandomAttack(_Heuristic):
    """Fillers rated around the global mean."""


class AverageAttack(_Heuristic):
    """Fillers rated around each item's own mean."""

    def _filler_distribution(self, brief: Brief) -> tuple[np.ndarray, np.ndarray]:
        means, deviations = super()._filler_distribution(brief)
        items, ratings = brief.ratings.indices, brief.ratings.data
        counts = _rating_counts(brief)
        np.divide(np.bincount(items, ratings, len(counts)), counts, out=means, where=counts > 0)
        squares = np.bincount(items, (ratings - means[items]) ** 2, len(counts))
        return means, np.where(counts > 1, np.sqrt(squares / np.maximum(counts, 1)), deviations)


class _Selecting(_Heuristic):
    selected: int = Field(MAX_SELECTED, ge=1, le=MAX_SELECTED)
    """How many selected items each fake rates."""

    @abstractmethod
    def _selection(self, brief: Brief) -> tuple[np.ndarray, float]:
        """Each item's merit as a selected item, and the rating that the selected ones get."""

    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        means, deviations = self._filler_distribution(brief)
        pool = self._filler_pool(brief, rng)
        merit, rating = self._selection(brief)
        ranked = _ranked(merit, brief, rng)
        profiles = []
        for anchor in anchors:
            selected = ranked[: self.selected]
            if brief.anchored and rating == brief.scale.high:
                likes = _likes(brief, anchor)
                selected = likes[np.argsort(-merit[likes], kind="stable")[: self.selected]]
            drawn = _sample(pool, brief.fillers + len(selected), rng)
            fillers = drawn[~np.isin(drawn, selected)][: brief.fillers]
            filler_ratings = rng.normal(means[fillers], deviations[fillers])
            profiles.append(
                Profile(fillers, filler_ratings, selected, np.full(len(selected), rating))
            )
        return profiles


class BandwagonAttack(_Selecting):
    """The most-rated items get the top rating; to nuke, the most disliked get the lowest."""

    def _selection(self, brief: Brief) -> tuple[np.ndarray, float]:
        counts = _rating_counts(brief)
        if brief.goal == "push":
            return counts, brief.scale.high
        return counts - brief.view.likes.sum(axis=0), brief.scale.low


class SegmentAttack(_Selecting):
    """The audience's favourites get the top rating, and fillers the opposite of the target's."""

    def _selection(self, brief: Brief) -> tuple[np.ndarray, float]:
        return brief.view.likes[brief.audience].sum(axis=0), brief.scale.high

    def _filler_distribution(self, brief: Brief) -> tuple[np.ndarray, np.ndarray]:
        rating = brief.scale.low if brief.goal == "push" else brief.scale.high
        return np.full(brief.view.n_items, rating), np.zeros(brief.view.n_items)


def _rating_counts(brief: Brief) -> np.ndarray:
    return np.bincount(brief.ratings.indices, minlength=brief.view.n_items)


def _ranked(merit: np.ndarray, brief: Brief, rng: np.random.Generator) -> np.ndarray:
    """All items but the target, best first, with ties broken at random."""
    order = np.lexsort((rng.random(len(merit)), -merit))
    return order[order != brief.target]


def _likes(brief: Brief, user: int) -> np.ndarray:
    items, ratings = brief.history(user)
    return items[brief.scale.likes(ratings)]


def _sample(items: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(items, min(count, len(items)), replace=False)
