"""Simulate campaigns against a model, and measure its exposure."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from shillscan.api.audit_data import read_audit_data
from shillscan.api.campaigns import SECTIONS, build_grid, several
from shillscan.api.running import open_runner
from shillscan.attacks import Goal
from shillscan.auditing.cautions import cautions
from shillscan.auditing.holdout import DataSettings
from shillscan.auditing.workflow import TABLES, Plan, run_audit
from shillscan.campaigns.grid import WORST_CASE
from shillscan.campaigns.scenario import Rules, check_budgets
from shillscan.campaigns.timing import Timing
from shillscan.defences.choose import choose_defences
from shillscan.errors import InputError
from shillscan.extras import require_torch
from shillscan.methods import describe_method
from shillscan.models import choose_models
from shillscan.report.audit import audit_figures, audit_page
from shillscan.report.audit_command import how_to_repeat
from shillscan.report.audit_facts import Facts, popularity
from shillscan.report.charts import Figures
from shillscan.report.page import Reportable
from shillscan.report.verdict import verdict
from shillscan.runs.folder import RunFolder, table_files
from shillscan.runs.parallel import count_jobs
from shillscan.search.designs import LEARNED
from shillscan.search.effort import SEEDS, Effort, SearchSettings, is_sparing
from shillscan.settings import look_up, split_sections

REPORT = "report.html"
_SECTIONS = ("model", *SECTIONS, "defence", "detector", "search", "data")
_ON_GPU = ("lightgcn", "mf", "ncf")


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Reportable):
    """The tables are those of the run folder. One that the run didn't call for is empty."""

    results: pd.DataFrame
    """A row for each trial, audience and K."""
    summary: pd.DataFrame
    """Means over the seeds, with intervals and paired tests."""
    breaking_point: pd.DataFrame
    curve: pd.DataFrame
    """The strongest campaign's exposure at each budget tried."""
    defences: pd.DataFrame
    """What each costs on the clean log."""
    search: pd.DataFrame
    """Every campaign that the worst-case search tried."""
    uplift: pd.DataFrame
    findings: list[str]
    warnings: list[str]
    failures: list[str]
    """The trials that raised an error, and are missing from the tables."""
    record: dict[str, Any]
    """The settings as settled, fingerprints of the data, and how to repeat the run."""
    reading: list[str]
    """How the log was read."""
    report: Path | None

    @property
    def facts(self) -> Facts:
        return Facts({name: getattr(self, name) for name in TABLES}, self.record)

    @property
    def figures(self) -> Figures:
        """Those of budget-N, attacks-N, defences-N and uplift-N for which there are data."""
        return audit_figures(self.facts)

    def to_html(self) -> str:
        return audit_page(self.facts, self.reading)

    def __repr__(self) -> str:
        return "\n".join(self.findings)


