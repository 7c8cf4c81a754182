"""Run the grids that a study file declares."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from shillscan.api.campaigns import several
from shillscan.api.running import open_runner
from shillscan.api.study_work import Workshop
from shillscan.errors import InputError
from shillscan.extras import require_torch
from shillscan.report.charts import Figures
from shillscan.report.page import Reportable
from shillscan.report.study import StudyReport, part_files
from shillscan.report.study_words import extent
from shillscan.runs.folder import RunFolder, table_files
from shillscan.runs.parallel import count_jobs
from shillscan.runs.progress import stage
from shillscan.settings import look_up
from shillscan.studies.data import locate
from shillscan.studies.declaration import Declaration, Part, read_study, within
from shillscan.studies.harvest import Harvest
from shillscan.studies.selection import on_gpu, select
from shillscan.studies.summary import TABLES, PartResult, tabulate

REPORT = "report.html"


@dataclass(frozen=True, eq=False)
class Study(Reportable):
    tables: dict[str, pd.DataFrame]
    """By file name: ``PART-results`` has every trial, and ``PART-summary`` every cell."""
    findings: list[str]
    warnings: list[str]
    failures: list[str]
    """The trials that raised an error, and are missing from the tables."""
    record: dict[str, Any]
    report: Path | None
    _shown: StudyReport

    def to_html(self) -> str:
        return self._shown.page()

    @property
    def figures(self) -> Figures:
        return self._shown.figures()

    def __str__(self) -> str:
        return "\n".join(self.findings)

    def __repr__(self) -> str:
        return f"<Study: {', '.join(self.tables) or 'no tables'}>"


def study(
    file: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    part: str | Sequence[str] | None = None,
    only: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    dry_run: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    cluster: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Study:
    """Run a study file's grids of audits, detector trials, path correlations and costs.

    The arguments are the options of ``shillscan study``. `only` maps an axis to the value, or the
    list of values, to keep. Files are written only if `out` is given, and trials that are already
    there are not run again.
    """
    file, jobs = Path(file), count_jobs(jobs)
    declared = read_study(file)
    only = {axis: several(values) for axis, values in (only or {}).items()}
    parts = select(declared, several(part), only, seeds, settings or {})
    if look_up("device", device, {"cpu": False, "cuda": True}):
        require_torch(device, "--device cuda")
        parts = on_gpu(parts)
    data_folder = file.parent if data is None else Path(data)
    inputs = _inputs(declared, parts, data_folder)
    folder = None
    if out is not None and not dry_run:
        tables = table_files(*(f"{one.name}-{table}" for one in parts for table in TABLES))
        pages = [name for one in parts for name in part_files(one.name)]
        folder = RunFolder(out, "study", [REPORT, *tables, *pages], [file, *inputs])

    with open_runner(folder, jobs, None if dry_run else cluster) as runner:
        workshop, works = Workshop(declared.data, data_folder, seed, device), {}
        with stage("Reading the data and checking every cell"):
            for one in parts:
                with within(f"{file}, [parts.{one.name}]"):
                    works[one.name] = workshop.prepare(one)
        record: dict[str, Any] = {
            "settings": {
                "file": str(file),
                "text": file.read_text("utf-8-sig"),
                "data": str(data_folder),
                "part": several(part),
                "only": only,
                "seeds": seeds,
                "set": dict(settings or {}),
                "seed": seed,
                "device": device,
            },
            "data": workshop.record,
            "parts": {},
            "warnings": list(dict.fromkeys(workshop.warnings)),
            "failures": [],
        }
        if dry_run:
            findings = [f"{one.name}: {extent(one, declared.parts[one.name])}" for one in parts]
            shown = StudyReport(declared, [], record)
            return Study({}, findings, record["warnings"], [], record, None, shown)

        results = []
        for one in parts:
            harvest = Harvest()
            for work in works.pop(one.name):
                work(runner, harvest)
            results.append(PartResult(one, declared.parts[one.name], tabulate(one, harvest)))
            _note(record, one, harvest)
        return _finish(StudyReport(declared, results, record), folder)


def _inputs(declared: Declaration, parts: Sequence[Part], folder: Path) -> list[Path]:
    paths = []
    for name in dict.fromkeys(name for part in parts for name in part.values["data"]):
        paths += [locate(folder, file) for file in declared.data[name].files()]
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(
                f"[data.{name}] needs {missing[0]}, which doesn't exist. Name the data folder "
                "with --data, or leave this data set out with --part."
            )
    return paths


def _note(record: dict[str, Any], part: Part, harvest: Harvest) -> None:
    failures = [f"{part.name}: {failure}" for failure in dict.fromkeys(harvest.failures)]
    warnings = [f"{part.name}: {warning}" for warning in dict.fromkeys(harvest.warnings)]
    if failures:
        warnings.append(
            f"{part.name} lacks the results of {len(failures):,} failed "
            f"trial{'s' * (len(failures) != 1)}. The first: {harvest.failures[0]}"
        )
    record["failures"] += failures
    record["warnings"] += warnings
    record["parts"][part.name] = {
        "kind": part.kind_name,
        "seeds": part.seeds,
        "blocks": part.blocks,
        "settled": harvest.record,
    }


def _finish(shown: StudyReport, folder: RunFolder | None) -> Study:
    record = shown.record
    tables = {
        f"{result.part.name}-{name}": table
        for result in shown.results
        for name, table in result.tables.items()
    }
    if folder:
        with stage("Writing tables and figures"):
            folder.save(record, tables=tables, pages={REPORT: shown.page(), **shown.files()})
    report = folder.path / REPORT if folder else None
    findings = shown.findings()
    return Study(tables, findings, record["warnings"], record["failures"], record, report, shown)
