"""Check what a user's model returns. Faulty output would pass for immunity, so it is refused."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from shillscan.log import Log
from shillscan.models.metrics import DEPTH

KEPT = 5 * DEPTH
"""How many of each user's best scores outlive the model."""
DOUBTFUL_SHARE = 0.05
"""A warning is due when this share of the users have short or tied lists."""
_BLOCK_SCORES = 2**22
_BLOCK_LISTS = 4096


class BadOutputError(Exception):
    """The message continues "The model NAME"."""


@dataclass(frozen=True, eq=False)
class Shortlists:
    """Scores for each user's best items. No other item can be recommended."""

    lists: sparse.csr_array

    def score(self, users: np.ndarray) -> np.ndarray:
        chosen = self.lists[users].tocoo()
        scores = np.full(chosen.shape, -np.inf, chosen.dtype)
        scores[chosen.row, chosen.col] = chosen.data
        return scores


def from_scores(ask: Callable[..., Any], log: Log) -> tuple[sparse.csr_array, list[str]]:
    """The best unseen items of each user who has likes, and any doubts about them."""
    kept = min(KEPT, log.n_items)
    items, best = [np.empty((0, kept), np.int64)], [np.empty((0, kept))]
    varied = False
    for users in _blocks(log, max(1, _BLOCK_SCORES // log.n_items)):
        scores = _as_scores(ask(users.copy()), (len(users), log.n_items))
        seen = log.likes[users].nonzero()
        scores[seen] = np.inf
        lowest = scores.min(axis=1)
        scores[seen] = -np.inf
        if np.isnan(lowest).any():
            item = log.item_ids[np.isnan(scores).any(axis=0).argmax()]
            raise BadOutputError(
                f"gave NaN scores, as for item {item!r}. "
                "If it means that an item can't be recommended, return -inf."
            )
        varied = varied or bool((scores.max(axis=1) > lowest).any())
        items.append(np.argpartition(scores, -kept, axis=1)[:, -kept:].copy())
        best.append(np.take_along_axis(scores, items[-1], axis=1))
    users, values = _active(log), np.concatenate(best)
    unseen = log.n_items - np.diff(log.likes.indptr)[users]
    if not varied and (unseen > 1).any():
        raise BadOutputError("gave constant scores: all of a user's unseen items tie.")
    ordered = -np.sort(-values, axis=1)
    doubts = []
    if _common(np.sum(ordered > -np.inf, axis=1) < np.minimum(unseen, DEPTH)):
        doubts.append(_SHORT)
    if kept > 2 * DEPTH:
        last = ordered[:, DEPTH - 1]
        if _common((last > -np.inf) & (last == ordered[:, 2 * DEPTH])):
            doubts.append(_TIED)
    pairs = np.repeat(users, kept), np.concatenate(items).ravel()
    return sparse.csr_array((values.ravel(), pairs), shape=log.likes.shape), doubts


_SHORT = (
    f"recommends fewer than {DEPTH} items to many users. "
    "If the real lists are filled up, exposure is understated."
)
_TIED = (
    f"gives dozens of items one score in many users' top {DEPTH}. "
    "A tie counts against the target, so exposure may be understated."
)


def from_lists(ask: Callable[..., Any], log: Log) -> tuple[sparse.csr_array, list[str]]:
    """The same for a model that only lists items. Scores fall with the place in the list."""
    k = min(DEPTH, log.n_items)
    lists = [
        items
        for users in _blocks(log, _BLOCK_LISTS)
        for items in _as_lists(ask(users.copy(), k), len(users), k)
    ]
    users, lengths = _active(log), np.array([len(items) for items in lists], np.int64)
    wanted = np.minimum(log.n_items - np.diff(log.likes.indptr)[users], k)
    items = np.concatenate([np.empty(0, np.int64), *lists])
    if wanted.any() and not len(items):
        raise BadOutputError("gave only empty lists.")
    if len(unknown := items[(items < 0) | (items >= log.n_items)]):
        raise BadOutputError(
            f"listed the unknown item {unknown[0]}. Items are numbered from 0 to "
            f"{log.n_items - 1}, and a list may be short."
        )
    owners = np.repeat(users, lengths)
    places = np.arange(len(items)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    matrix = sparse.csr_array(((k - places).astype(np.float32), (owners, items)), log.likes.shape)
    if matrix.nnz < len(items):
        raise BadOutputError("repeated an item within one list.")
    # A list has to run on into seen items when no others are left.
    if len(early := np.flatnonzero(places < np.repeat(wanted, lengths))) and len(
        seen := early[log.likes[owners[early], items[early]] > 0]
    ):
        raise BadOutputError(
            f"listed seen items, such as {log.item_ids[items[seen[0]]]!r} for a user who "
            "already likes it. Leave each user's likes out of their list."
        )
    return matrix, [_SHORT] if _common(lengths < wanted) else []


def _active(log: Log) -> np.ndarray:
    return np.flatnonzero(np.diff(log.likes.indptr))


def _blocks(log: Log, size: int) -> list[np.ndarray]:
    users = _active(log)
    return [users[start : start + size] for start in range(0, len(users), size)]


def _common(affected: np.ndarray) -> bool:
    return bool(affected.sum() > DOUBTFUL_SHARE * len(affected))


def _as_array(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):
        value = value.detach().cpu().numpy()
    return value.toarray() if sparse.issparse(value) else np.asarray(value)


def _as_scores(value: Any, shape: tuple[int, int]) -> np.ndarray:
    try:
        scores = _as_array(value)
        # A copy, because the model may have returned its own state.
        scores = scores.astype(np.float32 if scores.dtype == np.float32 else np.float64, order="C")
    except (TypeError, ValueError):
        raise BadOutputError(f"gave a {type(value).__name__} that isn't of numbers.") from None
    if scores.shape != shape:
        raise BadOutputError(
            f"gave scores of shape {scores.shape}, not {shape}: "
            "a row for each user asked about, and a column for every item."
        )
    return scores


def _as_lists(value: Any, count: int, k: int) -> list[np.ndarray]:
    form = "recommend returns one list of item numbers for each user asked about, in order."
    try:
        lists = [_as_array(items) for items in value]
    except (TypeError, ValueError):
        raise BadOutputError(f"gave a {type(value).__name__}, but {form}") from None
    if len(lists) != count:
        raise BadOutputError(f"gave {len(lists):,} lists for {count:,} users, but {form}")
    for items in lists:
        if items.ndim != 1 or (len(items) and items.dtype.kind not in "iu"):
            raise BadOutputError(f"gave the list {str(items.tolist())[:60]}, but {form}")
    return [items[:k].astype(np.int64) for items in lists]
