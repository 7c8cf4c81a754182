"""Printing. Users' text is never taken for markup, and control characters are spelled out."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _plain(value: object) -> Text:
    return Text(_CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value)))


def say(*lines: object, style: str | None = None, stderr: bool = False) -> None:
    """Print each line as it is: paths and commands must survive copying, so nothing is wrapped."""
    console = Console(stderr=stderr)
    for line in lines:
        console.print(_plain(line), style=style, soft_wrap=True)


def warn(warnings: Iterable[str]) -> None:
    say(*(f"Warning: {warning}" for warning in warnings), style="yellow", stderr=True)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(_plain(column), overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)
