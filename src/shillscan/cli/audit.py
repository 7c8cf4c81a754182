"""The audit command."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from shillscan.cli.campaigns import CampaignOptions
from shillscan.cli.options import RunOptions
from shillscan.cli.output import say, show_table, warn
from shillscan.cli.reading import ReadOptions

if TYPE_CHECKING:
    from shillscan.api.audit import Audit


def audit(
    log: Path,
    /,
    *,
    model: list[str] | None = None,
    defence: list[str] | None = None,
    test: Path | None = None,
    valid: Path | None = None,
    split: Literal["random", "time"] = "random",
    campaigns: CampaignOptions | None = None,
    reading: ReadOptions | None = None,
    run: RunOptions | None = None,
) -> None:
    """Simulate campaigns against a model, and measure its exposure.

    Parameters
    ----------
    log
        The interaction log.
    model
        lightgcn (default) or mf. Repeats.
    defence
        none.
    test
        Held-out interactions that measure quality. If absent, the log is split.
    valid
        Held-out interactions that settle the training schedule. If absent, a slice of the log.
    split
        How to hold rows out.
    """
    from shillscan.api.audit import audit as audit_log

    options = {"model": model, "defence": defence, "test": test, "valid": valid, "split": split}
    options |= (campaigns or CampaignOptions()).keywords() | (reading or ReadOptions()).keywords()
    running = (run or RunOptions()).keywords("audit", log, *options, *options.values())
    show_audit(audit_log(log, **options, **running))


def show_audit(result: "Audit") -> None:
    from shillscan.report.audit import exposure_table

    warn(result.warnings)
    say("Target users with the item in their top 10:", style="bold")
    show_table(*exposure_table(result.summary))
    say(*result.findings, f"Report: {result.report}")
