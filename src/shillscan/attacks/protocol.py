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

_NOT_RATINGS = "The attack must give a number as the rating of each item in a profile."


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
    vote = np.array([brief.target]), np.array([target_rating])
    parts = []
    for profile in profiles:
        if not isinstance(profile, Profile):
            raise InputError(
                f"The attack returned a {type(profile).__name__}, not a shillscan.attacks.Profile."
            )
        # The target comes first, so that it wins where a profile repeats an item.
        parts += [
            vote,
            _checked(profile.selected, profile.selected_ratings, MAX_SELECTED, brief),
            _checked(profile.fillers, profile.filler_ratings, brief.fillers, brief),
        ]
    items = np.concatenate([[], *(part[0] for part in parts)], dtype=np.int64, casting="unsafe")
    ratings = np.concatenate([[], *(part[1] for part in parts)], dtype=np.float64)
    # The kernels would take a wrong code for a place in memory.
    if len(wrong := items[(items < 0) | (items >= brief.view.n_items)]):
        raise _not_codes(wrong, brief)
    if np.isnan(ratings).any():
        raise InputError(_NOT_RATINGS)
    accounts = np.repeat(np.arange(len(parts)) // 3, [len(part[0]) for part in parts])
    rows = np.unique(accounts * brief.view.n_items + items, return_index=True)[1]
    if brief.view.scale is None:
        rows = rows[brief.scale.likes(brief.scale.snap(ratings[rows]))]
    accounts, items = accounts[rows].astype(np.int32), items[rows].astype(np.int32)
    ratings = brief.scale.snap(ratings[rows])
    return Fakes(len(profiles), accounts, items, ratings, brief.scale.likes(ratings))


def _checked(items: Any, ratings: Any, most: int, brief: Brief) -> tuple[np.ndarray, np.ndarray]:
    """The first `most` of each."""
    items, ratings = np.asarray(items), np.asarray(ratings)
    if items.ndim != 1 or (len(items) and items.dtype.kind not in "iu"):
        raise _not_codes(items, brief)
    if ratings.shape != items.shape or ratings.dtype.kind not in "biuf":
        raise InputError(_NOT_RATINGS)
    return items[:most], ratings[:most]


def _not_codes(items: np.ndarray, brief: Brief) -> InputError:
    return InputError(
        f"The attack proposed the items {str(items.tolist())[:60]}. Items are codes: whole numbers "
        f"from 0 to {brief.view.n_items - 1}, which are positions in brief.view.item_ids."
    )