def audit(
    source: Any,
    *,
    model: Any = "lightgcn",
    attack: Any = None,
    allocation: str | Sequence[str] | None = None,
    defence: Any = None,
    item: Any = None,
    budget: int | Sequence[int] = 100,
    effort: Effort = "default",
    breaking_point: bool | None = None,
    audience: Any = None,
    items: Any = None,
    users: Any = None,
    where: Mapping[str, Any] | None = None,
    goal: Goal = "push",
    timing: Timing = "borrowed",
    fillers: int | None = None,
    view: float = 0.2,
    seeds: int | None = None,
    test: Any = None,
    valid: Any = None,
    split: Literal["random", "time"] = "random",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    cluster: str | None = None,
    out: str | os.PathLike[str] | None = None,
    **read_options: Any,
) -> Audit:
    """Retrain with and without simulated fakes, and compare an item's exposure.

    The arguments are the options of ``shillscan audit``. `model`, `attack`, `allocation`,
    `defence`, `item` and `budget` take one value or a list, and form a grid. Any file may be a
    table instead, and `audience` a list of ids. Files are written only if `out` is given.
    """
    repeat = how_to_repeat(dict(locals()), audit.__kwdefaults__ or {})
    jobs = count_jobs(jobs)
    rules = Rules.parse(
        {"goal": goal, "timing": timing, "fillers": fillers, "view": view}
        | {"seeds": SEEDS if seeds is None else seeds, "seed": seed}
    )
    sections = split_sections(settings, _SECTIONS)
    data_settings = DataSettings.parse(sections["data"], "data.")
    search = SearchSettings.at(effort, sections["search"])
    attacks = several(attack) or ["copy" if several(allocation) else WORST_CASE]
    model_choices = several(model) or ["lightgcn"]
    learning = WORST_CASE in attacks and search.families == "all"
    if learning:
        require_torch("cpu", "--effort thorough")
    _place_on(device, sections, model_choices, attacks, learning)
    models = choose_models(model_choices, sections["model"])
    unasked = ["none"] if several(attack) or several(allocation) else ["none", "recommended"]
    defences = choose_defences(
        several(defence) or unasked, sections["defence"], sections["detector"]
    )
    folder = None
    if out is not None:
        files = [REPORT, *table_files(*TABLES)]
        folder = RunFolder(out, "audit", files, [source, test, valid, audience, items, users])

    # A cluster or folder that can't be used is refused before a large log is read.
    with open_runner(folder, jobs, cluster) as running:
        sources = {"log": source, "test": test, "valid": valid}
        data = read_audit_data(sources, items, split, data_settings, seed, read_options)
        search = SearchSettings.at(effort, sections["search"], len(data.holdout.train))
        if seeds is None and is_sparing(effort, len(data.holdout.train)):
            rules = rules.model_copy(update={"seeds": 1})
        grid = build_grid(
            data.holdout.train,
            data.catalogue,
            rules,
            sections,
            attack=attacks,
            allocation=several(allocation) or ["target"],
            budget=budget,
            item=item,
            popularities=("unpopular", "popular"),
            audience=audience,
            users=users,
            where=where,
        )
        if search.ceiling:
            check_budgets([search.ceiling], data.holdout.train, "search.ceiling")
        ladder = grid.worst_case if breaking_point is None else breaking_point
        plan = Plan(models, defences, grid, search, {"device": device}, ladder)

        outcome = run_audit(data.holdout, plan, running)
        tables, warnings = (
            outcome.tables,
            data.warnings + outcome.warnings + cautions(plan, outcome),
        )
        record = {
            "settings": {
                **grid.describe(),
                "models": {name: describe_method(outcome.models[name, "none"]) for name in models},
                "defences": {name: describe_method(one) for name, one in defences.items()},
                "defended_models": {
                    f"{name} with {defence}": describe_method(hardened)
                    for (name, defence), hardened in outcome.models.items()
                    if hardened != outcome.models[name, "none"]
                },
                "effort": effort,
                "search": search.model_dump(),
                "breaking_point": ladder,
                "device": device,
                "split": split,
                **data_settings.model_dump(),
            },
            "data": data.record | {"popularity": popularity(data.holdout.train, grid.targets)},
            "repeat": repeat,
            "warnings": warnings,
            "failures": outcome.failures,
        }
        facts = Facts(tables, record)
        if folder:
            folder.save(
                record,
                tables={name: table for name, table in tables.items() if len(table)},
                pages={REPORT: audit_page(facts, data.reading)},
            )
    return Audit(
        **tables,
        findings=verdict(facts),
        warnings=warnings,
        failures=outcome.failures,
        record=record,
        reading=data.reading,
        report=folder.path / REPORT if folder else None,
    )


def _place_on(
    device: str,
    sections: dict[str, dict[str, Any]],
    models: Sequence[Any],
    attacks: Sequence[Any],
    learning: bool,
) -> None:
    """Hand the device to each kind of method that can use it."""
    if not look_up("device", device, {"cpu": False, "cuda": True}):
        return
    require_torch(device, "--device cuda")
    users = {
        "model": any(choice in _ON_GPU for choice in models),
        "attack": any(choice in LEARNED for choice in attacks),
    }
    if not learning and not any(users.values()):
        raise InputError(
            f"Nothing in this audit runs on a GPU: --device cuda serves {', '.join(_ON_GPU)} and "
            "the learned attackers."
        )
    for section in (section for section, used in users.items() if used):
        sections[section].setdefault("device", device)
