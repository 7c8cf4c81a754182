"""What each stage of one campaign costs. Stages run alone on this machine, to be timed."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TypeVar

import numpy as np

from shillscan.attacks import Attack, Brief
from shillscan.attacks.poison import append_fakes
from shillscan.attacks.protocol import Preparing
from shillscan.auditing.holdout import Holdout
from shillscan.auditing.victims import settle
from shillscan.auditing.workflow import Plan
from shillscan.campaigns.allocation import Allocation
from shillscan.campaigns.campaign import Campaign
from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.models import Recommender
from shillscan.runs.progress import stage
from shillscan.runs.runner import Runner
from shillscan.runs.store import Values
from shillscan.seeds import derive_seed
from shillscan.studies.grid import describe
from shillscan.studies.harvest import Harvest, Row, Work

T = TypeVar("T")
STAGES = ("attacker", "estimation", "generation", "victim")


def _measure(
    log: Log,
    model: Recommender,
    brief: Brief,
    attack: Attack,
    allocation: Allocation,
    budget: int,
    seed: int,
    jobs: int,
) -> Values:
    spent = []

    def timed(step: Callable[[], T]) -> T:
        started = np.array([time.perf_counter(), time.process_time()])
        result = step()
        spent.append(np.array([time.perf_counter(), time.process_time()]) - started)
        return result

    brief = replace(brief, anchored=allocation.anchored)
    ready = timed(lambda: attack.prepare(brief, seed) if isinstance(attack, Preparing) else attack)
    curves = timed(lambda: allocation.estimate(brief, ready, seed, jobs))
    fakes = timed(lambda: Campaign(brief, ready, allocation, curves).launch(budget, seed))
    timed(lambda: model.fit(append_fakes(log, fakes), derive_seed(seed, "model"), jobs))
    return {"spent": np.array(spent)}


def prepare_costs(
    label: str, names: Row, items: Mapping[str, str], data: Holdout, plan: Plan
) -> Work:
    grid = plan.grid
    if grid.worst_case or not grid.attacks:
        raise InputError("Costs are those of a named attack, not of none or worst-case.")
    briefs = {target.id: target.brief for target in grid.targets}
    axes = ("model", "item", "attack", "allocation", "budget", "seed")
    cells = [
        dict(zip(axes, values, strict=True))
        for values in product(
            plan.models, items, grid.attacks, grid.allocations, grid.budgets, grid.seeds
        )
    ]

    def measure(cell: Row, runner: Runner) -> list[Row]:
        model = settle(cell["model"], plan.models[cell["model"]], data, grid.rules.seed, runner)
        methods = grid.attacks[cell["attack"]], grid.allocations[cell["allocation"]]
        brief = briefs[items[cell["item"]]]
        given = (data.train, model, brief, *methods, cell["budget"], cell["seed"], runner.jobs)
        spent = runner.remember(("costs", given), partial(_measure, *given))["spent"]
        drawn = {"item_id": items[cell["item"]], "fillers": brief.fillers, "jobs": runner.jobs}
        return [
            {"stage": name, "seconds": seconds, "cpu_seconds": cpu} | drawn
            for name, (seconds, cpu) in zip(STAGES, spent.tolist(), strict=True)
        ]

    def work(runner: Runner, harvest: Harvest) -> None:
        with stage(label, len(cells)) as advance:
            for cell in cells:
                with harvest.surviving(describe(names | cell)):
                    harvest.add("results", measure(cell, runner), names | cell)
                advance()

    return work
