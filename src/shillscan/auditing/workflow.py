"""Settle each model, fit it clean, attack it, and find where it breaks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from shillscan.auditing.bench import COLUMNS, Bench, Row
from shillscan.auditing.holdout import Holdout
from shillscan.auditing.memory import fit_in_memory
from shillscan.auditing.siege import Siege
from shillscan.auditing.summary import price_defences, summarise
from shillscan.auditing.victims import harden_all, recognise, settle
from shillscan.campaigns.campaign import Planner
from shillscan.campaigns.grid import Cell, Grid
from shillscan.defences import Defence, NoDefence
from shillscan.defences.refit import Ground, Victim
from shillscan.errors import InputError
from shillscan.models import Recommender
from shillscan.runs.runner import Runner
from shillscan.runs.steps import Steps, together
from shillscan.search.breaking_point import default_ceiling
from shillscan.search.designs import openings
from shillscan.search.effort import SearchSettings
from shillscan.search.worst_case import WorstCase

TABLES = ("results", "summary", "breaking_point", "curve", "defences", "search", "uplift")
_USUAL_DOUBLINGS = 3


@dataclass(frozen=True, eq=False)
class Plan:
    models: Mapping[str, Recommender]
    defences: Mapping[str, Defence]
    grid: Grid
    search: SearchSettings
    learning: Mapping[str, Any]
    """Settings for the learned attackers that the search tries."""
    breaking_point: bool


@dataclass(frozen=True, eq=False)
class Outcome:
    tables: dict[str, pd.DataFrame]
    """Each of `TABLES`. Those that the plan didn't call for are empty."""
    models: dict[tuple[str, str], Recommender]
    """As settled, by the names of model and defence."""
    warnings: list[str]
    failures: list[str]


def run_audit(data: Holdout, plan: Plan, runner: Runner) -> Outcome:
    fit_in_memory(data.train, plan.models, plan.defences, runner)
    grid, ground = plan.grid, Ground(data.train, data.test.likes)
    planner = Planner(runner, grid.rules.seed)

    def run(label: str, pieces: Iterable[Steps[list[Row]]], expected: int) -> list[list[Row]]:
        return runner.run(label, together(pieces), ground, expected)

    benches = _set_up(data, plan, ground, planner, runner)
    clean = run(
        "Fitting the clean log", (b.clean() for b in benches), len(benches) * len(grid.seeds)
    )
    # The fits without a defence always run, to price the others.
    asked = {b: rows for b, rows in zip(benches, clean, strict=True) if b.defence in plan.defences}
    _refuse_if_empty(list(asked.values()), list(asked))
    cells = grid.plan(planner)
    sieges = [
        Siege(
            bench,
            target,
            [cell for cell in cells if cell.target is target],
            WorstCase(
                bench.victim, target.brief, planner, plan.search, plan.learning, grid.rules.seed
            )
            if grid.worst_case
            else None,
            plan.search,
        )
        for bench in asked
        for target in grid.targets
    ]
    attacked: list[list[Row]] = []
    points: list[list[Row]] = []
    if cells or grid.worst_case:
        first, further = (len(sieges) * fits for fits in _expected_fits(plan))
        label = "Searching for the worst case" if grid.worst_case else "Retraining with fakes"
        attacked = runner.run(label, _attack(sieges, asked), ground, first)
        _refuse_if_empty(attacked, list(asked))
        if plan.breaking_point:
            ceiling = plan.search.ceiling or default_ceiling(data.train.n_users)
            ladders = (siege.find_breaking_point(ceiling) for siege in sieges)
            points = run("Finding the breaking point", ladders, further)

    results = _table([*asked.values(), *attacked])[COLUMNS]
    tables = {
        "results": results,
        "summary": summarise(results),
        "breaking_point": _table(points).convert_dtypes(
            convert_string=False, convert_floating=False
        ),
        "curve": _table(siege.curve() for siege in sieges),
        "defences": price_defences(_table(bench.prices() for bench in benches)),
        "search": _table(siege.attempts() for siege in sieges),
        "uplift": _table(_uplift(cell, grid) for cell in cells),
    }
    return Outcome(
        tables,
        {(bench.model, bench.defence): bench.victim.model for bench in benches},
        sorted({warning for bench in benches for warning in bench.warnings}),
        [
            f"{bench.model} with defence {bench.defence}, {what}: {failure.cause}"
            for bench in benches
            for what, failure in bench.failures
        ],
    )


