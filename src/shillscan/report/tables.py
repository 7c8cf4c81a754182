"""Frames as the sortable, searchable tables of a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd


@dataclass(frozen=True)
class Column:
    key: str
    """The frame's column."""
    label: str
    number: str | Callable[[Any], str] | None = None
    """How to write a number, such as ``"{:.3g}"``. The table sorts by the exact value."""
    prose: bool = False
    """Sentences: they get the spare width, and on a phone a line of their own."""
    link: str | None = None
    """The frame's column with the id of the element that each cell links to, or with ""."""


class Cell(NamedTuple):
    column: Column
    text: str
    value: float | None
    link: str


@dataclass(frozen=True, eq=False)
class Table:
    """What ``kit.table`` shows. Missing values are blank."""

    frame: pd.DataFrame
    columns: Sequence[Column]
    limit: int = 1000
    """The most rows that the page holds."""
    file: str | None = None
    """Where to find the rows past the limit."""
    shown: int = 15
    """Rows on view until the reader asks for more. A table that fits has no search box."""

    @property
    def rows(self) -> list[list[Cell]]:
        records = self.frame.head(self.limit).to_dict("records")
        return [[_cell(column, record) for column in self.columns] for record in records]


def _cell(column: Column, record: dict[Any, Any]) -> Cell:
    value, link = record[column.key], record[column.link] if column.link else ""
    if pd.isna(value):
        return Cell(column, "", None, "")
    if column.number is None:
        return Cell(column, str(value), None, link)
    write = column.number.format if isinstance(column.number, str) else column.number
    return Cell(column, write(value), float(value), link)
