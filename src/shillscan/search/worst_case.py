"""A bounded search for the strongest campaign against one model, defence and target.

Designs are made from the attacker's view and climbed on a surrogate fitted to it. The best few
meet the real model on seeds of their own, so the reported seeds play no part in the choice.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from shillscan.attacks import Brief
from shillscan.campaigns.campaign import Campaign, Planner
from shillscan.defences.protocol import screens
from shillscan.defences.refit import Victim
from shillscan.runs.steps import Failure, Result, Steps, ask
from shillscan.search.designs import Design, openings, published, variations
from shillscan.search.effort import SearchSettings
from shillscan.search.probe import Probe, Viewed, hit_rate, strength
from shillscan.seeds import derive_seed


@dataclass(frozen=True, eq=False)
class Attempt:
    design: Design
    budget: int
    on: str
    """``surrogate`` or ``model``."""
    strength: float
    hit_rate: float
    ranks: np.ndarray


def probe_campaigns(
    planner: Planner,
    victim: Victim,
    orders: Sequence[tuple[Campaign, int, int]],
    viewed: Viewed | None = None,
) -> Steps[list[Result]]:
    """The audience's ranks under each (campaign, budget, seed)."""
    probes = [
        fakes
        if isinstance(fakes, Failure)
        else Probe(victim, fakes, seed, campaign.brief.target, campaign.brief.audience, viewed)
        for (campaign, _, seed), fakes in zip(orders, planner.launch(orders), strict=True)
    ]
    return (yield from ask(probes))


