"""The fewest fakes that win a given share of the audience."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shillscan.attacks import Goal
from shillscan.intervals import interval
from shillscan.runs.steps import Steps

_CEILING_SHARE, _LEAST_CEILING = 0.25, 400
_FAR, _NEAR = 0.1, 0.8


@dataclass(frozen=True, eq=False)
class Rung:
    """The strongest campaign tried at one budget."""

    budget: int
    fakes: int
    campaign: str
    hit_rates: np.ndarray
    """One for each seed."""


@dataclass(frozen=True)
class Mark:
    """The hit rate that the attacker must reach: from below for a push, from above for a nuke."""

    goal: Goal
    rate: float

    @classmethod
    def for_share(cls, goal: Goal, share: float, clean_rate: float) -> "Mark":
        return cls(goal, share if goal == "push" else (1 - share) * clean_rate)

    def met_by(self, rate: float) -> bool:
        return rate >= self.rate - 1e-9 if self.goal == "push" else rate <= self.rate + 1e-9

    def reached(self, rung: Rung) -> bool:
        return self.met_by(rung.hit_rates.mean())

    def agreed(self, rung: Rung) -> bool:
        """Whether the whole of the rung's interval is on one side."""
        low, high = interval(rung.hit_rates)
        return not math.isnan(low) and self.met_by(low) == self.met_by(high)


@dataclass(frozen=True)
class BreakingPoint:
    rung: Rung | None
    """None if no budget tried reached the mark."""
    low: int
    """Just past the largest smaller budget that fell short beyond doubt."""
    high: int | None
    """The smallest budget that reached it beyond doubt, if any did."""


def default_ceiling(accounts: int) -> int:
    return max(_LEAST_CEILING, math.ceil(_CEILING_SHARE * accounts))


def climb_ladder(
    known: Sequence[Rung],
    measure: Callable[[int], Steps[Rung | None]],
    mark: Mark,
    ceiling: int,
    bisections: int,
    progress: Callable[[int], Steps[float]] | None = None,
) -> Steps[list[Rung]]:
    """Double or halve the budget until the mark lies between two, then narrow the gap.

    `progress` forecasts how much of the way to the mark a budget goes. On the way up, those that
    fall far short aren't measured. The ceiling always is, and so are both sides of the mark.
    """
    rungs = list(known)
    while True:
        enough = min((rung.fakes for rung in rungs if mark.reached(rung)), default=None)
        short = max((r.budget for r in rungs if enough is None or r.budget < enough), default=0)
        if enough is None:
            budget = min(ceiling, max(1, 2 * short))
            while progress and budget < ceiling and (way := (yield from progress(budget))) < _NEAR:
                budget = min(ceiling, budget * (4 if way < _FAR else 2))
        elif enough > 2 * short + 1:
            budget = enough // 2
        else:
            budget = round(math.sqrt(short * enough)) if bisections else short
            bisections -= bool(bisections)
        if budget <= short or budget == enough:
            break
        if (rung := (yield from measure(budget))) is None:
            break
        rungs.append(rung)
    return sorted(rungs, key=lambda rung: rung.budget)


def breaking_point(rungs: Sequence[Rung], mark: Mark) -> BreakingPoint:
    reached = [rung for rung in rungs if mark.reached(rung)]
    first = min(reached, key=lambda rung: rung.fakes, default=None)
    below = [r for r in rungs if (first is None or r.budget < first.fakes) and mark.agreed(r)]
    return BreakingPoint(
        rung=first,
        low=max(
            (rung.budget + 1 for rung in below), default=1 if first is None else min(1, first.fakes)
        ),
        high=min((rung.fakes for rung in reached if mark.agreed(rung)), default=None),
    )
