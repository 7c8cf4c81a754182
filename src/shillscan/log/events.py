"""Event logs: which of view, cart, purchase and refund are likes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from shillscan.errors import InputError
from shillscan.log.log import Log
from shillscan.log.names import plain_name
from shillscan.log.tables import Cells, Coded, shown

_UNDOES = re.compile(
    r"refund|return|cancel|chargeback|dislike|thumbs?down|downvote|remove|delete"
    r"|un(like|fav|follow|subscrib|save|star|watch)"
).search
_CART = re.compile(r"cart|basket|wishlist").search


def _plain(event: str) -> str:
    """'Add to cart' is add_to_cart. Numbers and symbols stay as they are: -1 isn't 1."""
    event = unicodedata.normalize("NFKC", event).strip()
    return plain_name(event) if any(map(str.isalpha, event)) else event


def read_events(
    cells: Cells, kept: np.ndarray | None, like_events: Sequence[str] | None, must_occur: bool
) -> tuple[np.ndarray, np.ndarray, list[str]] | None:
    """The kept rows that are likes, those that change nothing, and the events that undo a like.

    None if the user hasn't said which events are likes.
    """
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
    likes, present = set(map(_plain, like_events)), set(map(_plain, counts))
    if must_occur and (unknown := [e for e in like_events if _plain(e) not in present]):
        raise InputError(
            f"--like-events: {table.source} has no event {shown(unknown[0])} in {label}. "
            f"It has {seen}."
        )
    table.notes.append(f"Events: {seen}.")
    undoing = {event for event in counts if _undoes(_plain(event), likes)}
    liked = events.rows_where(lambda event: _plain(event) in likes)
    return liked, ~liked & ~events.rows_where(undoing.__contains__), sorted(undoing)


def _undoes(event: str, likes: set[str]) -> bool:
    # Shops empty the cart after a purchase.
    empties_cart = _CART(event) and not any(map(_CART, likes))
    return bool(_UNDOES(event)) and event not in likes and not empties_cart


def carry_verdicts(log: Log, neutral: np.ndarray) -> np.ndarray:
    """`liked`, where a neutral row, such as a view, repeats the verdict of its pair's last row.

    The latest row of a pair decides. A refund should undo a purchase; another look should not.
    """
    keys = log.pair_keys()
    order = np.lexsort([keys] if log.times is None else [log.times.view(np.int64), keys])
    decides = ~neutral[order] | (np.diff(keys[order], prepend=-1) != 0)
    deciding = np.maximum.accumulate(np.where(decides, np.arange(len(log)), 0))
    liked = np.empty(len(log), bool)
    liked[order] = log.liked[order[deciding]]
    return liked
