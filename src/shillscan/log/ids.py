"""Columns of ids. Ids are text, and keep their spelling but for surrounding spaces."""

import re
from itertools import pairwise

import numpy as np

from shillscan.log.tables import Cells, Coded, shown

MAX_ID = 4096
SQL_NULLS = ("NULL", "\\N")
PLACEHOLDERS = frozenset(
    (*SQL_NULLS, "null", "NA", "n/a", "N/A", "#N/A", "<NA>", "nan", "NaN", "None")
)
NOBODY = frozenset(
    ("anonymous", "Anonymous", "guest", "Guest", "unknown", "undefined", "(not set)", "[deleted]")
)
"""Words that may stand for many people. They may also be one person's name, so they are kept."""
_NESTED = re.compile(r"""\[[\d"'{\[].*\]|\[\]|\{["'].*\}""").fullmatch
_DAMAGE = (
    (
        "+",
        r"^\d([.,]\d+)?[Ee]\+\d\d$",
        "looks rounded by a spreadsheet, which merges ids. Export the column as text.",
    ),
    (",", r"^\d+(,\d+)+$", "is read as one id, though it looks like a list or a formatted number."),
    ("Ã", r"^.*Ã[\xa1-\xbf].*$", "looks garbled. If the file mixes encodings, one id may be two."),
)
"""A character that is quick to find, the pattern of a damaged id, and what to say of it."""


def read_ids(cells: Cells, role: str) -> Coded:
    """The column with its values trimmed, distinct and sorted. A missing id is the empty text."""
    column = cells.coded(role)
    values = list(map(str.strip, column.values))
    joined = "\n".join(values)
    if joined.count("\n") >= len(values) or max(map(len, values)) > MAX_ID:
        row = np.argmax(column.rows_where(lambda v: "\n" in v.strip() or len(v.strip()) > MAX_ID))
        problem = f"an id must be one line of at most {MAX_ID:,} characters."
        raise cells.error(role, row, f"{shown(column.at(row))}: {problem}")
    if all(map(_NESTED, filter(None, values))) and "," in joined:
        row = np.argmax(column.rows_where(lambda value: "," in value))
        problem = f"holds several values, not one id. Give each row one {role}."
        raise cells.error(role, row, f"{shown(column.at(row))} {problem}")
    cells.table.warnings += _doubts(role, values, joined)
    if placeholder := _placeholder(cells, role, values):
        values[:] = ["" if value == placeholder else value for value in values]
    if values == column.values and all(a < b for a, b in pairwise(values)):
        return Coded(column.codes, values)
    distinct = sorted(dict.fromkeys(values))
    positions = {value: position for position, value in enumerate(distinct)}
    return Coded(np.array([positions[v] for v in values], np.int32)[column.codes], distinct)


def _doubts(role: str, values: list[str], joined: str) -> list[str]:
    doubts = [
        f"The {role} id {shown(found[0])} {problem}"
        for mark, pattern, problem in _DAMAGE
        if mark in joined and (found := re.search(pattern, joined, re.MULTILINE))
    ]
    if any(values) and all(value.endswith(".0") or not value for value in values):
        example = max(values)
        doubts.append(
            f"The {role} ids are written like {shown(example)}, which won't match "
            f"{shown(example[:-2])} in another file."
        )
    return doubts + [_kept_word(role, word) for word in sorted(NOBODY.intersection(values))]


def _kept_word(role: str, word: str) -> str:
    return f"{shown(word)} is read as one {role}'s id. If it means no {role}, empty those cells."


def _placeholder(cells: Cells, role: str, values: list[str]) -> str | None:
    """The word that stands for no id. An export has only one, and people may be called NA."""
    found = sorted(PLACEHOLDERS.intersection(values))
    if not found:
        return None
    header = (cells.table.names or [""] * cells.table.width)[cells.roles[role]]
    others = [value for value in values if value not in ("", header, *found)]
    if len(found) == 1 and (found[0] in SQL_NULLS or (others and "".join(others).isdigit())):
        cells.table.notes.append(f"The {role} {shown(found[0])} is read as missing.")
        return found[0]
    cells.table.warnings.append(_kept_word(role, found[0]))
    return None


def rows_of(ids: Coded, *texts: str) -> np.ndarray:
    """The positions of the rows that hold one of these texts, in a column from `read_ids`."""
    codes = [ids.values.index(text) for text in texts if text in ids.values]
    return np.flatnonzero(np.isin(ids.codes, codes)) if codes else np.empty(0, np.intp)


def keep_ids(ids: Coded, kept: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The ids that the kept rows have, and those rows' codes."""
    values = np.array(ids.values, dtype=object)
    if kept is None:
        return values, ids.codes
    codes = ids.codes[kept]
    used = np.bincount(codes, minlength=len(values)) > 0
    return values[used], (np.cumsum(used, dtype=np.int32) - np.int32(1))[codes]
