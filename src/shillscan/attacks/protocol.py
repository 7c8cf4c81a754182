"""What an attack is told, what it proposes, and the limits that hold for all of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from scipy import sparse

from shillscan.errors import InputError
from shillscan.log import Log, Scale
from shillscan.methods import blamed

Goal = Literal["push", "nuke"]

MAX_SELECTED = 11
"""Selected items that a profile may hold besides its fillers and the target."""

CLICKS = Scale(low=0.0, high=1.0, step=1.0, like_above=0.5)
"""How attacks see a log without ratings: 1 is an interaction, and 0 leaves no row."""


@dataclass(frozen=True, eq=False)
class Brief:
    """All that an attacker knows."""

    view: Log
    """The histories that the attacker can see, coded like the whole log."""
    target: int
    audience: np.ndarray
    """Codes of the target users, all of them in the view."""
    fillers: int = 36
    goal: Goal = "push"
    anchored: bool = True
    """Whether the anchors were chosen from the audience, and so are worth imitating."""

    def __post_init__(self) -> None:
        if not 0 <= self.fillers < self.view.n_items:
            raise InputError(
                f"{self.fillers:,} fillers are impossible: the catalogue has "
                f"{self.view.n_items - 1:,} items besides the target. Lower --fillers."
            )
        if self.goal == "nuke" and self.view.scale is None:
            raise InputError("A nuke gives the target low ratings, and this log has no ratings.")

    @property
    def scale(self) -> Scale:
        return self.view.scale or CLICKS

    @cached_property
    def ratings(self) -> sparse.csr_array:
        """The view as users x items. A row without a rating takes the end of the scale."""
        rows = self.view.latest
        ends = np.where(rows.liked, self.scale.high, self.scale.low)
        if rows.ratings is None:
            return self.view.likes
        return rows.sorted_matrix(np.where(np.isnan(rows.ratings), ends, rows.ratings))

    def history(self, user: int) -> tuple[np.ndarray, np.ndarray]:
        """A viewed user's items and ratings, without the target."""
        row = slice(*self.ratings.indptr[user : user + 2])
        items, ratings = self.ratings.indices[row], self.ratings.data[row]
        return items[items != self.target], ratings[items != self.target]


@dataclass(frozen=True, eq=False)
class Profile:
    """One proposed account, without the target."""

    fillers: np.ndarray
    filler_ratings: np.ndarray
    selected: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    selected_ratings: np.ndarray = field(default_factory=lambda: np.empty(0))


class Attack(Protocol):
    def propose(
        self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator
    ) -> Sequence[Profile]:
        """One profile for each anchor, a viewed user that the fake may imitate."""


@runtime_checkable
class Preparing(Protocol):
    """An attack with work that all of a campaign's budgets, seeds and simulations can share."""

    def prepare(self, brief: Brief, seed: int) -> Attack:
        """The attack that answers for this brief. Several threads call it at once."""


@dataclass(frozen=True, eq=False)
class Fakes:
    """The rows of `count` fake accounts, sorted by account (0 to `count` - 1) and item."""

    count: int
    accounts: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    liked: np.ndarray


def make_fakes(
    attack: Attack, brief: Brief, anchors: np.ndarray, rng: np.random.Generator
) -> Fakes:
    """Run an attack, add the target, and enforce budget, profile length and rating scale.

    A user's attack may be a bare `propose` function. A faulty answer would pass for immunity, so
    it is refused.
    """
    propose: Any = getattr(attack, "propose", attack)
    with blamed("The attack failed"):
        answer = propose(brief, anchors, rng)
        profiles = list(islice(answer, len(anchors))) if isinstance(answer, Iterable) else []
    if len(anchors) and not profiles:
        raise InputError("The attack returned no profiles. It must give a Profile for each anchor.")
    target_rating = brief.scale.high if brief.goal == "push" else brief.scale.low
    accounts, items, ratings = [np.empty(0, np.int32)], [np.empty(0, np.int32)], [np.empty(0)]
    for account, profile in enumerate(profiles):
        if not isinstance(profile, Profile):
            raise InputError(
                f"The attack returned a {type(profile).__name__}, not a shillscan.attacks.Profile."
            )
        # The target comes first, so that it wins where a profile repeats an item.
        parts = [
            ([brief.target], [target_rating]),
            _checked(profile.selected, profile.selected_ratings, MAX_SELECTED, brief),
            _checked(profile.fillers, profile.filler_ratings, brief.fillers, brief),
        ]
        proposed, proposed_ratings = map(np.concatenate, zip(*parts, strict=True))
        distinct, first = np.unique(proposed, return_index=True)
        accounts.append(np.full(len(distinct), account, np.int32))
        items.append(distinct.astype(np.int32))
        ratings.append(proposed_ratings[first])
    snapped = brief.scale.snap(np.concatenate(ratings))
    liked = brief.scale.likes(snapped)
    kept = liked | (brief.view.scale is not None)
    return Fakes(
        len(profiles),
        np.concatenate(accounts)[kept],
        np.concatenate(items)[kept],
        snapped[kept],
        liked[kept],
    )


def _checked(items: Any, ratings: Any, most: int, brief: Brief) -> tuple[np.ndarray, np.ndarray]:
    """The first `most` of each. The kernels would take a wrong code for a place in memory."""
    items, ratings, n_items = np.asarray(items), np.asarray(ratings), brief.view.n_items
    coded = items.dtype.kind in "iu" and ((items >= 0) & (items < n_items)).all()
    if items.ndim != 1 or (len(items) and not coded):
        raise InputError(
            f"The attack proposed the items {str(items.tolist())[:60]}. Items are codes: whole "
            f"numbers from 0 to {n_items - 1}, which are positions in brief.view.item_ids."
        )
    if ratings.shape != items.shape or ratings.dtype.kind not in "biuf" or np.isnan(ratings).any():
        raise InputError("The attack must give a number as the rating of each item in a profile.")
    return items[:most].astype(np.int32), ratings[:most].astype(np.float64)
