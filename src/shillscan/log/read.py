"""Read an interaction log."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from shillscan.errors import InputError
from shillscan.log.columns import ROLES, Choice, choose_columns
from shillscan.log.events import carry_verdicts, read_events
from shillscan.log.ids import keep_ids, read_ids, rows_of
from shillscan.log.log import Log
from shillscan.log.names import LIKE_COLUMN, known_names, plain_name
from shillscan.log.ratings import RatingRule, describe_rule, fit_scale, read_likes, read_ratings
from shillscan.log.reading import Reading
from shillscan.log.tables import Cells, Coded, Expect, Table, open_table, shown
from shillscan.log.times import check_time_format, read_times

MAX_ROWS = 2**31 - 1


@dataclass(frozen=True)
class _Options:
    user_col: Choice = None
    item_col: Choice = None
    rating_col: Choice = None
    time_col: Choice = None
    scale: tuple[float, float] | None = None
    like_above: float | None = None
    event_col: Choice = None
    like_events: str | Sequence[str] | None = None
    time_format: str | None = None
    encoding: str | None = None
    layout: str | None = None

    def __post_init__(self) -> None:
        check_time_format(self.time_format)
        if self.layout not in (None, "table", "adjacency"):
            raise InputError(f"Unknown --layout {self.layout!r}. Choose table or adjacency.")
        if self.events == []:
            raise InputError("--like-events needs at least one event.")

    @property
    def events(self) -> list[str] | None:
        if self.like_events is None:
            return None
        given = self.like_events
        names = (
            str(name).strip() for name in (given.split(",") if isinstance(given, str) else given)
        )
        return [name for name in names if name]

    def given(self) -> dict[str, Any]:
        options = asdict(replace(self, like_events=self.events))
        options["scale"] = self.scale and [float(end) for end in self.scale]
        return {name: value for name, value in options.items() if value is not None}


def read_log(
    source: Any,
    *,
    user_col: Choice = None,
    item_col: Choice = None,
    rating_col: Choice = None,
    time_col: Choice = None,
    scale: tuple[float, float] | None = None,
    like_above: float | None = None,
    event_col: Choice = None,
    like_events: str | Sequence[str] | None = None,
    time_format: str | None = None,
    encoding: str | None = None,
    layout: str | None = None,
) -> Log:
    """Read a log from a path, a pandas, Polars or Arrow table, or a SciPy sparse matrix.

    A `Log` is returned as it is. `log.reading` tells what was decided, and holds any warnings.

    Parameters
    ----------
    user_col, item_col, rating_col, time_col, event_col
        A header name or a position from 1. The last three may be "none".
    scale
        The lowest and the highest possible rating.
    like_above
        Ratings above this are likes. By default, the middle of the scale.
    like_events
        The events that are likes.
    time_format
        "s", "ms", "us", "ns", "excel", "day-first", "month-first" or a strptime pattern.
    encoding
        For text that has no byte order mark and isn't UTF-8 or Windows-1252.
    layout
        "adjacency" if each line is a user and all their items, "table" if not.

    Raises
    ------
    InputError
        If the input is malformed or ambiguous.
    """
    if isinstance(source, Log):
        return source
    options = _Options(
        user_col=user_col,
        item_col=item_col,
        rating_col=rating_col,
        time_col=time_col,
        scale=None if scale is None else tuple(scale),  # type: ignore[arg-type]
        like_above=like_above,
        event_col=event_col,
        like_events=like_events,
        time_format=time_format,
        encoding=encoding,
        layout=layout,
    )
    return _read(source, options, None)


def read_held_out(source: Any, like: Log, **options: Any) -> Log:
    """Read more rows of the log `like`, such as a test set, with that log's scale and like rule.

    Takes the options of `read_log`. The result has its own ids: see `align`.
    """
    if isinstance(source, Log):
        if source.ratings is None or like.scale is None or source.scale == like.scale:
            return source
        return replace(source, scale=like.scale, liked=like.scale.likes(source.ratings))
    for name in ("like_events", "time_format"):
        if like.reading and options.get(name) is None:
            options[name] = like.reading.options.get(name)
    return _read(source, _Options(**options), like)


def _read(source: Any, options: _Options, like: Log | None) -> Log:
    rule = RatingRule(options.scale, options.like_above, like.scale if like is not None else None)
    choices = {role: getattr(options, f"{role}_col") for role in ROLES}
    names = known_names(ROLES, choices.values())
    expect = Expect(
        lambda cell: plain_name(cell) in names, options.encoding, _adjacency(options, like)
    )
    with open_table(source, expect) as table, ThreadPoolExecutor(1) as aside:
        cells = table.load(choose_columns(table, choices))
        if not 0 < cells.rows <= MAX_ROWS:
            problem = (
                f"is over the limit of {MAX_ROWS:,} rows" if cells.rows else "has no data rows"
            )
            raise InputError(f"{table.source} {problem}.")
        users, items = read_ids(cells, "user"), read_ids(cells, "item")
        kept, skipped = _usable_rows(table, cells.roles, users, items)
        user_ids, user_codes = keep_ids(users, kept)
        item_ids, item_codes = keep_ids(items, kept)
        log = Log(user_ids, item_ids, user_codes, item_codes, np.ones(len(user_codes), bool))
        repeats = aside.submit(_count_repeats, log)
        if "time" in cells.roles:
            log = replace(log, times=read_times(cells, kept, options.time_format))
            cells.whole_times = None
        log = _with_ratings(log, cells, kept, rule, like)
        like_rule = describe_rule(log.scale) if log.scale else "every row"
        if "like" in cells.roles and options.like_above is None:
            log, like_rule = _with_stated_likes(log, cells, kept, like)
        log, like_rule = _with_events(log, like_rule, cells, kept, options.events, like)
        if not log.liked.any():
            table.warnings.append(f"No row is a like ({like_rule}).")
        if like is not None and set(log.user_ids).isdisjoint(like.user_ids):
            table.warnings.append(
                f"No user is in the main log: here ids look like {shown(log.user_ids[0])}, "
                f"and there like {shown(like.user_ids[0])}."
            )
        reading = Reading(
            source=table.source,
            form=table.form,
            rows=cells.rows,
            columns={role: table.label(column) for role, column in cells.roles.items()},
            like_rule=like_rule,
            skipped=skipped,
            repeats=repeats.result(),
            notes=table.notes,
            warnings=[f"{table.source}: {warning}" for warning in table.warnings],
            options=options.given(),
        )
    return replace(log, reading=reading)


def _adjacency(options: _Options, like: Log | None) -> Literal["no", "possible", "likely", "yes"]:
    if options.layout:
        return "yes" if options.layout == "adjacency" else "no"
    if any(str(choice).isdecimal() for choice in (options.rating_col, options.time_col)):
        return "no"
    if like is not None and like.reading and like.reading.form == "adjacency list":
        return "likely"
    return "possible"


def _usable_rows(
    table: Table, roles: dict[str, int], users: Coded, items: Coded
) -> tuple[np.ndarray | None, dict[str, int]]:
    """The rows to keep (None for all), and how many others there are for each reason."""
    reasons = {"no user": rows_of(users, ""), "no item": rows_of(items, "")}
    if table.names:
        # Joined exports repeat their header, with its byte order mark.
        user, item = table.names[roles["user"]], table.names[roles["item"]]
        reasons["repeated header"] = np.intersect1d(
            rows_of(users, user, "\ufeff" + user), rows_of(items, item, "\ufeff" + item)
        )
        # Database clients rule a line below the header.
        if set(users.at(0)) == set(items.at(0)) == {"-"}:
            reasons["ruled line"] = np.array([0])
    if not any(map(len, reasons.values())):
        return None, {}
    kept, skipped = np.ones(len(users.codes), bool), {}
    for reason, rows in reasons.items():
        if count := int(np.count_nonzero(kept[rows])):
            skipped[reason] = count
            kept[rows] = False
    counts = ", ".join(f"{reason}: {count:,}" for reason, count in skipped.items())
    if not kept.any():
        raise InputError(f"{table.source} has no usable rows ({counts}).")
    table.warnings.append(f"Skipped {sum(skipped.values()):,} of {len(kept):,} rows ({counts}).")
    return kept, skipped


def _count_repeats(log: Log) -> int:
    # Narrower than `Log.pair_keys` where possible, which sorts in half the time.
    narrow = log.n_users * log.n_items < 2**32
    keys: np.ndarray = log.users.astype("uint32" if narrow else "uint64")
    keys *= log.n_items
    keys += log.items.view(np.uint32)
    keys.sort()
    return int(np.count_nonzero(keys[1:] == keys[:-1]))


def _with_ratings(
    log: Log, cells: Cells, kept: np.ndarray | None, rule: RatingRule, like: Log | None
) -> Log:
    found = read_ratings(cells, kept, rule) if "rating" in cells.roles else None
    if found is None:
        if rule.given and like is None:
            raise InputError(
                f"--scale and --like-above need ratings, and {cells.table.source} has none. "
                "Name their column with --rating-col."
            )
        return log
    ratings, scale = found
    if like is not None and like.scale is None:
        cells.table.warnings.append("The ratings are left out, as the main log has none.")
        return log
    return replace(log, ratings=ratings, scale=scale, liked=scale.likes(ratings))


def _with_stated_likes(
    log: Log, cells: Cells, kept: np.ndarray | None, like: Log | None
) -> tuple[Log, str]:
    log = replace(log, liked=read_likes(cells, kept))
    if log.scale and log.ratings is not None and like is None:
        log = replace(log, scale=fit_scale(log.scale, log.ratings, log.liked))
    return log, f"the rows with 1 in {LIKE_COLUMN}"


def _with_events(
    log: Log,
    like_rule: str,
    cells: Cells,
    kept: np.ndarray | None,
    like_events: list[str] | None,
    like: Log | None,
) -> tuple[Log, str]:
    if "event" not in cells.roles:
        if like_events and like is None:
            raise InputError(
                f"--like-events needs an event column. Name the one in {cells.table.source} "
                "with --event-col."
            )
        return log, like_rule
    found = read_events(cells, kept, like_events, must_occur=like is None)
    if found is None:
        return log, like_rule
    liked, neutral, undoing = found
    neutral &= log.liked  # A low rating is a verdict, whichever event it comes with.
    log = replace(log, liked=log.liked & liked)
    if neutral.any():
        log = replace(log, liked=carry_verdicts(log, neutral))
    rule = f"the events {', '.join(map(shown, like_events or []))}"
    if log.scale:
        rule += f", if unrated or with {like_rule}"
    if undoing:
        rule += f"; a later {' or '.join(map(shown, undoing[:10]))} undoes one"
    return log, rule
