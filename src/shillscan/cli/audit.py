"""The audit command."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from shillscan.cli.campaigns import CampaignOptions
from shillscan.cli.options import MachineOptions, RunOptions
from shillscan.cli.output import say, show_table, warn
from shillscan.cli.reading import ReadOptions

if TYPE_CHECKING:
    from shillscan.api.audit import Audit


@Parameter(name="*", group="Auditing")
@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    model: list[str] | None = None
    """lightgcn (default), mf, ncf, als, ease, itemknn, userknn or module:factory. Repeats."""
    defence: list[str] | None = None
    """none, recommended, suspect-likes, interactions, min-activity, suspicion, rehearsal, apr,
    pamacf, scan, a detector's name or module:callable. By default none and recommended, or just
    none if --attack or --allocation is given. Repeats."""
    effort: Literal["quick", "default", "thorough"] = "default"
    """How far to search for the worst case. thorough adds the learned attackers."""
    breaking_point: Annotated[bool | None, Parameter(negative="--no-breaking-point")] = None
    """Find the fewest fakes that win half the audience. By default, only for worst-case."""
    test: Path | None = None
    """Held-out interactions that measure quality. If absent, the log is split."""
    valid: Path | None = None
    """Held-out interactions that settle the training schedule. If absent, a slice of the log."""
    split: Literal["random", "time"] = "random"
    """How to hold rows out."""


def audit(
    log: Path,
    /,
    *,
    auditing: AuditOptions | None = None,
    campaigns: CampaignOptions | None = None,
    reading: ReadOptions | None = None,
    run: RunOptions | None = None,
    machines: MachineOptions | None = None,
) -> int:
    """Simulate campaigns against a model, and measure its exposure.

    Parameters
    ----------
    log
        The interaction log.
    """
    from shillscan.api.audit import audit as audit_log

    options: dict[str, Any] = asdict(auditing or AuditOptions())
    options |= (campaigns or CampaignOptions()).keywords() | (reading or ReadOptions()).keywords()
    running = (run or RunOptions()).keywords("audit", log, *options, *options.values())
    result = audit_log(log, **options, **running, **asdict(machines or MachineOptions()))
    show_audit(result)
    return 1 if result.failures else 0


def show_audit(result: "Audit") -> None:
    from shillscan.report.audit_tables import exposure_table

    warn(result.warnings)
    if table := exposure_table(facts := result.facts, brief=True):
        say(f"Target users with the item in their top {facts.k}:", style="bold")
        rows = ([cell.text for cell in row] for row in table.rows)
        show_table([column.label for column in table.columns], rows)
    say("\n\n".join(result.findings), "", f"Report: {result.report}")
