"""Which column of a log is the user, the item, the rating, the time and the event."""

import re
from collections.abc import Callable

import numpy as np

from shillscan.errors import InputError
from shillscan.log.names import LIKE_COLUMN, ambiguity, listing, named_columns, plain_name
from shillscan.log.ratings import NO_VALUE, number
from shillscan.log.tables import Table, shown
from shillscan.log.times import GROUPED_NUMBER

ROLES = ("user", "item", "rating", "time", "event")
Choice = str | int | None

_DATE = re.compile(
    r"\b\d{1,4}([-/.])\d{1,2}\1\d{2,4}(\b|T)|\b\d{4}[-/.]\d\d?[-/.]\d|"
    r"(?=.*\d\d)\b(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ ,.-]+\d"
).search
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])?").fullmatch
_ASIN = re.compile(r"B[0-9A-Z]{9}|\d{9}[\dX]").fullmatch
_REVIEWER = re.compile(r"A[0-9A-Z]{9,27}").fullmatch


def choose_columns(table: Table, choices: dict[str, Choice]) -> dict[str, int]:
    """The column of each role that the log has.

    Besides `ROLES`, `clock` is a time of day kept beside a date, and `like` is `LIKE_COLUMN`.
    """
    if table.width < 2:
        fix = ""
        if table.form.startswith("JSON"):
            fix = " Each object at the top level must be one row."
        elif table.form.startswith("one column"):
            fix = " Separate columns with commas, tabs, semicolons, pipes, spaces or '::'."
        raise InputError(f"{table.source} has one column, and a log needs a user and an item.{fix}")
    roles: dict[str, int] = {}
    for role, choice in choices.items():
        if choice is not None and (column := _given(table, role, choice)) is not None:
            if column in roles.values():
                raise InputError(f"{table.source}: {table.label(column)} is given two roles.")
            roles[role] = column
    wanted = [role for role in ROLES if choices[role] is None]
    (_by_name if table.names else _by_position)(table, roles, wanted)
    _join_date_and_clock(table, roles)
    if table.names and LIKE_COLUMN in table.names:
        roles["like"] = table.names.index(LIKE_COLUMN)
    if unused := _free(table, roles):
        table.notes.append(f"Not used: {listing(table, unused)}.")
        _point_out(table, unused, [role for role in wanted if role not in roles])
    return {role: roles[role] for role in (*ROLES, "clock", "like") if role in roles}


def _given(table: Table, role: str, choice: str | int) -> int | None:
    text, names = str(choice), table.names or []
    found = [column for column, name in enumerate(names) if name == text]
    if not found or isinstance(choice, int):
        if text.isdecimal():
            if not 1 <= int(text) <= table.width:
                raise InputError(
                    f"--{role}-col is {text}, but {table.source} has columns 1 to {table.width}."
                )
            return int(text) - 1
        if text.lower() == "none" and role not in ("user", "item"):
            return None
        found = [c for c, name in enumerate(names) if plain_name(name) == plain_name(text)]
    if len(found) > 1:
        raise ambiguity(table, role, found, f"Give its position with --{role}-col.")
    if not found:
        has = listing(table, range(table.width)) if names else "no header, so give a position"
        raise InputError(f"--{role}-col: {table.source} has no column {shown(text)}. It has {has}.")
    return found[0]


def _free(table: Table, roles: dict[str, int]) -> list[int]:
    """The columns without a role, except the empty and unnamed."""
    return [
        column
        for column in range(table.width)
        if column not in roles.values()
        and (any(table.sample[column]) or (table.names and table.names[column]))
    ]


def _by_name(table: Table, roles: dict[str, int], wanted: list[str]) -> None:
    for role in wanted:
        found = named_columns(table, role, roles.values())
        if len(found) > 1:
            raise ambiguity(table, role, found, f"Choose with --{role}-col.")
        if found:
            roles[role] = found[0]
    missing = [role for role in ("user", "item") if role not in roles]
    free = _free(table, roles)
    if len(missing) == len(free) == 1 and plain_name((table.names or [])[free[0]]) in _OTHER_IDS:
        roles[missing[0]] = free[0]
    elif missing:
        raise InputError(
            f"{table.source}: can't tell which column is the {' and which the '.join(missing)}. "
            f"It has {listing(table, range(table.width))}. "
            f"Choose with {' and '.join(f'--{role}-col' for role in missing)}."
        )


_OTHER_IDS = ("id", "name", "title")
"""Names that can be the user or the item when no other column is left for it."""


