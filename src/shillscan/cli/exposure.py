"""The exposure command."""

from pathlib import Path
from typing import Literal

from shillscan.cli.options import RunOptions
from shillscan.cli.output import say, show_table, warn


def exposure(
    injection: Path,
    lists: Path,
    /,
    *,
    clean: Path | None = None,
    clean_ids: Literal["original", "injected"] = "original",
    number: int = 1,
    out: Path | None = None,
) -> None:
    """Measure exposure from the lists of a model that was trained on an injected log.

    Parameters
    ----------
    injection
        The folder that shillscan inject wrote.
    lists
        The lists of the model trained on its log.csv, as user,item,rank.
    clean
        The lists of the model trained without the fakes.
    clean_ids
        Whether the clean lists have the user ids of the original log or those of log.csv.
    number
        Which of several injected logs was used: 2 for log-2.csv.
    out
        The output folder; by default, one of its own under shillscan-out.
    """
    from shillscan.api.exposure import exposure as measure

    arguments = injection, lists, clean, clean_ids, number
    folder = RunOptions(out=out).keywords("exposure", *arguments)["out"]
    result = measure(injection, lists, clean=clean, clean_ids=clean_ids, number=number, out=folder)
    warn(result.warnings)
    table = result.results.round(3)
    show_table(list(table.columns), table.itertuples(index=False))
    say(*result.findings, f"Results: {folder / 'results.csv'}")
