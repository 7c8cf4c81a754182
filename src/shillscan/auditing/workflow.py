"""Settle each model, plan the campaigns, run every trial."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from shillscan.auditing.holdout import Holdout
from shillscan.auditing.trials import Trial, run_trial
from shillscan.campaigns.grid import Grid
from shillscan.models import Recommender
from shillscan.runs.parallel import run_tasks
from shillscan.runs.progress import stage


@dataclass(frozen=True, eq=False)
class Outcome:
    results: pd.DataFrame
    models: dict[str, Recommender]
    """As settled."""


def run_audit(data: Holdout, models: Mapping[str, Recommender], grid: Grid, jobs: int) -> Outcome:
    settled = {}
    for name, model in models.items():
        with stage(f"Settling {name} on validation data"):
            settled[name] = model.settle(data.settle_train, data.valid, grid.rules.seed, jobs)
    cells = grid.plan(jobs)
    trials = [
        Trial(name, model, [cell.target] if cell else grid.targets, cell, seed)
        for name, model in settled.items()
        for cell in (None, *cells)
        for seed in grid.seeds
    ]
    rows = run_tasks(
        "Retraining",
        lambda trial, threads: run_trial(trial, data, grid.rules, threads),
        trials,
        jobs,
    )
    return Outcome(pd.DataFrame([row for trial_rows in rows for row in trial_rows]), settled)
