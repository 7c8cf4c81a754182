"""The scan command."""

from pathlib import Path

from shillscan.cli.options import RunOptions
from shillscan.cli.output import say, show_table, warn
from shillscan.cli.reading import ReadOptions

SHOWN = 5


def scan(
    log: Path,
    /,
    *,
    detector: str = "auto",
    labels: Path | None = None,
    trusted: Path | None = None,
    items: Path | None = None,
    since: str | None = None,
    false_alarms: float | None = None,
    clean: Path | None = None,
    reading: ReadOptions | None = None,
    run: RunOptions | None = None,
) -> None:
    """Find fake accounts, the items that they push, and the evidence.

    Parameters
    ----------
    log
        The interaction log.
    detector
        auto, xgb-sad, pca, fap, semi-sad, bay-sad, degree-sad, codetector, fraudar, or your own
        as module:callable.
    labels
        Accounts already judged, as user,label (1 = fake). The others are unknown, not genuine.
    trusted
        An earlier snapshot of the log, believed clean.
    items
        Item titles.
    since
        Flag only accounts active at or after this date, such as 2024-03-31.
    false_alarms
        The false-alarm budget, between 0 and 1. Lower flags fewer.
    clean
        Write the log to this file without the flagged accounts.
    """
    from shillscan.api.scan import scan as scan_log
    from shillscan.report.scan import period

    arguments = (log, detector, labels, trusted, items, since, false_alarms, reading)
    result = scan_log(
        log,
        detector=detector,
        labels=labels,
        trusted=trusted,
        items=items,
        since=since,
        false_alarms=false_alarms,
        clean=clean,
        **(run or RunOptions()).keywords("scan", *arguments),
        **(reading or ReadOptions()).keywords(),
    )
    warn(result.warnings)
    say(*result.notes, style="dim")
    if campaigns := result.campaigns.head(SHOWN).to_dict("records"):
        show_table(
            ["Campaign", "Goal", "Items", "Accounts", "Period"],
            [
                (c["campaign"], c["goal"], c["items"], c["accounts"], period(c["first"], c["last"]))
                for c in campaigns
            ],
        )
    say(*result.finding, style="bold")
    say(f"Report: {result.report}")