@dataclass(eq=False)
class WorstCase:
    victim: Victim
    brief: Brief
    planner: Planner
    settings: SearchSettings
    learning: Mapping[str, Any]
    seed: int
    attempts: list[Attempt] = field(default_factory=list)
    failures: list[tuple[str, Failure]] = field(default_factory=list)
    winners: dict[int, Design] = field(default_factory=dict)

    @property
    def _screened(self) -> bool:
        return screens(self.victim.defence)

    @cached_property
    def _viewed(self) -> Viewed:
        hasty = self.settings.scout or not self._screened
        return Viewed.of(self.brief, self.settings.surrogate_rows, hasty, self.seed)

    def campaign(self, design: Design) -> Campaign:
        return design.plan(self.planner, self.brief, self.learning)

    def search(self, budget: int) -> Steps[Design | None]:
        """The winner at this budget, or None if every attempt failed."""
        settings, most = self.settings, self.brief.fillers
        designs = self._openings(settings.families)
        # An attacker can always repeat a smaller campaign.
        proven = [
            replace(design, spend=design.fakes(smaller) / budget)
            for smaller, design in self.winners.items()
            if smaller < budget
        ][-1:]
        yield from self._climb(
            [*designs, *self._carried(budget)], budget, settings.width, settings.rounds
        )
        finalists = [*self._distinct(budget, settings.finalists), *proven]
        if settings.families == "all":
            # A surrogate can misjudge an attack, so each also gets its chance at the real model.
            yield from self._try(published(most), budget, "model", 1)
            finalists += [attempt.design for attempt in self._ranked(budget, "model")[:2]]
        return (yield from self._choose(finalists, budget, settings.choice_seeds))

    def borrow(self, designs: Iterable[Design], budget: int) -> Steps[Design | None]:
        """The winner, now that those against other defences have had their chance."""
        if (own := self.winners.get(budget)) is None:
            return None
        tried = {attempt.design: attempt for attempt in self._ranked(budget, "surrogate")}
        fresh = yield from self._try((d for d in designs if d not in tried), budget, "surrogate", 1)
        best = max((attempt.strength for attempt in tried.values()), default=-np.inf)
        rivals = [attempt.design for attempt in fresh if attempt.strength > best]
        return (yield from self._choose([own, *rivals], budget, self.settings.choice_seeds))

    def adapt(self, budget: int) -> Steps[Design | None]:
        """A short search, which starts from what won at the nearest budget."""
        if budget in self.winners:
            return self.winners[budget]
        designs, width = self._carried(budget), self.settings.rung_width
        if self._screened:
            # What a defence lets through changes with the size of a campaign.
            designs += [d for d in self._openings("few") if d.spend == 1][:width]
        elif not any(attempt.hit_rate for attempt in self.attempts):
            # Where nothing has worked yet, the winner may just have been the first of a tie.
            designs += self._openings("few")
        yield from self._climb(designs, budget, width, 1)
        finalists = self._distinct(budget, max(1, self.settings.finalists // 2))
        return (yield from self._choose(finalists, budget, 1))

    def forecast(self, budget: int) -> Steps[float]:
        """The surrogate's hit rate under its best design for this budget. NaN without one."""
        yield from self.adapt(budget)
        return next((attempt.hit_rate for attempt in self._ranked(budget, "surrogate")), np.nan)

    def _openings(self, families: str) -> list[Design]:
        least = self.victim.defence.least_likes - 1
        return openings(families, self.brief.fillers, least, self._screened)

    def _carried(self, budget: int) -> list[Design]:
        if not self.winners:
            return []
        nearest = min(self.winners, key=lambda known: abs(np.log(known / budget)))
        designs = [self.winners[nearest], *self._distinct(nearest, self.settings.finalists)]
        return [replace(design, spend=1) for design in designs]

    def _climb(self, designs: list[Design], budget: int, width: int, rounds: int) -> Steps[None]:
        yield from self._try(designs, budget, "surrogate", 1)
        for _ in range(rounds):
            ranked = self._ranked(budget, "surrogate")
            tried = {attempt.design for attempt in ranked}
            limits = self.settings.k, self.brief.fillers, self._screened
            nearby = chain.from_iterable(variations(a.design, a.ranks, *limits) for a in ranked[:3])
            fresh = (design for design in dict.fromkeys(nearby) if design not in tried)
            yield from self._try(islice(fresh, width), budget, "surrogate", 1)

    def _choose(self, finalists: list[Design], budget: int, seeds: int) -> Steps[Design | None]:
        if len(set(finalists)) > 1:
            attempts = yield from self._try(finalists, budget, "model", seeds)
            finalists = [a.design for a in sorted(attempts, key=lambda a: -a.strength)]
        if finalists:
            self.winners[budget] = finalists[0]
        return self.winners.get(budget)

    def _ranked(self, budget: int, on: str) -> list[Attempt]:
        attempts = [a for a in self.attempts if (a.budget, a.on) == (budget, on)]
        return sorted(attempts, key=lambda attempt: -attempt.strength)

    def _distinct(self, budget: int, count: int) -> list[Design]:
        """The surrogate's best designs, without near twins: it may be wrong about their kind."""
        best: dict[tuple[Any, ...], Design] = {}
        for attempt in self._ranked(budget, "surrogate"):
            design = attempt.design
            best.setdefault((design.family, design.fillers, design.spend, design.cover), design)
        return list(best.values())[:count]

    def _try(
        self, designs: Iterable[Design], budget: int, on: str, seeds: int
    ) -> Steps[list[Attempt]]:
        designs = list(dict.fromkeys(designs))
        orders = [
            (self.campaign(design), design.fakes(budget), derive_seed(self.seed, on, number))
            for design in designs
            for number in range(seeds)
        ]
        viewed = self._viewed if on == "surrogate" else None
        results = iter((yield from probe_campaigns(self.planner, self.victim, orders, viewed)))
        attempts, k = [], self.settings.k
        for design in designs:
            outcomes = list(islice(results, seeds))
            label = f"{design.describe()}, on the {on}"
            self.failures += [(label, o) for o in outcomes if isinstance(o, Failure)]
            if probed := [outcome for outcome in outcomes if not isinstance(outcome, Failure)]:
                figures = [(strength(p, k, self.brief.goal), hit_rate(p, k)) for p in probed]
                mean_strength, mean_rate = np.mean(figures, axis=0)
                attempts.append(
                    Attempt(design, budget, on, mean_strength, mean_rate, probed[0]["ranks"])
                )
        self.attempts += attempts
        return attempts
