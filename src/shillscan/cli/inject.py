"""The inject command."""

from pathlib import Path

from shillscan.cli.campaigns import CampaignOptions
from shillscan.cli.options import RunOptions
from shillscan.cli.output import say, warn
from shillscan.cli.reading import ReadOptions


def inject(
    log: Path,
    /,
    *,
    keep_ids: bool = False,
    campaigns: CampaignOptions | None = None,
    reading: ReadOptions | None = None,
    run: RunOptions | None = None,
) -> None:
    """Make a labelled test log for other detectors.

    Parameters
    ----------
    log
        The interaction log.
    keep_ids
        Never renumber real accounts, even if the fakes' ids then give them away.
    """
    from shillscan.api.inject import inject as inject_into

    options = (campaigns or CampaignOptions()).keywords() | (reading or ReadOptions()).keywords()
    running = (run or RunOptions()).keywords("inject", log, keep_ids, *options, *options.values())
    result = inject_into(log, keep_ids=keep_ids, **options, **running)
    warn(result.warnings)
    say(*result.findings, f"Log: {running['out'] / 'log.csv'}")
    say(f"Labels: {running['out'] / 'labels.csv'}")