def _attack(
    sieges: Sequence[Siege], clean: Mapping[Bench, Sequence[Row]]
) -> Steps[list[list[Row]]]:
    """Searches share their winners, or the luckier search would make its defence look worse."""
    yield from together(siege.explore() for siege in sieges)
    found = defaultdict(list)
    for siege in sieges:
        if siege.search:
            found[siege.bench.model, siege.target].append(dict(siege.search.winners))
    measuring = (s.measure(clean[s.bench], found[s.bench.model, s.target]) for s in sieges)
    return (yield from together(measuring))


def _set_up(
    data: Holdout, plan: Plan, ground: Ground, planner: Planner, runner: Runner
) -> list[Bench]:
    defences, rules = {"none": NoDefence(), **plan.defences}, plan.grid.rules
    # A pair that can't work is refused before the settling.
    harden_all(plan.models, defences)
    settled = {name: settle(name, m, data, rules.seed, runner) for name, m in plan.models.items()}
    benches = []
    # Defences share the model's schedule, so that longer training can't pass for their merit.
    for (name, defence), model in harden_all(settled, defences).items():
        if type(model) is not type(settled[name]):
            model = settle(f"{name} with {defence}", model, data, rules.seed, runner)
        victim = Victim(model, defences[defence], rules.timing)
        benches.append(Bench(name, defence, victim, ground, plan.grid, planner))
        recognise(benches[-1].trial(plan.grid.targets, None, rules.seed), ground, runner)
    return benches


def _refuse_if_empty(rows: Sequence[Sequence[Row]], benches: Sequence[Bench]) -> None:
    if not any(rows):
        raise InputError(next(failure.cause for bench in benches for _, failure in bench.failures))


def _expected_fits(plan: Plan) -> tuple[int, int]:
    """For one model, defence and target: at the budgets asked for, and at further ones."""
    grid, search = plan.grid, plan.search
    named = len(grid.attacks) * len(grid.allocations)
    first, rung = named * len(grid.seeds), named * search.rung_seeds
    if grid.worst_case:
        first += len(openings(search.families, 36, 0, True)) + search.rounds * search.width
        first += search.finalists * search.choice_seeds + len(grid.seeds)
        rung += search.finalists + search.rung_width + search.rung_seeds
    return first * len(grid.budgets), rung * (_USUAL_DOUBLINGS + search.bisections)


def _table(groups: Iterable[Iterable[Row]]) -> pd.DataFrame:
    return pd.DataFrame(list(chain.from_iterable(groups)))


def _uplift(cell: Cell, grid: Grid) -> list[Row]:
    """Each target user's curve, and their fakes under UBA and `target` on the first seed."""
    campaign, seed = cell.campaign, grid.rules.seed
    if campaign.curves is None:
        return []
    brief = campaign.brief
    given = [
        np.bincount(np.searchsorted(brief.audience, anchors), minlength=len(brief.audience))
        for anchors in (
            campaign.anchors(cell.budget, seed),
            campaign.at_random().anchors(cell.budget, seed),
        )
    ]
    names = {"item": cell.target.id, "attack": cell.attack, "allocation": cell.allocation}
    return [
        names
        | {"budget": cell.budget, "user": user, "fakes": fakes, "value": value}
        | {"allocated": uba, "allocated_by_target": even}
        for user, curve, uba, even in zip(
            brief.view.user_ids[brief.audience], campaign.curves, *given, strict=True
        )
        for fakes, value in enumerate(curve)
    ]
