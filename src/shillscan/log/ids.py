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
_ROUNDED = re.compile(r"^\d[.,]\d+[Ee]\+\d\d$", re.MULTILINE)


def read_ids(cells: Cells, role: str) -> Coded:
    """The column with its values trimmed, distinct and sorted. A missing id is the empty text."""
    column = cells.coded(role)
    values = list(map(str.strip, column.values))
    joined = "\n".join(values)
    if joined.count("\n") >= len(values) or max(map(len, values)) > MAX_ID:
        row = np.argmax(column.rows_where(lambda v: "\n" in v.strip() or len(v.strip()) > MAX_ID))
        problem = f"an id must be one line of at most {MAX_ID:,} characters."
        raise cells.error(role, row, f"{shown(column.at(row))}: {problem}")
    if "+" in joined and (rounded := _ROUNDED.search(joined)):
        cells.table.warnings.append(
            f"The {role} id {shown(rounded[0])} looks rounded by a spreadsheet, which merges ids. "
            "Export the column as text."
        )
    if any(values) and all(value.endswith(".0") or not value for value in values):
        example = max(values)
        cells.table.warnings.append(
            f"The {role} ids are written like {shown(example)}, which won't match "
            f"{shown(example[:-2])} in another file."
        )
    if placeholder := _placeholder(cells, role, values):
        values[:] = ["" if value == placeholder else value for value in values]
    if values == column.values and all(a < b for a, b in pairwise(values)):
        return Coded(column.codes, values)
    distinct = sorted(dict.fromkeys(values))
    positions = {value: position for position, value in enumerate(distinct)}
    return Coded(np.array([positions[v] for v in values], np.int32)[column.codes], distinct)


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
    cells.table.warnings.append(
        f"{shown(found[0])} is read as one {role}'s id. If it means no {role}, empty those cells."
    )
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
