"""Make a labelled test log for other detectors."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from shillscan.api.campaigns import SECTIONS, build_grid, describe_source, read_catalogue
from shillscan.attacks import Goal
from shillscan.attacks.poison import append_fakes
from shillscan.campaigns.campaign import Planner
from shillscan.campaigns.disguise import Disguised, disguise
from shillscan.campaigns.grid import WORST_CASE, Cell, Grid
from shillscan.campaigns.scenario import Rules
from shillscan.campaigns.timing import Timing, fake_times
from shillscan.defences import NoDefence
from shillscan.defences.refit import Ground, Victim
from shillscan.errors import InputError
from shillscan.log import Log, align, log_table, read_log
from shillscan.models import LightGCN
from shillscan.runs.folder import RunFolder
from shillscan.runs.parallel import count_jobs
from shillscan.runs.progress import stage
from shillscan.runs.runner import Runner
from shillscan.search.effort import SearchSettings
from shillscan.search.worst_case import WorstCase
from shillscan.seeds import derive_seed, generator
from shillscan.settings import split_sections


@dataclass(frozen=True, eq=False)
class Injection:
    tables: dict[str, pd.DataFrame]
    """Every table by file name. Those of further seeds are ``log-2``, ``labels-2`` and so on."""
    findings: list[str]
    warnings: list[str]
    record: dict[str, Any]
    folder: Path | None

    @property
    def log(self) -> pd.DataFrame:
        """Real and fake rows, shuffled."""
        return self.tables["log"]

    @property
    def labels(self) -> pd.DataFrame:
        """``user, label`` for every account, 1 for a fake."""
        return self.tables["labels"]

    @property
    def renamed(self) -> pd.DataFrame | None:
        """``user, original`` for the real accounts whose id had to change, if any did."""
        return self.tables.get("renamed")

    def __str__(self) -> str:
        return "\n".join(self.findings)


def inject(
    source: Any,
    *,
    attack: Any = "copy",
    allocation: str | Sequence[str] = "target",
    item: Any = None,
    budget: int | Sequence[int] = 100,
    audience: Any = None,
    items: Any = None,
    users: Any = None,
    where: Mapping[str, Any] | None = None,
    goal: Goal = "push",
    timing: Timing = "borrowed",
    fillers: int | None = None,
    view: float = 0.2,
    seeds: int = 1,
    keep_ids: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    **read_options: Any,
) -> Injection:
    """Add simulated fake accounts to a log, so that neither ids nor row order gives them away.

    The arguments are the options of ``shillscan inject``. Each combination of `attack`,
    `allocation`, `item` and `budget` adds one campaign. Files are written only if `out` is given.
    """
    jobs = count_jobs(jobs)
    rules = Rules.parse(
        {"goal": goal, "timing": timing, "fillers": fillers, "view": view}
        | {"seeds": seeds, "seed": seed}
    )
    sections = split_sections(settings, (*SECTIONS, "model", "search"))
    folder = None
    if out is not None:
        inputs = [source, audience, items, users]
        folder = RunFolder(out, "inject", ["log.csv", "labels.csv"], inputs)
    with stage("Reading the log"):
        original = read_log(source, **read_options)
        catalogue = read_catalogue(items)
        [log] = align([original], catalogue.ids)
    grid = build_grid(
        log,
        catalogue,
        rules,
        sections,
        attack=attack,
        allocation=allocation,
        budget=budget,
        item=item,
        popularities=("unpopular",),
        audience=audience,
        users=users,
        where=where,
    )
    if unused := [name for name in ("model", "search") if sections[name] and not grid.worst_case]:
        raise InputError(f"{unused[0]}.* settings apply to inject only with --attack worst-case.")
    runner = Runner(jobs)
    planner = Planner(runner, seed)
    with closing(runner.store):
        cells = grid.plan(planner)
        if grid.worst_case:
            cells += _worst_cases(log, grid, sections, planner, runner)

    tables: dict[str, pd.DataFrame] = {}
    with stage("Injecting"):
        for number, log_seed in enumerate(grid.seeds, 1):
            poisoned, findings = _poison(log, cells, rules, log_seed)
            hidden = disguise(poisoned, log.n_users, log_seed, keep_ids)
            suffix = f"-{number}" if number > 1 else ""
            tables |= {name + suffix: table for name, table in _tables(hidden).items()}
    if "renamed" in tables:
        findings.append(
            "New ids would have stood out, so all accounts were renumbered: renamed.csv holds "
            "their original ids. --keep-ids leaves them as they were."
        )
    warnings = [*(original.reading.warnings if original.reading else ()), *grid.warnings]
    record = {
        "settings": grid.describe() | {"keep_ids": keep_ids},
        "data": {"log": describe_source(source, original)},
        "warnings": warnings,
    }
    if folder:
        folder.save(record, data=tables)
    findings = findings or ["Added no fake accounts."]
    return Injection(tables, findings, warnings, record, folder.path if folder else None)


def _worst_cases(
    log: Log,
    grid: Grid,
    sections: Mapping[str, Mapping[str, Any]],
    planner: Planner,
    runner: Runner,
) -> list[Cell]:
    """The strongest campaigns that the search finds against the audit's default model."""
    rules, settings = grid.rules, SearchSettings.at("default", sections["search"])
    with stage("Settling lightgcn on validation data"):
        model = LightGCN.parse(sections["model"], "model.").settle(
            log, None, rules.seed, runner.jobs
        )
    victim, ground = Victim(model, NoDefence(), rules.timing), Ground(log, log.likes[:0])
    cells = []
    for target, budget in product(grid.targets, grid.budgets):
        search = WorstCase(victim, target.brief, planner, settings, {}, rules.seed)
        design = runner.run("Searching for the worst case", search.search(budget), ground)
        if design is None:
            raise InputError(search.failures[0][1].cause)
        name = f"{WORST_CASE}: {design.family}"
        cells.append(
            Cell(
                target, name, design.allocation_name, design.fakes(budget), search.campaign(design)
            )
        )
    return cells


def _poison(log: Log, cells: Sequence[Cell], rules: Rules, seed: int) -> tuple[Log, list[str]]:
    poisoned, findings = log, []
    for position, cell in enumerate(cells):
        fakes = cell.campaign.launch(cell.budget, derive_seed(seed, position) if position else seed)
        times = fake_times(log, fakes, rules.timing, generator(seed, "timing", position))
        poisoned = append_fakes(poisoned, fakes, times)
        findings.append(
            f"Added {fakes.count:,} fake accounts that {rules.goal} item {cell.target.name} "
            f"({cell.attack} attack, {cell.allocation} allocation) to {log.n_users:,} real ones."
        )
    return poisoned, findings


def _tables(hidden: Disguised) -> dict[str, pd.DataFrame]:
    labels = pd.DataFrame({"user": hidden.log.user_ids, "label": hidden.is_fake.astype(int)})
    tables = {"log": log_table(hidden.log), "labels": labels}
    if hidden.renamed:
        tables["renamed"] = pd.DataFrame(list(hidden.renamed.items()), columns=["user", "original"])
    return tables
