"""The targets of a run, each with its audience and the attacker's brief."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from shillscan.attacks import Brief, Goal
from shillscan.campaigns.targets import Audience, choose_audience, reachable_users
from shillscan.campaigns.timing import Timing
from shillscan.errors import InputError
from shillscan.log import Catalogue, Log, attacker_view
from shillscan.settings import Settings

DEFAULT_FILLERS = 36
MAX_FAKES_PER_USER = 10
MAX_FAKES_IN_ANY_LOG = 10_000


class Rules(Settings):
    """What holds for every campaign of a run."""

    goal: Goal = "push"
    timing: Timing = "borrowed"
    fillers: int | None = Field(None, ge=0)
    """By default 36, or half of a smaller catalogue."""
    view: float = Field(0.2, gt=0, le=1)
    seeds: int = Field(ge=1, le=10_000)
    seed: int


class AudienceSettings(Settings):
    size: int = Field(50, ge=1)
    """How many target users to draw, unless they are listed."""


@dataclass(frozen=True, eq=False)
class Target:
    id: str
    title: str | None
    likes: int
    audience_rule: str
    brief: Brief

    @property
    def name(self) -> str:
        return f"{self.id} ({self.title})" if self.title else self.id

    def describe(self) -> dict[str, Any]:
        view = self.brief.view
        return {
            "item": self.id,
            "title": self.title,
            "likes": self.likes,
            "fillers": self.brief.fillers,
            "viewed_users": len(np.unique(view.users)),
            "audience_rule": self.audience_rule,
            "audience": view.user_ids[self.brief.audience].tolist(),
        }


def aim(
    log: Log,
    catalogue: Catalogue,
    item: int,
    listed: Audience | None,
    among: Audience | None,
    size: int,
    rules: Rules,
) -> Target:
    """The target for one item. Its audience is `listed`, or drawn from `among` or everyone."""
    item_id = log.item_ids[item]
    if listed is None:
        audience = choose_audience(log, item, catalogue.categories, size, rules.seed, among)
    else:
        users = np.intersect1d(listed.users, reachable_users(log, item))
        rule = listed.rule
        if left_out := len(listed.users) - len(users):
            rule += f" (without {left_out:,} who have no training likes or already like the item)"
        audience = Audience(users, rule)
    if not len(audience.users):
        raise InputError(
            f"Item {item_id!r} can't be recommended to any target user: "
            "each already likes it, or has no likes to train on."
        )
    view = attacker_view(log, rules.view, audience.users, rules.seed)
    fillers = min(DEFAULT_FILLERS, log.n_items // 2) if rules.fillers is None else rules.fillers
    return Target(
        id=item_id,
        title=catalogue.titles.get(item_id),
        likes=int(np.count_nonzero(log.likes.indices == item)),
        audience_rule=audience.rule,
        brief=Brief(view, item, audience.users, fillers, rules.goal),
    )


def check_budgets(budgets: Sequence[int], log: Log, option: str = "--budget") -> None:
    most = max(MAX_FAKES_IN_ANY_LOG, MAX_FAKES_PER_USER * log.n_users)
    if not budgets:
        raise InputError(f"Give at least one {option}.")
    for budget in budgets:
        if not isinstance(budget, int | np.integer) or not 1 <= budget <= most:
            raise InputError(
                f"A budget of {budget} is impossible: for this log, {option} is a whole number "
                f"of fake accounts from 1 to {most:,}."
            )
