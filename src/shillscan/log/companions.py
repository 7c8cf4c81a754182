"""The files that go with a log: audiences, labels, items and user attributes."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd

from shillscan.errors import InputError
from shillscan.log.catalogue import Catalogue
from shillscan.log.ids import read_ids
from shillscan.log.names import ambiguity, known_names, listing, named_columns, plain_name
from shillscan.log.ratings import NO_VALUE, number
from shillscan.log.tables import Cells, Expect, Table, open_table, shown
from shillscan.log.tables.typed import cell_text

ML_100K_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)
NO_CATEGORY = NO_VALUE | {"(no genres listed)", "unknown"}
_VERDICTS = {"fake": 1, "spam": 1, "spammer": 1, "shill": 1, "genuine": 0, "real": 0}


@contextmanager
def _open(source: Any, *roles: str, spaces: bool = True) -> Iterator[Table]:
    """These files have no `Reading`, so their warnings are logged: by default, to stderr."""
    names = known_names(roles, ["id", "audience", "target_user", "target_users"])
    with open_table(source, Expect(lambda cell: plain_name(cell) in names, spaces=spaces)) as table:
        yield table
    for warning in table.warnings:
        logging.getLogger("shillscan").warning("Warning: %s: %s", table.source, warning)


def _id_column(table: Table, role: str) -> int:
    """The column named exactly `role`, else one with a usual name, else the first if unnamed."""
    if not table.names:
        return 0
    names = [plain_name(name) for name in table.names]
    found = (
        [column for column, name in enumerate(names) if name == role]
        or named_columns(table, role)
        or [column for column, name in enumerate(names) if name == "id" or table.width == 1]
    )
    if len(found) > 1:
        raise ambiguity(table, role, found, f"Name the right one '{role}'.")
    if not found:
        columns = listing(table, range(table.width))
        raise InputError(f"{table.source} needs a column named '{role}'. It has {columns}.")
    return found[0]


def _load(table: Table, roles: dict[str, int], key: str) -> tuple[Cells, np.ndarray]:
    """The cells, and each row's id, which is empty in rows that have nothing else either."""
    cells = table.load(roles)
    ids = read_ids(cells, key).texts() if cells.rows else np.empty(0, object)
    if not any(ids):
        raise InputError(f"{table.source} lists no {key}s.")
    for role in roles.keys() - {key} if not all(ids) else ():
        if (orphans := (ids == "") & (cells.coded(role).texts() != "")).any():
            raise cells.error(key, np.argmax(orphans), f"the {key} is missing.")
    return cells, ids


def read_users(source: Any) -> list[str]:
    """An audience, in order and without repeats: a column `user`, a bare column, or a list."""
    if isinstance(source, set | frozenset):
        source = sorted(map(cell_text, source))
    if isinstance(source, list | tuple | np.ndarray | pd.Index):
        source = pd.DataFrame({"user": [cell_text(user) for user in source]}, dtype="str")
    with _open(source, "user", spaces=False) as table:
        if not table.names and any(map(any, table.sample[1:])):
            raise InputError(
                f"{table.source} has {table.width} columns and no header. "
                "List one user a line, or name a column 'user'."
            )
        _, users = _load(table, {"user": _id_column(table, "user")}, "user")
    return [user for user in dict.fromkeys(users) if user]


def read_labels(source: Any) -> dict[str, int]:
    """1 for fake and 0 for genuine. Users with an empty label are left out, as unknown."""
    if isinstance(source, dict | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["user", "label"], dtype=object)
    with _open(source, "user", "label") as table:
        user = _id_column(table, "user")
        others = [c for c in range(table.width) if c != user and any(table.sample[c])]
        found = named_columns(table, "label") or ([] if table.names else others)
        if len(found) != 1 or found == [user]:
            columns = listing(table, range(table.width))
            raise InputError(f"{table.source} needs the columns user and label. It has {columns}.")
        cells, users = _load(table, {"user": user, "label": found[0]}, "user")
        labels: dict[str, int] = {}
        for row, (id_, text) in enumerate(zip(users, cells.coded("label").texts(), strict=True)):
            if text.casefold() in NO_VALUE:
                continue
            label = _VERDICTS.get(text.casefold(), number(text))
            if label is None or label not in (0, 1):
                raise cells.error("label", row, f"{shown(text)} isn't 1 (fake) or 0 (genuine).")
            if labels.setdefault(id_, int(label)) != label:
                raise cells.error("label", row, f"user {shown(id_)} is labelled both 0 and 1.")
    if not labels:
        raise InputError(f"{table.source} has no labels.")
    return labels


