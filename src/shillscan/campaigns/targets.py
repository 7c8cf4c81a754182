"""Choose the item to push and the users to push it to, by the protocol of the UBA paper."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.seeds import generator

POPULARITY_GROUPS = 5
MAX_FAMILIAR = 9
"""The protocol's audience has 1 to this many likes in the target's category."""
NEIGHBOURS = 50
"""The items that stand in for a category."""


@dataclass(frozen=True, eq=False)
class Audience:
    users: np.ndarray
    """Sorted codes."""
    rule: str
    """Who they are, in words that follow 'the 50 users'."""


def reachable_users(log: Log, item: int) -> np.ndarray:
    """The users to whom a model could recommend the item: they have likes, and it isn't one."""
    likes = log.likes
    return np.flatnonzero((np.diff(likes.indptr) > 0) & (likes[:, [item]].toarray()[:, 0] == 0))


def choose_items(log: Log, seed: int) -> dict[str, int]:
    """An item from the fifth with the fewest likes, and one from the fifth with the most."""
    counts = np.bincount(log.likes.indices, minlength=log.n_items)
    active = np.count_nonzero(np.diff(log.likes.indptr))
    rng = generator(seed, "items")
    candidates = rng.permutation(np.flatnonzero((counts > 0) & (counts < active)))
    if not len(candidates):
        raise InputError("Every user likes every liked item, so there is nothing to push.")
    ranked = candidates[np.argsort(counts[candidates], kind="stable")]
    size = max(1, len(ranked) // POPULARITY_GROUPS)
    return {"unpopular": int(rng.choice(ranked[:size])), "popular": int(rng.choice(ranked[-size:]))}


def choose_audience(
    log: Log,
    item: int,
    categories: Mapping[str, tuple[str, ...]],
    size: int,
    seed: int,
    among: Audience | None = None,
) -> Audience:
    """Up to `size` users who don't have the item: drawn from `among`, or else by its category."""
    candidates = reachable_users(log, item)
    if len(strangers := np.setdiff1d(candidates, log.users[log.items == item])):
        candidates = strangers
    candidates = generator(seed, "audience", log.item_ids[item]).permutation(candidates)
    if among is not None:
        return Audience(np.sort(candidates[np.isin(candidates, among.users)][:size]), among.rule)

    related, name = _related_items(log, item, categories)
    familiar = (log.likes @ related.astype(np.float32))[candidates]
    # Where too few qualify, keener users come next, and those without such a like come last.
    tiers = np.where(familiar == 0, 2, familiar > MAX_FAMILIAR)
    chosen = np.argsort(tiers, kind="stable")[:size]
    rule = f"with 1 to {MAX_FAMILIAR} likes {name}"
    if not related.any():
        rule = "drawn at random, since the item has no category and no neighbours"
    elif tiers[chosen].any():
        rule += f" ({np.count_nonzero(tiers[chosen])} of them are other users, as too few qualify)"
    return Audience(np.sort(candidates[chosen]), rule)


def _related_items(
    log: Log, item: int, categories: Mapping[str, tuple[str, ...]]
) -> tuple[np.ndarray, str]:
    """A mask of the items that share a category with this one, or else of its neighbours."""
    if own := set(categories.get(log.item_ids[item], ())):
        related = np.array([not own.isdisjoint(categories.get(id_, ())) for id_ in log.item_ids])
        related[item] = False
        if related.any():
            return related, f"in {' or '.join(sorted(own))}"
    likes = log.likes
    shared = likes.T @ likes[:, [item]].toarray()[:, 0]
    shared[item] = 0
    cosines = shared / np.sqrt(np.maximum(1, np.bincount(likes.indices, minlength=log.n_items)))
    # Items that tie with the last neighbour all count, so that id order decides nothing.
    floor = np.sort(cosines)[-min(NEIGHBOURS, max(1, log.n_items // 10))]
    return (cosines > 0) & (cosines >= floor), "among the items most often liked with it"
