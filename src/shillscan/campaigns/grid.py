"""Every combination of a run's targets, attacks, allocations and budgets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from shillscan.attacks import Attack
from shillscan.campaigns.allocation import Allocation
from shillscan.campaigns.campaign import Campaign, Planner
from shillscan.campaigns.scenario import Rules, Target
from shillscan.methods import describe_method

WORST_CASE = "worst-case"


@dataclass(frozen=True, eq=False)
class Cell:
    target: Target
    attack: str
    allocation: str
    budget: int
    campaign: Campaign


@dataclass(frozen=True, eq=False)
class Grid:
    targets: Sequence[Target]
    attacks: Mapping[str, Attack]
    allocations: Mapping[str, Allocation]
    budgets: Sequence[int]
    rules: Rules
    worst_case: bool
    """Whether the strongest campaign is to be searched for, besides those named."""

    @property
    def seeds(self) -> range:
        return range(self.rules.seed, self.rules.seed + self.rules.seeds)

    @property
    def warnings(self) -> list[str]:
        if self.worst_case and not self.attacks and list(self.allocations) != ["target"]:
            return [f"--allocation wasn't used: {WORST_CASE} chooses its own. Name an attack too."]
        return []

    def plan(self, planner: Planner) -> list[Cell]:
        """The cells, with uplift estimated once for all budgets."""
        cells = []
        for target, attack, allocation in product(self.targets, self.attacks, self.allocations):
            methods = self.attacks[attack], self.allocations[allocation]
            campaign = planner.plan(target.brief, *methods)
            cells += [Cell(target, attack, allocation, budget, campaign) for budget in self.budgets]
        return cells

    def describe(self) -> dict[str, Any]:
        return {
            **self.rules.model_dump(),
            "budgets": list(self.budgets),
            "worst_case": self.worst_case,
            "attacks": {name: describe_method(attack) for name, attack in self.attacks.items()},
            "allocations": {name: describe_method(a) for name, a in self.allocations.items()},
            "targets": [target.describe() for target in self.targets],
        }
