"""What would make an audit's figures more comforting than they should be."""

from collections.abc import Iterator

import pandas as pd

from shillscan.auditing.workflow import Outcome, Plan
from shillscan.campaigns.allocation import Uplift
from shillscan.campaigns.grid import Grid
from shillscan.defences import Defence
from shillscan.defences.choose import OwnDefence

_FEW_SERVED = 0.95
"""A defence tends to remove the lightest users, who are also the most exposed."""


def cautions(plan: Plan, outcome: Outcome) -> list[str]:
    warnings = []
    if count := len(outcome.failures):
        warnings.append(
            f"{count:,} trial{'s' * (count != 1)} failed, so exposure may be understated. "
            f"The first: {outcome.failures[0]}"
        )
    warnings += [*plan.grid.warnings, *_of_allocations(plan.grid)]
    if plan.search.scout and plan.breaking_point and plan.grid.worst_case and not plan.grid.attacks:
        warnings.append(
            "To save time, the model was refitted only at the budgets where a surrogate came near "
            "the breaking point, and at the largest. A defence may fail at one that was skipped: "
            "--set search.scout=false measures them all."
        )
    results = outcome.tables["results"]
    for name, defence in plan.defences.items():
        rows = results[(results["audience"] == "target") & (results["defence"] == name)]
        warnings += [
            f"The defence {name} {doubt}" for doubt in _of_defence(defence, rows, plan.grid)
        ]
    return warnings


def _of_allocations(grid: Grid) -> Iterator[str]:
    users = min(len(target.brief.audience) for target in grid.targets)
    for name, allocation in grid.allocations.items() if grid.attacks else ():
        if isinstance(allocation, Uplift) and allocation.cap * users < max(grid.budgets):
            yield (
                f"The allocation {name} gives a target user at most {allocation.cap} fakes, so it "
                f"can spend only {allocation.cap * users:,}. To spend more, raise allocation.cap."
            )


def _of_defence(defence: Defence, rows: pd.DataFrame, grid: Grid) -> Iterator[str]:
    """Each continues "The defence NAME"."""
    attacked = rows[rows["budget"] > 0]
    fillers = max(target.brief.fillers for target in grid.targets)
    held = f"held to {fillers} filler{'s' * (fillers != 1)}"
    padding = "real attacker would pad them: raise --fillers."
    stopped_all = len(attacked) and (attacked["fakes_removed"] == attacked["fakes_used"]).all()
    if defence.least_likes > fillers + 1:
        yield f"needs {defence.least_likes} likes of an account, and fakes were {held}. A {padding}"
    elif stopped_all and isinstance(defence, OwnDefence):
        yield f"removed every fake, but they were {held}. If it judges by length, a {padding}"
    for target in grid.targets:
        size = len(target.brief.audience)
        fewest = rows.loc[rows["item"] == target.id, "audience_served"].min()
        if fewest == 0:
            yield (
                f"removes all of item {target.id}'s target users in at least one trial. Their "
                "exposure is then unknown, and left blank."
            )
        elif fewest < _FEW_SERVED * size:
            yield (
                f"removes some of item {target.id}'s {size} target users. Exposure is measured on "
                f"those left, as few as {fewest}."
            )
    if defence.known_fakes and len(attacked):
        yield (
            f"was told {defence.known_fakes:.0%} of the fakes, which it needs to start from. The "
            "clean log has none to tell, so its price there is too low: under attack it removed "
            f"up to {attacked['genuine_removed'].max():,} of the genuine accounts."
        )
