"""A planned campaign, from which each seed draws its own fakes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shillscan.attacks import Attack, Brief, Fakes, make_fakes
from shillscan.attacks.protocol import Preparing
from shillscan.campaigns.allocation import Allocation
from shillscan.seeds import generator


@dataclass(frozen=True, eq=False)
class Campaign:
    brief: Brief
    attack: Attack
    allocation: Allocation
    curves: np.ndarray | None

    @classmethod
    def plan(
        cls, brief: Brief, attack: Attack, allocation: Allocation, seed: int, jobs: int
    ) -> Self:
        if brief.anchored != allocation.anchored:
            brief = replace(brief, anchored=allocation.anchored)
        if isinstance(attack, Preparing):
            attack = attack.prepare(brief, seed)
        return cls(brief, attack, allocation, allocation.estimate(brief, attack, seed, jobs))

    def launch(self, budget: int, seed: int) -> Fakes:
        anchors = self.allocation.anchors(
            self.brief, self.curves, budget, generator(seed, "anchors")
        )
        return make_fakes(self.attack, self.brief, anchors, generator(seed, "profiles"))