def read_items(source: Any) -> Catalogue:
    """Items with any titles and categories. An item's repeated rows add up their categories."""
    if isinstance(source, Catalogue):
        return source
    with _open(source, "item", "title", "category") as table:
        roles = {"item": _id_column(table, "item")}
        flags: dict[str, str] = {}
        if table.names:
            for role in ("title", "category"):
                if found := named_columns(table, role, roles.values()):
                    roles[role] = found[0]
        elif table.width == 24:
            flags = {f"flag{n}": genre for n, genre in enumerate(ML_100K_GENRES.split())}
            roles |= {"title": 1} | {flag: 5 + n for n, flag in enumerate(flags)}
        elif table.width <= 3:
            roles |= dict(zip(("title", "category"), range(1, table.width), strict=False))
        else:
            raise InputError(f"{table.source} needs a header, such as item,title,categories.")
        cells, ids = _load(table, roles, "item")
        titles = {}
        if "title" in roles:
            titles = dict(zip(ids, cells.coded("title").texts(), strict=True))
        categories: dict[str, dict[str, None]] = {}
        for item, category in _categories(cells, ids, flags):
            if category.casefold() not in NO_CATEGORY:
                categories.setdefault(item, {})[category] = None
    return Catalogue(
        np.array(sorted(filter(None, dict.fromkeys(ids))), dtype=object),
        {item: title for item, title in titles.items() if title},
        {item: tuple(names) for item, names in categories.items()},
    )


def _categories(cells: Cells, ids: np.ndarray, flags: dict[str, str]) -> Iterator[tuple[str, str]]:
    for flag, genre in flags.items():
        yield from ((item, genre) for item in ids[cells.coded(flag).texts() == "1"])
    if "category" not in cells.roles:
        return
    column = cells.coded("category")
    # The whole column has one separator, so 'Health, Beauty|Toys' is two categories.
    separator = next((s for s in "|;," if any(s in text for text in column.values)), "|")
    if (cells.table.names or [""] * 3)[cells.roles["category"]].endswith(":token_seq"):
        separator = "," if separator == "," else " "
    lists = [_split(text.strip(), separator) for text in column.values]
    for item, code in zip(ids, column.codes.tolist(), strict=True):
        yield from ((item, name) for name in lists[code])


def _split(text: str, separator: str) -> list[str]:
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return _flat(json.loads(text))
        # A Python list, as pandas writes it to CSV.
        if quoted := re.findall(r"""'([^']*)'|"([^"]*)["]""", text):
            return [single or double for single, double in quoted]
    return [name.strip() for name in text.split(separator)]


def _flat(value: Any) -> list[str]:
    if isinstance(value, list):
        return [name for part in value for name in _flat(part)]
    return [cell_text(value).strip()]


def read_user_attributes(source: Any) -> pd.DataFrame:
    """Attributes as text, indexed by user id. A missing value is the empty text."""
    with _open(source, "user") as table:
        user = _id_column(table, "user")
        names = table.names or _movielens_names(table)
        columns = {c: re.sub(r":(token|float)(_seq)?$", "", n) for c, n in enumerate(names)}
        columns = {c: name for c, name in columns.items() if c != user and name}
        cells, ids = _load(table, {"user": user} | {f"a{c}": c for c in columns}, "user")
        frame = pd.DataFrame(
            {c: cells.coded(f"a{c}").texts() for c in columns}, index=range(len(ids))
        )
        frame = frame.assign(user=ids)[ids != ""].drop_duplicates()
        if len(repeats := frame.index[frame["user"].duplicated()]):
            problem = f"user {shown(ids[repeats[0]])} is listed again with other attributes."
            raise cells.error("user", repeats[0], problem)
    return frame.astype("str").set_index("user").rename(columns=columns)


def _movielens_names(table: Table) -> list[str]:
    if table.width == 5:
        if set(table.sample[1]) <= {"F", "M"}:
            return ["user", "gender", "age", "occupation", "zip_code"]
        if set(table.sample[2]) <= {"F", "M"}:
            return ["user", "age", "gender", "occupation", "zip_code"]
    raise InputError(f"{table.source} needs a header that names its columns, such as user,country.")
