"""The immutable interaction log."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shillscan.errors import InputError
from shillscan.log.reading import Reading
from shillscan.log.scale import Scale

ROW_FIELDS = ("users", "items", "liked", "ratings", "times")
MINUTE = 60_000_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Interactions in the input's order, repeated pairs included.

    Rows hold codes: positions in `user_ids` and `item_ids`, which keep the input's spelling.
    An id may have no rows, so that the parts of a split share their codes.
    """

    user_ids: np.ndarray
    """Distinct texts (dtype object)."""
    item_ids: np.ndarray
    users: np.ndarray
    """An int32 code for each row."""
    items: np.ndarray
    liked: np.ndarray
    """Whether each row is a like. Models train on likes alone."""
    ratings: np.ndarray | None = None
    """float64, NaN where a row has none. Present exactly when `scale` is."""
    times: np.ndarray | None = None
    """datetime64[us] in UTC, NaT where a row has none."""
    scale: Scale | None = None
    reading: Reading | None = None
    """How the log was read. Logs derived from it keep this, so it describes the input alone."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray):
                value.flags.writeable = False

    def __len__(self) -> int:
        return len(self.users)

    def __repr__(self) -> str:
        return f"<Log: {len(self):,} rows, {self.n_users:,} users, {self.n_items:,} items>"

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @cached_property
    def whole_day_times(self) -> bool:
        """Whether the times are mere dates: all at one time of day, or at a zone's midnights."""
        if self.times is None:
            return False
        times = self.times[~np.isnat(self.times)].view(np.int64)
        if not len(times) or (times % (15 * MINUTE)).any():
            return False
        # Summer time moves a zone's midnight by an hour.
        clock = np.unique(times % DAY)
        return len(clock) == 1 or (len(clock) == 2 and np.ptp(clock) in (HOUR, DAY - HOUR))

    def take(self, rows: np.ndarray) -> Self:
        """The chosen rows (a mask or positions), with the same codes."""
        columns = {name: getattr(self, name) for name in ROW_FIELDS}
        return replace(self, **{n: c[rows] for n, c in columns.items() if c is not None})

    def pair_keys(self) -> np.ndarray:
        """One number for each row, equal where user and item are."""
        return self.users.astype(np.int64) * self.n_items + self.items

    @cached_property
    def latest(self) -> Self:
        """One row for each (user, item) pair, sorted by user and item: what models see.

        The latest row wins, by time and then by position.
        """
        keys = self.pair_keys()
        if self.n_users * self.n_items * len(self) < 2**63:
            # Sorting numbers is several times as fast as sorting positions by them.
            order = np.sort(keys * len(self) + np.arange(len(self))) % max(1, len(self))
        else:
            order = np.argsort(keys, kind="stable")
        if self.times is not None and not np.diff(keys[order]).all():
            order = np.lexsort((self.times.view(np.int64), keys))
        return self.take(order[np.diff(keys[order], append=-1) != 0])

    @cached_property
    def likes(self) -> sparse.csr_array:
        """Users x items, 1 where the pair's latest row is a like. Columns are sorted."""
        rows = self.latest
        return rows.take(rows.liked).sorted_matrix(np.ones(rows.liked.sum(), np.float32))

    def sorted_matrix(self, values: np.ndarray) -> sparse.csr_array:
        """Users x items with one value a row, for rows sorted as in `latest`. Zeros stay."""
        starts = np.searchsorted(self.users, np.arange(self.n_users + 1)).astype(np.int32)
        return sparse.csr_array((values, self.items, starts), shape=(self.n_users, self.n_items))

    def user_codes(self, ids: Iterable[str]) -> np.ndarray:
        return _codes("user", self.user_ids, ids)

    def item_codes(self, ids: Iterable[str]) -> np.ndarray:
        return _codes("item", self.item_ids, ids)

    def with_ids(self, user_ids: np.ndarray, item_ids: np.ndarray) -> Self:
        """The same rows, coded against other ids, which must include all that have rows."""
        return replace(
            self,
            user_ids=user_ids,
            item_ids=item_ids,
            users=_positions(user_ids, self.user_ids)[self.users],
            items=_positions(item_ids, self.item_ids)[self.items],
        )

    def fingerprint(self) -> str:
        """A digest of everything that a result can depend on."""
        digest = hashlib.sha256(repr(self.scale).encode())
        for ids in (self.user_ids, self.item_ids):
            digest.update(repr(ids.tolist()).encode())
        for name in ROW_FIELDS:
            if (column := getattr(self, name)) is not None:
                digest.update(np.ascontiguousarray(column).view(np.uint8).data)
        return digest.hexdigest()


def _positions(known: np.ndarray, ids: np.ndarray) -> np.ndarray:
    return pd.Index(known, dtype=object).get_indexer(pd.Index(ids, dtype=object)).astype(np.int32)


def _codes(kind: str, known: np.ndarray, ids: Iterable[str]) -> np.ndarray:
    wanted = np.array(list(ids), dtype=object)
    codes = _positions(known, wanted)
    if len(unknown := wanted[codes < 0]):
        more = f" (and {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
        raise InputError(
            f"Unknown {kind} {unknown[0]!r}{more}. The log's {kind} ids look like {known[0]!r}."
        )
    return codes