def _by_position(table: Table, roles: dict[str, int], wanted: list[str]) -> None:
    """User and item come first. The other columns are told by what they hold."""
    ids = [role for role in ("user", "item") if role in wanted]
    _check_first_row(table, ids_given=not ids)
    if len(ids) == 2 and _most(table, 0, _ASIN) and _most(table, 1, _REVIEWER):
        table.notes.append("Amazon product ids come first, and reviewer ids second.")
        ids.reverse()
    for role in ids:
        column = next((c for c in range(table.width) if c not in roles.values()), None)
        if column is None or _most(table, column, _DATE):
            raise InputError(
                f"{table.source} has no header, and doesn't start with a user and an item. "
                "Give their positions with --user-col and --item-col."
            )
        roles[role] = column
    free = _free(table, roles)
    times = [column for column in free if _holds_times(table, column)]
    numbers = [c for c in free if c not in times and _most(table, c, _is_number)]
    if "time" in wanted:
        if not times and table.width == 4 and numbers == [2, 3] and _counts_up(table):
            times = [numbers.pop()]
        if len(times) > 1:
            raise ambiguity(table, "time", times, "Choose with --time-col.")
        if times:
            roles["time"] = times[0]
    if "rating" in wanted:
        # Flags after a third column of stars, such as labels, are no rivals to it.
        if numbers[:1] == [2] and _holds_stars(table, 2) and _numbers(table, 2).max() > 1:
            numbers = [c for c in numbers if c == 2 or np.abs(_numbers(table, c)).max() > 1]
        if len(numbers) > 1:
            fix = "Choose with --rating-col (or 'none')"
            if table.form.startswith("space"):
                fix += ", or add --layout adjacency if the lines list each user's items"
            raise ambiguity(table, "rating", numbers, f"{fix}.")
        if numbers:
            roles["rating"] = numbers[0]
        elif table.width > 2 and 2 not in roles.values() and not _values(table, 2):
            roles["rating"] = 2


def _check_first_row(table: Table, ids_given: bool) -> None:
    """Pandas writes 0, 1, 2 as the header of unnamed columns, and row numbers in front."""
    first = [column[0] for column in table.sample if column]
    numbers = [str(n) for n in range(table.width)]
    if table.width > 2 and first == ["", *numbers[:-1]] and not ids_given:
        raise InputError(
            f"{table.source} seems to have row numbers in column 1, and numbers for a header. "
            "Name the columns in its first line, such as ,user,item,rating."
        )
    if table.width > 2 and first == numbers:
        table.warnings.append(
            f"The first row ({', '.join(first[:4])}) is read as data. If it numbers the columns, "
            "remove it."
        )


def _join_date_and_clock(table: Table, roles: dict[str, int]) -> None:
    if "time" not in roles:
        return
    time, free = roles["time"], _free(table, roles)
    if _most(table, time, _CLOCK):
        dates = [column for column in free if _most(table, column, _DATE)]
        if len(dates) == 1:
            roles.update(time=dates[0], clock=time)
    elif _most(table, time, lambda text: _DATE(text) and ":" not in text):
        clocks = named_columns(table, "time", roles.values()) if table.names else [time + 1]
        if len(clocks) == 1 and clocks[0] in free and _most(table, clocks[0], _CLOCK):
            roles["clock"] = clocks[0]


def _point_out(table: Table, unused: list[int], absent: list[str]) -> None:
    """Warn of columns that look as if they should have played a role."""
    looks = {
        "rating": (_holds_stars, "ratings", "--rating-col"),
        "time": (_holds_times, "times", "--time-col"),
        "event": (_holds_events, "events", "--event-col and --like-events"),
    }
    # A column that a header leaves unnamed is a row number.
    unused = [column for column in unused if not table.names or table.names[column]]
    for role in absent:
        test, what, options = looks[role]
        if found := [column for column in unused if test(table, column)]:
            table.warnings.append(
                f"{table.label(found[0]).replace('c', 'C', 1)} may hold {what}, but isn't used. "
                f"Use it with {options}, or confirm with --{role}-col none."
            )


def _values(table: Table, column: int) -> list[str]:
    return [text for text in table.sample[column] if text.casefold() not in NO_VALUE]


def _most(table: Table, column: int, test: Callable[[str], object]) -> bool:
    """Whether the sample mostly passes. The rest will be named as faults when it is read."""
    values = _values(table, column)
    return bool(values) and 2 * sum(bool(test(text[:80])) for text in values) >= len(values)


def _is_number(text: str) -> bool:
    return number(text) is not None


def _numbers(table: Table, column: int) -> np.ndarray:
    return np.array([n for text in _values(table, column) if (n := number(text)) is not None])


def _holds_times(table: Table, column: int) -> bool:
    def is_time(text: str) -> bool:
        if re.fullmatch(GROUPED_NUMBER, text):
            text = re.sub(r"\D", "", text)
        compact_date = re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", text)
        return bool(_DATE(text) or compact_date) or (number(text) or 0) >= 1e8

    return _most(table, column, is_time)


def _holds_stars(table: Table, column: int) -> bool:
    return _most(table, column, _is_number) and np.abs(_numbers(table, column)).max() <= 10


def _holds_events(table: Table, column: int) -> bool:
    verbs = r"view|click|cart|purchas|buy|bought|order|refund|return|cancel|like|play|^pv$|^fav"
    values = set(_values(table, column))
    return 1 < len(values) <= 20 and any(
        len(v) < 25 and re.search(verbs, v.lower()) for v in values
    )


def _counts_up(table: Table) -> bool:
    """Whether stars are followed by larger whole numbers, as in MovieLens's order of columns."""
    last = _numbers(table, 3)
    return _holds_stars(table, 2) and last.max() > 10 and not (last % 1).any()
