"""Filters, splits and samples of a log. None depends on the order of its rows."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from shillscan.errors import InputError
from shillscan.log.log import Log
from shillscan.seeds import generator


def align(logs: Sequence[Log], extra_items: Iterable[str] = ()) -> list[Log]:
    """The logs, all coded against the sorted union of their ids and `extra_items`."""
    user_ids = _sorted_union([log.user_ids for log in logs])
    item_ids = _sorted_union([*(log.item_ids for log in logs), extra_items])
    return [log.with_ids(user_ids, item_ids) for log in logs]


def _sorted_union(groups: Iterable[Iterable[str]]) -> np.ndarray:
    # A dict keeps the sorted runs, which Python's sort merges in linear time.
    return np.array(sorted({id_: None for ids in groups for id_ in ids}), dtype=object)


def k_core(log: Log, k: int) -> Log:
    """The largest part in which every user and every item has at least `k` likes.

    Users and items that remain keep all their rows with each other; the other ids are dropped.
    """
    if k < 0:
        raise InputError(f"k must be at least 0, not {k}.")
    by_user, by_item = log.likes, log.likes.T.tocsr()
    user_likes, item_likes = np.diff(by_user.indptr), np.diff(by_item.indptr)
    kept_users, kept_items = np.ones(log.n_users, bool), np.ones(log.n_items, bool)
    users, items = np.flatnonzero(user_likes < k), np.flatnonzero(item_likes < k)
    # Each round looks only at the neighbours of what fell, so long chains stay cheap.
    while len(users) or len(items):
        kept_users[users] = kept_items[items] = False
        hit_items, hit_users = by_user[users].indices, by_item[items].indices
        np.subtract.at(item_likes, hit_items, 1)
        np.subtract.at(user_likes, hit_users, 1)
        users = np.unique(hit_users[kept_users[hit_users] & (user_likes[hit_users] < k)])
        items = np.unique(hit_items[kept_items[hit_items] & (item_likes[hit_items] < k)])
    core = log.take(kept_users[log.users] & kept_items[log.items])
    if not len(core):
        raise InputError(f"No part of the log gives every user and item {k} likes. Lower k.")
    return core.with_ids(
        log.user_ids[np.bincount(core.users, minlength=log.n_users) > 0],
        log.item_ids[np.bincount(core.items, minlength=log.n_items) > 0],
    )


def split(log: Log, share: float, how: Literal["random", "time"], seed: int) -> tuple[Log, Log]:
    """The rest and about `share` held out, with the same codes and no pair on both sides."""
    if not 0 < share < 1:
        raise InputError(f"The held-out share must be between 0 and 1, not {share}.")
    if how == "time":
        return _split_by_time(log, share)
    if how != "random":
        raise InputError(f"Unknown split {how!r}. Choose random or time.")
    pairs = log.latest
    rng = generator(seed, "split")
    # Likes and the other pairs are drawn apart, so that each user keeps a like.
    groups = pairs.users.astype(np.int64) * 2 + pairs.liked
    sizes = np.bincount(groups, minlength=2 * log.n_users)
    quotas = np.floor(share * sizes + rng.random(len(sizes)))
    quotas[1::2] = np.minimum(quotas[1::2], sizes[1::2] - 1)
    order = np.argsort(groups << 31 | rng.integers(2**31, size=len(groups)), kind="stable")
    places = np.empty(len(pairs), np.int64)
    places[order] = np.arange(len(pairs)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held = pd.Index(log.pair_keys()).isin(pairs.pair_keys()[places < quotas[groups]])
    return log.take(~held), log.take(held)


def _split_by_time(log: Log, share: float) -> tuple[Log, Log]:
    """Rows without a time count as early. Later repeats of an early pair go to neither side:
    they would bring the future into training, or test what the model has already seen.
    """
    if log.times is None or np.isnat(log.times).all():
        raise InputError("A split by time needs times, and this log has none. Use --split random.")
    times = log.times.view(np.int64)
    moments, counts = np.unique(times[~np.isnat(log.times)], return_counts=True)
    later = (counts.sum() - np.cumsum(counts))[:-1]
    if not len(later):
        raise InputError("All rows have the same time, so it can't split them. Use --split random.")
    early = times <= moments[np.argmin(np.abs(later - share * len(log)))]
    keys = log.pair_keys()
    return log.take(early), log.take(~np.isin(keys, keys[early]))


def attacker_view(log: Log, share: float, include: Iterable[int], seed: int) -> Log:
    """The whole histories of `share` of the users who have rows, with the same codes.

    The users in `include` (codes) are always in it, and count towards the share.
    """
    if not 0 < share <= 1:
        raise InputError(f"The attacker's view must be a share above 0 and at most 1, not {share}.")
    active = np.bincount(log.users, minlength=log.n_users) > 0
    seen = np.zeros(log.n_users, bool)
    seen[np.fromiter(include, np.int64)] = True
    wanted = max(1, round(share * active.sum())) - (seen & active).sum()
    order = generator(seed, "view").permutation(np.flatnonzero(active))
    seen[order[~seen[order]][: max(0, wanted)]] = True
    return log.take(seen[log.users])
