"""Event logs: which of view, cart, purchase and refund are likes."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from shillscan.errors import InputError
from shillscan.log.log import Log
from shillscan.log.tables import Cells, Coded, shown

_BROWSING = re.compile(
    r"(page|product|item)?[ _-]?(view|click|impression|visit|browse|pv|detail)(s|ed)?([ _-]?item)?"
    r"|(add(ed)?[ _-]?(to)?[ _-]?)?(cart|basket|wishlist)"
).fullmatch


def read_events(
    cells: Cells, kept: np.ndarray | None, like_events: Sequence[str] | None, must_occur: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """Which kept rows are likes and which are mere browsing; None if the user hasn't said."""
    table, column = cells.table, cells.coded("event")
    events = Coded(
        column.codes if kept is None else column.codes[kept],
        [value.strip().casefold() for value in column.values],
    )
    counts: Counter[str] = Counter()
    for event, count in zip(events.values, np.bincount(events.codes).tolist(), strict=False):
        counts[event] += count
    counts = +counts
    seen = ", ".join(f"{shown(event)} ({count:,})" for event, count in counts.most_common(10))
    label = table.label(cells.roles["event"])
    if like_events is None:
        if set(counts) != {""}:
            table.warnings.append(
                f"The events in {label} are unexplained, so all count alike: {seen}. "
                "Say which are likes with --like-events, or confirm with --event-col none."
            )
        return None
    likes = {event.casefold() for event in like_events}
    if must_occur and (unknown := sorted(likes - set(counts))):
        raise InputError(
            f"--like-events: {table.source} has no event {shown(unknown[0])} in {label}. "
            f"It has {seen}."
        )
    table.notes.append(f"Events: {seen}.")
    liked = events.rows_where(likes.__contains__)
    return liked, events.rows_where(_BROWSING) & ~liked


def keep_likes_through_browsing(log: Log, browsing: np.ndarray) -> np.ndarray:
    """`liked`, where a view or a click repeats the verdict of its pair's previous row.

    The latest row of a pair decides. A refund should undo a purchase; another look should not.
    """
    keys = log.pair_keys()
    order = np.lexsort([keys] if log.times is None else [log.times.view(np.int64), keys])
    decides = ~browsing[order] | (np.diff(keys[order], prepend=-1) != 0)
    deciding = np.maximum.accumulate(np.where(decides, np.arange(len(log)), 0))
    liked = np.empty(len(log), bool)
    liked[order] = log.liked[order[deciding]]
    return liked
