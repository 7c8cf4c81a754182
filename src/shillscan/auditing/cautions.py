"""What would make an audit's figures more comforting than they should be."""

from shillscan.auditing.workflow import Outcome, Plan
from shillscan.campaigns.allocation import Uplift
from shillscan.defences.choose import OwnDefence

_FEW_SERVED = 0.95
"""A defence tends to remove the lightest users, who are also the most exposed."""


def cautions(plan: Plan, outcome: Outcome) -> list[str]:
    warnings = plan.grid.warnings
    if count := len(outcome.failures):
        warnings.append(
            f"{count:,} trial{'s' * (count != 1)} failed, so exposure may be understated. "
            f"The first: {outcome.failures[0]}"
        )
    longest = max(target.brief.fillers for target in plan.grid.targets) + 1
    warnings += [
        f"The defence {name} needs {defence.least_likes} likes of an account, and fakes were held "
        f"to {longest - 1} fillers. A real attacker would pad them: raise --fillers."
        for name, defence in plan.defences.items()
        if defence.least_likes > longest
    ]
    results = outcome.tables["results"]
    targeted = results[results["audience"] == "target"]
    served = targeted.groupby(["defence", "item"], as_index=False)["audience_served"].min()
    sizes = {target.id: len(target.brief.audience) for target in plan.grid.targets}
    warnings += [
        f"The defence {defence} removes some of item {item}'s {sizes[item]} target users. Exposure "
        f"is measured on those left, as few as {fewest}."
        if fewest
        else f"The defence {defence} removes all of item {item}'s target users in some trials or "
        "in all. Their exposure is unknown, and left blank."
        for defence, item, fewest in served.to_numpy()
        if fewest < _FEW_SERVED * sizes[item]
    ]
    attacked = targeted[targeted["budget"] > 0]
    escaped = (
        (attacked["fakes_removed"] < attacked["fakes_used"]).groupby(attacked["defence"]).any()
    )
    warnings += [
        f"The defence {name} removed every fake, but they were held to {longest - 1} fillers. If "
        "it judges by length, a real attacker would pad them: raise --fillers."
        for name, defence in plan.defences.items()
        if isinstance(defence, OwnDefence) and not defence.least_likes and not escaped.get(name, 1)
    ]
    warnings += [
        f"The allocation {name} gives a target user at most {allocation.cap} fakes, so it can "
        f"spend only {most:,}. To spend more, raise allocation.cap."
        for name, allocation in plan.grid.allocations.items()
        if isinstance(allocation, Uplift)
        and plan.grid.attacks
        and (most := allocation.cap * min(sizes.values())) < max(plan.grid.budgets)
    ]
    warnings += [
        f"The defence {name} was told {defence.known_fakes:.0%} of the fakes, which it needs to "
        "start from. On the clean log it was told of none, and removed nobody."
        for name, defence in plan.defences.items()
        if defence.known_fakes
    ]
    return warnings
