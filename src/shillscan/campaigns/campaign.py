"""Planned campaigns, from which each seed draws its own fakes."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from shillscan.attacks import Attack, Brief, Fakes, Profile, make_fakes
from shillscan.attacks.protocol import Preparing
from shillscan.campaigns.allocation import Allocation, TargetUsers
from shillscan.errors import HaltError
from shillscan.runs.parallel import run_tasks
from shillscan.runs.runner import Runner
from shillscan.runs.steps import Failure
from shillscan.runs.store import Values
from shillscan.seeds import generator


@dataclass(frozen=True, eq=False)
class Campaign:
    brief: Brief
    attack: Attack
    allocation: Allocation
    curves: np.ndarray | None

    def anchors(self, budget: int, seed: int) -> np.ndarray:
        return self.allocation.anchors(self.brief, self.curves, budget, generator(seed, "anchors"))

    def at_random(self) -> "Campaign":
        """The same attack, with anchors drawn from the audience."""
        return replace(self, allocation=TargetUsers(), curves=None)

    def launch(self, budget: int, seed: int) -> Fakes:
        rng = generator(seed, "profiles")
        return make_fakes(self.attack, self.brief, self.anchors(budget, seed), rng)


@dataclass(eq=False)
class _Deferred:
    """Prepares on first use, which a resumed run may never reach."""

    attack: Preparing
    seed: int
    _prepared: Attack | None = field(default=None, compare=False)
    _turn: threading.Lock = field(default_factory=threading.Lock, compare=False)

    def propose(
        self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator
    ) -> Sequence[Profile]:
        with self._turn:
            self._prepared = self._prepared or self.attack.prepare(brief, self.seed)
        return self._prepared.propose(brief, anchors, rng)


class Planner:
    """Trains each attacker and estimates each uplift once, for all budgets, seeds and models."""

    def __init__(self, runner: Runner, seed: int) -> None:
        self._runner, self._seed = runner, seed
        self._deferred: dict[str, _Deferred] = {}

    def plan(self, brief: Brief, attack: Attack, allocation: Allocation) -> Campaign:
        if brief.anchored != allocation.anchored:
            brief = replace(brief, anchored=allocation.anchored)
        if isinstance(attack, Preparing):
            key = self._runner.keys.of(brief, attack)
            attack = self._deferred.setdefault(key, _Deferred(attack, self._seed))

        def estimate() -> Values:
            curves = allocation.estimate(brief, attack, self._seed, self._runner.jobs)
            return {} if curves is None else {"curves": curves}

        found = self._runner.remember(("uplift", brief, attack, allocation, self._seed), estimate)
        return Campaign(brief, attack, allocation, found.get("curves"))

    def launch(self, orders: Sequence[tuple[Campaign, int, int]]) -> list[Fakes | Failure]:
        """The fakes for each (campaign, budget, seed)."""

        def launch(order: tuple[Campaign, int, int], _: int) -> Fakes | Failure:
            campaign, budget, seed = order
            try:
                if not isinstance(campaign.attack, _Deferred):
                    return campaign.launch(budget, seed)
                kept = self._runner.remember(order, lambda: vars(campaign.launch(budget, seed)))
                return Fakes(**{**kept, "count": int(kept["count"])})
            except HaltError:
                raise
            except Exception as error:
                return Failure.of(error)

        return run_tasks(None, launch, orders, self._runner.jobs)
