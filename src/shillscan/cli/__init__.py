"""The command line: it only parses and prints."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from shillscan.cli.audit import audit
from shillscan.cli.demo import demo
from shillscan.cli.exposure import exposure
from shillscan.cli.fetch import fetch
from shillscan.cli.inject import inject
from shillscan.cli.inspect import inspect
from shillscan.cli.output import say
from shillscan.cli.scan import scan
from shillscan.cli.study import study
from shillscan.errors import InputError
from shillscan.runs.progress import show_progress

app = App(
    name="shillscan",
    help="Find fake accounts in an interaction log, and audit a recommender's exposure to them.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for command in (demo, inspect, scan, audit, inject, study, exposure, fetch):
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    try:
        with show_progress():
            status = app(
                sys.argv[1:] if arguments is None else arguments,
                exit_on_error=False,
                print_error=False,
            )
    except (InputError, CycloptsError) as error:
        say(f"Error: {error}", style="red", stderr=True)
        return 2
    except KeyboardInterrupt:
        return 130
    return status or 0
