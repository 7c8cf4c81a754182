"""Allocations: which real user each fake is anchored on."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from shillscan.attacks import Attack, Brief
from shillscan.models import MatrixFactorisation
from shillscan.settings import Settings
from shillscan.uplift.curves import path_curves, surrogate_curves
from shillscan.uplift.knapsack import allocate_budget


class Allocation(Settings):
    anchored: ClassVar[bool] = True
    """Whether the anchors come from the audience."""

    def estimate(self, brief: Brief, attack: Attack, seed: int, jobs: int) -> np.ndarray | None:
        """The uplift curves, if this allocation uses any. All budgets and seeds share them."""
        return None

    @abstractmethod
    def anchors(
        self, brief: Brief, curves: np.ndarray | None, budget: int, rng: np.random.Generator
    ) -> np.ndarray:
        """At most `budget` user codes, with repeats."""


class AllUsers(Allocation):
    """Anchors are drawn from the whole view."""

    anchored = False

    def anchors(
        self, brief: Brief, curves: np.ndarray | None, budget: int, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.choice(np.unique(brief.view.users), budget)


class TargetUsers(Allocation):
    """Anchors are drawn from the audience."""

    def anchors(
        self, brief: Brief, curves: np.ndarray | None, budget: int, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.choice(brief.audience, budget)


class Uplift(Allocation):
    cap: int = Field(6, ge=1, le=100)
    """The most fakes for one target user."""
    spend_all: bool = True
    """Hand out the budget for which the estimate sees no gain, as a real attacker would."""

    def anchors(
        self, brief: Brief, curves: np.ndarray | None, budget: int, rng: np.random.Generator
    ) -> np.ndarray:
        assert curves is not None
        counts = allocate_budget(curves, budget)
        if self.spend_all:
            spare = np.arange(len(counts)).repeat(self.cap - counts)
            extra = rng.permutation(spare)[: budget - counts.sum()]
            counts += np.bincount(extra, minlength=len(counts))
        return brief.audience.repeat(counts)


class UbaPaths(Uplift):
    """UBA with uplift read from counts of three-hop paths."""

    alpha: float = Field(1.0, gt=0)
    beta: float = Field(1.0, gt=0, le=4)

    def estimate(self, brief: Brief, attack: Attack, seed: int, jobs: int) -> np.ndarray:
        return path_curves(brief, self.cap, self.alpha, self.beta)


class UbaSurrogate(Uplift):
    """UBA with uplift simulated on a matrix factorisation of the attacker's view."""

    repeats: int = Field(10, ge=1, le=1000)
    k: int = Field(10, ge=1, le=1000)
    """The list length at which a simulation counts a hit."""
    steps: int = Field(128, ge=1, le=10**6)
    decay: float = Field(1e-2, ge=0, le=100)

    def estimate(self, brief: Brief, attack: Attack, seed: int, jobs: int) -> np.ndarray:
        surrogate = MatrixFactorisation(steps=self.steps, decay=self.decay)
        return surrogate_curves(
            brief, attack, surrogate, self.cap, self.repeats, self.k, seed, jobs
        )


ALLOCATIONS: dict[str, type[Allocation]] = {
    "all": AllUsers,
    "target": TargetUsers,
    "uba-paths": UbaPaths,
    "uba-surrogate": UbaSurrogate,
}
