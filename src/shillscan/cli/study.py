"""The study command."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from shillscan.cli.options import MachineOptions, RunOptions, assignments
from shillscan.cli.output import say, warn


@Parameter(name="*", group="The study")
@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    data: Path | None = None
    """The folder where the file's paths start; by default, the file's own."""
    part: list[str] | None = None
    """Run only this part. Repeats."""
    only: list[str] | None = None
    """Run only the cells with these values, as AXIS=A,B, such as attack=copy,aia. Repeats."""
    seeds: int | None = None
    """Repeats of each cell, in place of the file's."""
    dry_run: bool = False
    """Check the file and the data, count the cells, and stop."""


def study(
    file: Path,
    /,
    *,
    chosen: StudyOptions | None = None,
    run: RunOptions | None = None,
    machines: MachineOptions | None = None,
) -> int:
    """Run a declared grid of audits or detector trials, and write its tables and figures.

    Parameters
    ----------
    file
        The study, in TOML.
    """
    from shillscan.api.study import study as run_study

    chosen, only = chosen or StudyOptions(), dict[str, list[str]]()
    for text in chosen.only or ():
        for axis, values in assignments("--only", [text]).items():
            only.setdefault(axis, []).extend(value.strip() for value in values.split(","))
    # The pieces of a study share a folder, and so their trials, even after the file is edited.
    running = (run or RunOptions()).keywords("study", str(file.resolve()), str(chosen.data))
    options: dict[str, Any] = asdict(chosen) | {"only": only}
    result = run_study(file, **options, **running, **asdict(machines or MachineOptions()))
    warn(result.warnings)
    say(*result.findings)
    if result.report:
        say("", f"Report: {result.report}")
    return 1 if result.failures else 0
