"""The inspect command."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from shillscan.cli.output import say, warn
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
    if json:
        print(dumps(found.summary(), indent=2))
    else:
        say(found)
    warn(found.warnings)
