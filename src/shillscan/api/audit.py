"""Simulate campaigns against a model, and measure its exposure."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from shillscan.api.campaigns import SECTIONS, build_grid, describe_source, read_catalogue, several
from shillscan.attacks import Goal
from shillscan.auditing.holdout import DataSettings, hold_out
from shillscan.auditing.summary import summarise
from shillscan.auditing.workflow import run_audit
from shillscan.campaigns.scenario import Rules
from shillscan.campaigns.timing import Timing
from shillscan.log import align, k_core, read_held_out, read_log
from shillscan.methods import build_methods, describe_method
from shillscan.models import MODELS
from shillscan.report.audit import audit_page, findings
from shillscan.runs.folder import RunFolder, table_files
from shillscan.runs.parallel import count_jobs
from shillscan.runs.progress import stage
from shillscan.settings import look_up, split_sections

REPORT = "report.html"


@dataclass(frozen=True, eq=False)
class Audit:
    results: pd.DataFrame
    """A row for each trial, audience and K."""
    summary: pd.DataFrame
    """Means over the seeds, with intervals and paired tests."""
    findings: list[str]
    warnings: list[str]
    record: dict[str, Any]
    """The settings as settled, and fingerprints of the data."""
    report: Path | None

    def __str__(self) -> str:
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
    audience: Any = None,
    items: Any = None,
    users: Any = None,
    where: Mapping[str, Any] | None = None,
    goal: Goal = "push",
    timing: Timing = "borrowed",
    fillers: int | None = None,
    view: float = 0.2,
    seeds: int = 5,
    test: Any = None,
    valid: Any = None,
    split: Literal["random", "time"] = "random",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    **read_options: Any,
) -> Audit:
    """Retrain with and without simulated fakes, and compare an item's exposure.

    The arguments are the options of ``shillscan audit``. `model`, `attack`, `allocation`, `item`
    and `budget` take one value or a list, and form a grid. Any file may be a table instead, and
    `audience` a list of ids. Files are written only if `out` is given.
    """
    jobs = count_jobs(jobs)
    rules = Rules.parse(
        {"goal": goal, "timing": timing, "fillers": fillers, "view": view}
        | {"seeds": seeds, "seed": seed}
    )
    sections = split_sections(settings, ("model", *SECTIONS, "data"))
    data_settings = DataSettings.parse(sections["data"], "data.")
    models = build_methods("model", several(model) or ["lightgcn"], MODELS, sections["model"])
    for name in several(defence):
        look_up("defence", name, {"none": None})
    folder = None
    if out is not None:
        files = [REPORT, *table_files("results", "summary")]
        folder = RunFolder(out, "audit", files, [source, test, valid, audience, items, users])

    with stage("Reading the log"):
        sources = {"log": source, "test": test, "valid": valid}
        logs = {"log": read_log(source, **read_options)}
        for name in ("test", "valid"):
            if sources[name] is not None:
                logs[name] = read_held_out(sources[name], logs["log"], **read_options)
        described = {name: describe_source(sources[name], log) for name, log in logs.items()}
        warnings = [text for log in logs.values() if log.reading for text in log.reading.warnings]
        reading = logs["log"].reading.lines() if logs["log"].reading else []
        if data_settings.core:
            logs["log"] = k_core(logs["log"], data_settings.core)
        catalogue = read_catalogue(items)
        logs = dict(zip(logs, align(list(logs.values()), catalogue.ids), strict=True))
        data = hold_out(
            logs["log"], logs.get("test"), logs.get("valid"), split, data_settings.test_share, seed
        )
    grid = build_grid(
        data.train,
        catalogue,
        rules,
        sections,
        attack=several(attack) or "copy",
        allocation=several(allocation) or ["target", *([] if attack else ["uba-surrogate"])],
        budget=budget,
        item=item,
        popularities=("unpopular", "popular"),
        audience=audience,
        users=users,
        where=where,
    )

    outcome = run_audit(data, models, grid, jobs)
    summary = summarise(outcome.results)
    warnings += data.warnings
    record = {
        "settings": {
            **grid.describe(),
            "models": {name: describe_method(fitted) for name, fitted in outcome.models.items()},
            "split": split,
            **data_settings.model_dump(),
        },
        "data": described
        | {"train_likes": data.train.likes.nnz, "test_likes": data.test.likes.nnz},
        "warnings": warnings,
    }
    if folder:
        folder.save(
            record,
            tables={"results": outcome.results, "summary": summary},
            pages={REPORT: audit_page(summary, grid, record, reading)},
        )
    report = folder.path / REPORT if folder else None
    return Audit(outcome.results, summary, findings(summary, grid), warnings, record, report)
