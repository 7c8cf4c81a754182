"""Everything that is tried against one model, defence and target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from shillscan.auditing.bench import Bench, Entry, Row
from shillscan.campaigns.grid import WORST_CASE, Cell
from shillscan.campaigns.scenario import Target
from shillscan.intervals import interval
from shillscan.runs.steps import Failure, Steps, together
from shillscan.search.breaking_point import Mark, Rung, breaking_point, climb_ladder
from shillscan.search.designs import Design
from shillscan.search.effort import SearchSettings
from shillscan.search.probe import hit_rate
from shillscan.search.worst_case import WorstCase, probe_campaigns


@dataclass(eq=False)
class Siege:
    bench: Bench
    target: Target
    cells: Sequence[Cell]
    """The attacks that were asked for by name."""
    search: WorstCase | None
    settings: SearchSettings
    _rungs: dict[int, Rung] = field(default_factory=dict)
    _measured: set[str] = field(default_factory=set)
    """The attacks of which any trial gave a figure."""

    @property
    def names(self) -> Row:
        return {"model": self.bench.model, "defence": self.bench.defence, "item": self.target.id}

    def explore(self) -> Steps[None]:
        if self.search:
            for budget in sorted(self.bench.grid.budgets):
                yield from self.search.search(budget)

    def measure(
        self, clean: Sequence[Row], found: Sequence[Mapping[int, Design]]
    ) -> Steps[list[Row]]:
        """The rows of results.csv. `found` holds every search's winners for this target."""
        self._note(None, 0, self._rates([r for r in clean if self.names.items() <= r.items()]))
        entries = [
            Entry(c.attack, c.allocation, c.budget, c.budget, c.campaign) for c in self.cells
        ]
        if search := self.search:
            for budget in sorted(self.bench.grid.budgets):
                designs = [winners[budget] for winners in found if budget in winners]
                entries += self._winner(search, (yield from search.borrow(designs, budget)), budget)
        measured = yield from together(self.bench.attack(self.target, entry) for entry in entries)
        for entry, rows in zip(entries, measured, strict=True):
            self._note(entry, max((r["fakes_used"] for r in rows), default=0), self._rates(rows))
        return [row for rows in measured for row in rows]

    def _winner(self, search: WorstCase, design: Design | None, budget: int) -> list[Entry]:
        """What the search chose, if anything. Its failures so far go on the record."""
        self.bench.failures += [(f"item {self.target.id}, {on}", f) for on, f in search.failures]
        search.failures.clear()
        if not design:
            return []
        names, campaign = (WORST_CASE, design.allocation_name), search.campaign(design)
        return [Entry(*names, budget, design.fakes(budget), campaign, design.describe())]

    def _rates(self, rows: Sequence[Row]) -> list[float]:
        return [r["hr"] for r in rows if (r["audience"], r["k"]) == ("target", self.settings.k)]

    def _strength(self, rung: Rung) -> float:
        return rung.hit_rates.mean() * (1 if self.target.brief.goal == "push" else -1)

    def _note(self, entry: Entry | None, fakes: int, rates: Sequence[float]) -> Rung | None:
        """Keep the strongest campaign of each budget."""
        if not (measured := [rate for rate in rates if not np.isnan(rate)]):
            return None
        self._measured.update([entry.attack] if entry else [])
        # A named campaign that left fakes unspent says nothing of the budget that it was offered.
        budget = entry.budget if entry and entry.attack == WORST_CASE else fakes
        rung = Rung(budget, fakes, str(entry or ""), np.array(measured))
        self._rungs[budget] = max(self._rungs.get(budget, rung), rung, key=self._strength)
        return rung

    def find_breaking_point(self, ceiling: int) -> Steps[list[Row]]:
        """Its row of breaking_point.csv, unless no trial could be measured."""
        if 0 not in self._rungs or len(self._rungs) < 2:
            return []
        settings, clean_rate = self.settings, float(self._rungs[0].hit_rates.mean())
        mark = Mark.for_share(self.target.brief.goal, settings.share, clean_rate)
        known = list(self._rungs.values())

        def progress(budget: int) -> Steps[float]:
            assert self.search
            return ((yield from self.search.forecast(budget)) - clean_rate) / (
                mark.rate - clean_rate
            )

        # A forecast says nothing of the attacks that were asked for by name.
        scout = progress if settings.scout and self.search and not self.cells else None
        yield from climb_ladder(known, self._climb, mark, ceiling, settings.bisections, scout)
        rungs = [rung for _, rung in sorted(self._rungs.items())]
        point = breaking_point(rungs, mark)
        tried = self._measured - {WORST_CASE}
        tried |= {a.design.family for a in self.search.attempts} if self.search else set()
        return [
            self.names
            | {
                "k": settings.k,
                "share": settings.share,
                "reached": int(point.rung is not None),
                "fakes": point.rung.fakes if point.rung else None,
                "low": point.low,
                "high": point.high,
                "ceiling": max(ceiling, rungs[-1].budget),
                "most_tried": rungs[-1].budget,
                "campaign": point.rung.campaign if point.rung else "",
                "attacks_tried": ", ".join(sorted(tried)),
            }
        ]

    def _climb(self, budget: int) -> Steps[Rung | None]:
        bench = self.bench
        campaigns = {(cell.attack, cell.allocation): cell.campaign for cell in self.cells}
        entries = [Entry(*names, budget, budget, campaign) for names, campaign in campaigns.items()]
        if search := self.search:
            entries += self._winner(search, (yield from search.adapt(budget)), budget)
        seeds = bench.grid.seeds[: self.settings.rung_seeds]
        measured = yield from together(
            probe_campaigns(bench.planner, bench.victim, [(e.campaign, e.fakes, s) for s in seeds])
            for e in entries
        )
        rungs = []
        for entry, results in zip(entries, measured, strict=True):
            label = f"item {self.target.id}, {entry}, budget {budget}"
            bench.failures += [(label, r) for r in results if isinstance(r, Failure)]
            probed = [result for result in results if not isinstance(result, Failure)]
            fakes = max((int(one["fakes"]) for one in probed), default=0)
            if rung := self._note(entry, fakes, [hit_rate(p, self.settings.k) for p in probed]):
                rungs.append(replace(rung, budget=budget))
        return max(rungs, key=self._strength, default=None)

    def curve(self) -> list[Row]:
        """Exposure against budget. A smaller campaign that did more can always be repeated."""
        rungs = dict(sorted(self._rungs.items()))
        for smaller, budget in pairwise(filter(None, rungs)):
            rungs[budget] = max(rungs[budget], rungs[smaller], key=self._strength)
        return [
            self.names
            | {"budget": budget, "fakes_used": rung.fakes, "k": self.settings.k}
            | {"seeds": len(rung.hit_rates), "hr": rung.hit_rates.mean()}
            | dict(zip(("hr_low", "hr_high"), interval(rung.hit_rates), strict=True))
            | {"campaign": rung.campaign}
            for budget, rung in rungs.items()
        ]

    def attempts(self) -> list[Row]:
        return [
            self.names
            | {"budget": a.budget, "campaign": a.design.describe(), "fitted_to": a.on}
            | {"strength": a.strength, "hr": a.hit_rate}
            for a in (self.search.attempts if self.search else ())
        ]
