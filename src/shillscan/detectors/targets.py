"""The items that a set of suspect accounts has in common, beyond chance."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from shillscan.attacks import Goal
from shillscan.log import Log

CHANCE = 1e-3
"""The probability that any item passes the test when suspects act like everyone else."""
MIN_ACCOUNTS = 3
MIN_ODDS_RATIO = 3.0
"""In a large log a slight excess is significant too, and means no more than a shared taste."""
MIN_COVERAGE = 0.6
"""The share of a group that must act on a further item for it to be a target of that group."""
MIN_RELATIVE_SHARE = 0.7
"""And the group's share of that item's accounts, relative to its share of the main target's."""


@dataclass(frozen=True)
class Act:
    """A way to push or nuke an item."""

    goal: Goal
    wording: str
    """With ``{}`` for the item."""


@dataclass(frozen=True)
class Target:
    item: int
    act: Act
    suspects: int
    """How many accounts of the group did `act` to the item."""
    others: int
    """How many accounts that aren't suspects did."""


@dataclass(frozen=True, eq=False)
class Group:
    accounts: np.ndarray
    targets: list[Target]
    """The first is the one that all the accounts share."""


class Deeds:
    """Who did which act to which item."""

    def __init__(self, log: Log) -> None:
        rows = log.latest
        self.by_act = {
            act: rows.take(mask).sorted_matrix(np.ones(mask.sum(), np.int32))
            for act, mask in _acts(rows).items()
        }
        self.totals = [done.sum(axis=0) for done in self.by_act.values()]
        self.popularity = np.bincount(rows.items, minlength=log.n_items)
        self.active = np.bincount(rows.users, minlength=log.n_users) > 0


