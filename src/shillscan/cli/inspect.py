"""The inspect command."""

import sys
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from shillscan.cli.reading import ReadOptions


def inspect(
    log: Path,
    /,
    *,
    json: Annotated[bool, Parameter(negative=())] = False,
    reading: ReadOptions | None = None,
) -> None:
    """Show how a log is read.

    Parameters
    ----------
    log
        The interaction log.
    json
        Print one JSON object.
    """
    from shillscan.api.inspect import inspect as inspect_log

    found = inspect_log(log, **(reading or ReadOptions()).keywords())
    print(dumps(found.summary(), indent=2) if json else found)
    for warning in found.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
