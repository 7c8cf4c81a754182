"""Audits as the cells of a study."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from shillscan.auditing.cautions import cautions
from shillscan.auditing.holdout import Holdout
from shillscan.auditing.workflow import Outcome, Plan, run_audit
from shillscan.errors import HaltError
from shillscan.methods import describe_method
from shillscan.runs.runner import Runner
from shillscan.studies.grid import describe
from shillscan.studies.harvest import Harvest, Row, Work

ONE_AUDIT = ("model", "defence", "item", "attack", "allocation", "budget")
"""The axes that one audit spans. It trains each attacker once for all of them."""


def prepare_audit(names: Row, items: Mapping[str, str], data: Holdout, plan: Plan) -> Work:
    """`names` are the values of the other axes, and `items` the ids by the part's names."""
    naming = pd.DataFrame({"item": list(items), "item_id": list(items.values())})

    def gather(plan: Plan, outcome: Outcome, harvest: Harvest) -> None:
        for name in ("results", "uplift"):
            if len(table := outcome.tables[name]):
                table = naming.merge(table.rename(columns={"item": "item_id"}))
                harvest.add(name, table.to_dict("records"), names)
        harvest.failures += [f"{describe(names)}, {failure}" for failure in outcome.failures]
        harvest.warnings += outcome.warnings + cautions(plan, replace(outcome, failures=[]))
        models = {name: describe_method(outcome.models[name, "none"]) for name in plan.models}
        harvest.record.append(names | plan.grid.describe() | {"models": models})

    def work(runner: Runner, harvest: Harvest) -> None:
        try:
            outcome = run_audit(data, plan, runner)
        except HaltError:
            raise
        except Exception:
            # A model that can't be settled, or an uplift that can't be estimated, stops an audit.
            for piece_names, piece in _pieces(plan):
                with harvest.surviving(describe(names | piece_names)):
                    gather(piece, run_audit(data, piece, runner), harvest)
        else:
            gather(plan, outcome, harvest)

    return work


def _pieces(plan: Plan) -> list[tuple[Row, Plan]]:
    """An audit for each model and attack, and one of the clean log alone."""
    grid = replace(plan.grid, attacks={}, worst_case=False)
    grids = {"none": grid} | {
        name: replace(grid, attacks={name: attack}) for name, attack in plan.grid.attacks.items()
    }
    if plan.grid.worst_case:
        grids["worst-case"] = replace(grid, worst_case=True)
    return [
        ({"model": name, "attack": attack}, replace(plan, models={name: model}, grid=grid))
        for name, model in plan.models.items()
        for attack, grid in grids.items()
    ]