class TargetTest:
    """A binomial test for each act and item: are too many of those who did it suspects?

    Arrays have one column for each act and item: ``act * n_items + item``.
    """

    def __init__(self, deeds: Deeds, suspects: np.ndarray) -> None:
        self._acts, blocks = list(deeds.by_act), deeds.by_act.values()
        self._popularity, self._n_items = deeds.popularity, len(deeds.popularity)
        self._suspects = np.flatnonzero(suspects)
        self._done = sparse.hstack([block[self._suspects] for block in blocks], format="csr")
        self._hits = self._done.sum(axis=0)
        self._others = np.concatenate(deeds.totals) - self._hits
        self._odds = np.concatenate(
            [
                _odds(np.diff(block.indptr), totals, suspects, deeds.active)
                for block, totals in zip(blocks, deeds.totals, strict=True)
            ]
        )

    def item_surprise(self) -> np.ndarray:
        """Each item's largest surprise over the acts."""
        return self._surprise(self._hits, slice(None)).reshape(-1, self._n_items).max(axis=0)

    def groups(self, known_targets: np.ndarray | None = None) -> list[Group]:
        """Disjoint groups of suspects, the most surprising first.

        A group explains its accounts, so that their fillers don't pass for targets. With the mask
        `known_targets`, those items are the targets, and need no test.
        """
        known = None if known_targets is None else np.tile(known_targets, len(self._acts))
        columns = np.flatnonzero(self._passes(self._hits, np.arange(len(self._hits)), known))
        # Surprises only fall as groups leave, so a stale one is checked when it reaches the top.
        surprises = self._surprise(self._hits[columns], columns)
        queue = sorted(zip((-surprises).tolist(), columns.tolist(), strict=True))
        by_column = self._done.tocsc()
        free = np.ones(len(self._suspects), bool)
        groups = []

        def free_members(column: int) -> np.ndarray:
            members = by_column.indices[by_column.indptr[column] : by_column.indptr[column + 1]]
            return members[free[members]]

        while queue:
            _, column = heapq.heappop(queue)
            members = free_members(column)
            if not self._passes(np.array(len(members)), column, known):
                continue
            entry = (-float(self._surprise(np.array(len(members)), column)), column)
            if queue and entry > queue[0]:
                heapq.heappush(queue, entry)
                continue
            # The shared item may be camouflage, and lead on to the true target.
            lead = int(self._shared(members, known)[0][0])
            members = free_members(lead)
            free[members] = False
            groups.append(Group(self._suspects[members], self._targets(members, lead, known)))
        return groups

    def _shared(
        self, members: np.ndarray, known: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The columns that most members share, and how many do; the likeliest target first.

        That is the item that owes most of its accounts to them: camouflage is popular without them.
        """
        columns, hits = np.unique(self._done[members].indices, return_counts=True)
        chosen = self._passes(hits, columns, known) & (hits >= MIN_COVERAGE * len(members))
        columns, hits = columns[chosen], hits[chosen]
        shares = hits / self._popularity[columns % self._n_items]
        order = np.lexsort((-self._surprise(hits, columns), -shares))
        if known is None:
            order = order[shares[order] >= MIN_RELATIVE_SHARE * shares.max()]
        return columns[order], hits[order]

    def _targets(self, members: np.ndarray, lead: int, known: np.ndarray | None) -> list[Target]:
        targets: dict[int, Target] = {}
        for column, hits in [
            (lead, len(members)),
            *zip(*self._shared(members, known), strict=True),
        ]:
            act, item = divmod(int(column), self._n_items)
            target = Target(item, self._acts[act], int(hits), int(self._others[column]))
            targets.setdefault(item, target)
        return list(targets.values())

    def _surprise(self, hits: np.ndarray, columns: np.ndarray | slice | int) -> np.ndarray:
        """Minus the decimal logarithm of the chance of so many hits.

        This is Chernoff's bound on the binomial tail, which doesn't underflow as the tail does.
        """
        total = hits + self._others[columns]
        expected = total * self._odds[columns] / (1 + self._odds[columns])
        nats = special.rel_entr(hits, expected) + special.rel_entr(total - hits, total - expected)
        return np.where(hits > expected, nats / np.log(10), 0.0)

    def _passes(
        self, hits: np.ndarray, columns: np.ndarray | int, known: np.ndarray | None
    ) -> np.ndarray:
        if known is not None:
            return known[columns] & (hits >= MIN_ACCOUNTS)
        return (
            (hits >= MIN_ACCOUNTS)
            & (hits >= MIN_ODDS_RATIO * self._odds[columns] * self._others[columns])
            & (self._surprise(hits, columns) >= np.log10(self._n_items / CHANCE))
        )


def _acts(rows: Log) -> dict[Act, np.ndarray]:
    if rows.ratings is None or rows.scale is None:
        return {Act("push", "interacted with {}" if rows.liked.all() else "liked {}"): rows.liked}
    return {
        Act("push", "gave {} the top rating"): rows.ratings >= rows.scale.high,
        Act("push", "liked {}"): rows.liked,
        Act("nuke", "gave {} the lowest rating"): (rows.ratings <= rows.scale.low) & ~rows.liked,
        Act("nuke", "rated {} low"): (rows.ratings < (rows.scale.low + rows.scale.high) / 2)
        & ~rows.liked,
    }


def _odds(
    lengths: np.ndarray, totals: np.ndarray, suspects: np.ndarray, active: np.ndarray
) -> np.ndarray:
    """For each item, the odds that an account that acts on it by chance is a suspect.

    Busy accounts act on more items, but on each at most once: for a rare item the odds follow the
    two sides' rows, and for a popular one their heads. They are never put below the latter, as
    short profiles favour popular items.
    """
    rows = max(totals.sum(), 1)
    grid = np.geomspace(1 / rows, 1, 24)

    def expected_actors(side: np.ndarray) -> np.ndarray:
        counts = np.bincount(lengths[side])
        sizes = np.flatnonzero(counts)
        return -np.expm1(-np.outer(grid, sizes)) @ counts[sizes]

    by_activity = expected_actors(suspects) / np.maximum(expected_actors(~suspects), grid)
    by_heads = max(np.sum(suspects & active), 1) / max(np.sum(~suspects & active), 1)
    return np.maximum(np.interp(totals / rows, grid, by_activity), by_heads)
