"""Recommendation lists that a pipeline exported: one row for each user and listed item."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shillscan.errors import InputError
from shillscan.log.ids import read_ids
from shillscan.log.names import ambiguity, known_names, listing, named_columns, plain_name
from shillscan.log.ratings import number
from shillscan.log.tables import Cells, Expect, Table, open_table, shown

_ORDER_NAMES = {
    "rank": ("rank", "ranking", "position", "pos", "place", "order", "slot"),
    "score": ("score", "scores", "prediction", "predicted", "pred", "relevance", "rating"),
}
FORM = "Export one row for each user and listed item, with the header user,item,rank."


@dataclass(frozen=True, eq=False)
class ExportedLists:
    source: str
    rows: pd.DataFrame
    """``user, item, rank``, best first. Ranks start at 1, and one that can't count is infinite."""
    warnings: list[str]


def read_lists(source: Any) -> ExportedLists:
    """Lists in the order of a rank column, else of a score column, else of their rows."""
    names = known_names(("user", "item")).union(*_ORDER_NAMES.values())
    with open_table(source, Expect(lambda cell: plain_name(cell) in names)) as table:
        cells = table.load(_roles(table))
        if not cells.rows:
            raise InputError(f"{table.source} holds no lists.")
        rows = pd.DataFrame({role: read_ids(cells, role).texts() for role in ("user", "item")})
        if (nobody := (rows["user"] == "").to_numpy()).any():
            raise cells.error("user", np.argmax(nobody), "the user is missing.")
        warnings = list(table.warnings)
        if "score" in cells.roles:
            scores = pd.Series(_numbers(cells, "score")).groupby(rows["user"])
            constant = (scores.transform("size") > 1) & (scores.transform("nunique") == 1)
            if constant.all():
                raise InputError(f"{table.source} has constant scores, which rank nothing.")
            if tied := rows["user"][constant].nunique():
                warnings.append(f"{tied:,} users have constant scores, and count as misses.")
            rows["rank"] = scores.rank(method="max", ascending=False).mask(constant, np.inf)
        elif "rank" in cells.roles:
            given = pd.Series(_numbers(cells, "rank"))
            if (odd := ((given < 0) | (given % 1 != 0)).to_numpy()).any():
                raise cells.error("rank", np.argmax(odd), "a rank is a whole number from 0 or 1.")
            # Gaps stay, as where rows were filtered out. Ties count against the item.
            crowded = given.groupby(rows["user"]).rank(method="max")
            rows["rank"] = np.maximum(given + (given.min() == 0), crowded)
            if (crowded > given + (given.min() == 0)).any():
                warnings.append("Items of one list share a rank. Each counts as the last of them.")
        else:
            rows["rank"] = rows.groupby("user").cumcount() + 1.0
    warnings = [f"{table.source}: {warning}" for warning in warnings]
    return ExportedLists(table.source, rows.sort_values("rank", kind="stable"), warnings)


def _roles(table: Table) -> dict[str, int]:
    if not table.names:
        if table.width != 2:
            raise InputError(f"{table.source} has {table.width} columns and no header. {FORM}")
        return {"user": 0, "item": 1}
    roles = {}
    for role in ("user", "item"):
        found = named_columns(table, role)
        if len(found) > 1:
            raise ambiguity(table, role, found, FORM)
        if not found:
            columns = listing(table, range(table.width))
            raise InputError(f"{table.source} has no {role} column, only {columns}. {FORM}")
        roles[role] = found[0]
    names = [plain_name(name) for name in table.names]
    for role, spellings in _ORDER_NAMES.items():
        if found := [names.index(name) for name in spellings if name in names]:
            return roles | {role: found[0]}
    # A column of unknown meaning may hold the order, so the rows' own can't be trusted.
    if others := [c for c, name in enumerate(names) if name and c not in roles.values()]:
        raise InputError(
            f"{table.source} has {listing(table, others)}, but no rank or score. "
            "Name the column that orders the lists, or keep only user and item, best first."
        )
    return roles


def _numbers(cells: Cells, role: str) -> np.ndarray:
    column = cells.coded(role)
    values = pd.to_numeric(pd.Series(column.values), errors="coerce").to_numpy(float, copy=True)
    for place in np.flatnonzero(np.isnan(values)):
        values[place] = np.nan if (value := number(column.values[place].strip())) is None else value
    values = values[column.codes]
    if (missing := np.isnan(values)).any():
        row = np.argmax(missing)
        raise cells.error(role, row, f"the {role} {shown(column.at(row))} isn't a number.")
    return values
