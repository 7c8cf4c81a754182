"""The fetch command."""

from pathlib import Path

from shillscan.cli.output import say


def fetch(name: str, /, *, out: Path = Path("data"), mirror: str | None = None) -> None:
    """Download a MovieLens data set from GroupLens, and show its terms.

    Parameters
    ----------
    name
        ml-100k, ml-1m or ml-latest-small.
    out
        The folder for the archive and its unpacked files.
    mirror
        The address of a folder that holds the same archives, to use instead of GroupLens.
    """
    from shillscan.api.fetch import fetch as fetch_data_set

    say(fetch_data_set(name, out=out, mirror=mirror))
