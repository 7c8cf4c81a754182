"""Scan a log for fake accounts."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from shillscan import scanning
from shillscan.api.inspect import Inspection
from shillscan.detectors import UNKNOWN, Case
from shillscan.errors import InputError
from shillscan.log import Log, read_held_out, read_items, read_labels, read_log
from shillscan.report.charts import Figures
from shillscan.report.page import Reportable
from shillscan.report.scan import ScanReport
from shillscan.runs.folder import RECORD, RunFolder, table_files
from shillscan.runs.parallel import count_jobs
from shillscan.runs.progress import stage
from shillscan.settings import Settings, split_sections

REPORT = "report.html"
TABLES = ("accounts", "items", "campaigns")
FILES = (*table_files(*TABLES), REPORT)


@dataclass(frozen=True, eq=False, repr=False)
class ScanResult(scanning.Findings, Reportable):
    """The frames `accounts`, `items` and `campaigns`, and what a reader must know about them."""

    detector: str
    log: Log
    warnings: list[str]
    report: Path | None
    """The page, if `out` was given."""

    @property
    def finding(self) -> list[str]:
        return ScanReport(self, self.log, self.detector).finding()

    @property
    def figures(self) -> Figures:
        """A chart for each item that the report shows in full, and "scores"."""
        return ScanReport(self, self.log, self.detector).figures()

    def to_html(self) -> str:
        reading = str(Inspection(self.log)).splitlines()
        return ScanReport(self, self.log, self.detector).page(reading, self.warnings)

    def __repr__(self) -> str:
        return "\n".join([*self.finding, *self.notes])


def scan(
    source: Any,
    *,
    detector: Any = "auto",
    labels: Any = None,
    trusted: Any = None,
    items: Any = None,
    since: str | date | None = None,
    false_alarms: float | None = None,
    clean: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    **read_options: Any,
) -> ScanResult:
    """Score every account and item of a log, and group the flagged accounts into campaigns.

    Parameters
    ----------
    source
        A path, a pandas, Polars or Arrow table, or a `Log`. `read_options` go to `read_log`.
    detector
        A name in `shillscan.detectors.DETECTORS`, ``"module:callable"``, or a detector.
    labels
        Accounts already judged: a table of user and label (1 for fake), or a dict.
    trusted
        An earlier snapshot of the log, believed clean.
    items
        A table of items with their titles.
    since
        Flag only accounts active at or after this date. The detector still sees the whole log.
    false_alarms
        The detector's false-alarm budget.
    clean
        Write the input here without the flagged accounts.
    settings
        The detector's settings, such as ``{"detector.share": 0.05}``.
    out
        Write the tables, run.json and report.html into this folder.

    Raises
    ------
    InputError
        If an input or setting can't be used.
    """
    name, threads = scanning.detector_name(detector), count_jobs(jobs)
    method_settings = split_sections(settings, ["detector"])["detector"]
    method = scanning.choose_detector(detector, method_settings, false_alarms)
    inputs = {"log": source, "labels": labels, "trusted": trusted, "items": items}
    folder = None if out is None else RunFolder(out, "scan", FILES, inputs.values())

    with stage("Reading"):
        log = read_log(source, **read_options)
        judged = {} if labels is None else read_labels(labels)
        snapshot = None if trusted is None else read_held_out(trusted, log, **read_options)
        titles = {} if items is None else read_items(items).titles
    if not len(log):
        raise InputError("The log has no rows.")
    start = None if since is None else scanning.parse_since(since, log)
    if clean is not None:
        scanning.check_clean_path(Path(clean), source, log, inputs.values())
        _check_apart(Path(clean), out)
    case = scanning.make_case(log, judged, snapshot, seed, threads)
    warnings = _warnings(case, judged, None if items is None else titles)
    findings = scanning.make_findings(case, scanning.run_detector(method, case), titles, start)

    flagged = findings.accounts.loc[findings.accounts["flagged"] == 1, "user"].tolist()
    if clean is not None:
        with stage("Writing the clean log"):
            removed = scanning.write_clean(Path(clean), source, log, flagged)
        findings.notes.append(f"Wrote {clean} without the flagged accounts' {removed:,} rows.")
    report = folder.path / REPORT if folder else None
    result = ScanResult(**vars(findings), detector=name, log=log, warnings=warnings, report=report)
    if folder:
        record = {
            "settings": {
                "detector": name,
                "detector_settings": (
                    method.model_dump() if isinstance(method, Settings) else method_settings
                ),
                "since": start,
                "seed": seed,
                "clean": clean,
            },
            "inputs": {r: p for r, p in inputs.items() if isinstance(p, str | os.PathLike)},
            "fingerprint": log.fingerprint(),
            "reading": log.reading and log.reading.summary(),
            "labels": _count_labels(case, judged) if judged else None,
            "flagged_accounts": len(flagged),
            "flagged_items": int(findings.items["flagged"].sum()),
            "campaigns": len(findings.campaigns),
            "expected_false": findings.expected_false,
            "notes": findings.notes,
            "warnings": warnings,
        }
        tables = {table: getattr(findings, table) for table in TABLES}
        folder.save(record, tables=tables, pages={REPORT: result.to_html()})
    return result


def _check_apart(clean: Path, out: str | os.PathLike[str] | None) -> None:
    if out is not None:
        folder = Path(out).resolve()
        if clean.resolve() in (folder, *folder.parents, *(folder / n for n in (*FILES, RECORD))):
            raise InputError(
                f"--clean {clean} is needed for the scan's results. Name another file."
            )


def _count_labels(case: Case, judged: Mapping[str, int]) -> dict[str, int]:
    used = int((case.labels != UNKNOWN).sum())
    return {"given": len(judged), "used": used, "absent": len(judged) - used}


def _warnings(case: Case, judged: Mapping[str, int], titles: Mapping[str, str] | None) -> list[str]:
    readings = [log.reading for log in (case.log, case.trusted) if log is not None and log.reading]
    warnings = [warning for reading in readings for warning in reading.warnings]
    if absent := _count_labels(case, judged)["absent"]:
        present = set(case.log.user_ids)
        example = next(user for user in judged if user not in present)
        warnings.append(
            f"{absent:,} of {len(judged):,} labelled accounts aren't in the log and are ignored, "
            f"such as {example!r}."
        )
    if titles is not None and not any(item in titles for item in case.log.item_ids):
        warnings.append("The items file has no title for any item of the log.")
    return warnings
