"""A study's data sets: their files, and the items that go by a name."""

from collections.abc import Mapping
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import create_model

from shillscan.campaigns.targets import choose_items
from shillscan.errors import InputError
from shillscan.log import Log, align, read_log
from shillscan.log.log import ROW_FIELDS
from shillscan.settings import Settings
from shillscan.studies.kinds import Id

_READ_FIELDS: dict[str, Any] = {
    name: (option.annotation, option.default)
    for name, option in signature(read_log).parameters.items()
    if option.kind is option.KEYWORD_ONLY
}
ReadOptions = create_model("ReadOptions", __base__=Settings, **_READ_FIELDS)
_DRAWN = ("popular", "unpopular")


def locate(folder: Path, file: str) -> Path:
    """The file, or else its gzipped twin."""
    twins = [folder / file, folder / f"{file}.gz"]
    return next((path for path in twins if path.exists()), twins[0])


class IdMap(Settings):
    """Two columns of a CSV file: the ids in the study's log, and those in the other log."""

    file: str
    here: str
    there: str

    def read(self, folder: Path) -> pd.Series:
        path = locate(folder, self.file)
        try:
            table = pd.read_csv(
                path, dtype=object, na_filter=False, usecols=[self.here, self.there]
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Can't read the ids in {path}: {error}.") from None
        if any(table[column].duplicated().any() for column in table):
            raise InputError(f"{path} must pair each id with one other, and it repeats an id.")
        return table.set_index(self.there)[self.here]


class Dislikes(Settings):
    """Another log, whose low ratings belong to a split that has kept only the likes.

    Attackers and detectors read them. Models train on likes, so no held-out like can leak.
    """

    log: str
    user_ids: IdMap | None = None
    item_ids: IdMap | None = None

    def add_to(self, log: Log, folder: Path) -> Log:
        other = read_log(locate(folder, self.log)).latest
        if log.scale is None or other.ratings is None:
            raise InputError(f"To add the dislikes in {self.log}, both logs need ratings.")
        low = other.take(~other.liked & ~log.scale.likes(other.ratings))
        users, items = (
            pd.Index(ids, dtype=object) if pairs is None else pairs.read(folder).reindex(ids).array
            for ids, pairs in ((low.user_ids, self.user_ids), (low.item_ids, self.item_ids))
        )
        known_users, known_items = np.asarray(users.isin(log.user_ids)), ~pd.isna(items)
        low = low.take(known_users[low.users] & known_items[low.items])
        low = replace(
            low.with_ids(low.user_ids[known_users], low.item_ids[known_items]),
            user_ids=np.asarray(users, object)[known_users],
            item_ids=np.asarray(items, object)[known_items],
            times=np.full(len(low), np.datetime64("NaT", "us")) if low.times is None else low.times,
        )
        log, low = align([log, low])
        low = low.take(~np.isin(low.pair_keys(), log.pair_keys()))
        if not len(low):
            raise InputError(f"{self.log} adds no dislike by a user of the log. Check the ids.")
        rows: dict[str, Any] = {
            name: np.concatenate([getattr(log, name), getattr(low, name)])
            for name in ROW_FIELDS
            if getattr(log, name) is not None
        }
        return replace(log, **rows)


class DataSet(Settings):
    """Paths start at the study's data folder."""

    log: str
    test: str | None = None
    valid: str | None = None
    items: str | None = None
    audience: str | None = None
    """The target users, except in parts that set ``audience.size``."""
    names: Mapping[str, Id] = {}
    """Item ids by the names that parts use, such as ``popular``."""
    read: ReadOptions | None = None
    dislikes: Dislikes | None = None

    @property
    def read_options(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True).get("read", {})

    def files(self) -> list[str]:
        named = [self.log, self.test, self.valid, self.items, self.audience]
        if more := self.dislikes:
            named += [more.log, *(ids.file for ids in (more.user_ids, more.item_ids) if ids)]
        return [file for file in named if file is not None]

    def read_log(self, folder: Path) -> Log:
        log = read_log(locate(folder, self.log), **self.read_options)
        return self.dislikes.add_to(log, folder) if self.dislikes else log

    def item_id(self, name: str, log: Log, seed: int) -> str:
        """The item that a part means: a named one, one drawn by popularity, or an id."""
        if name in _DRAWN and name not in self.names:
            return log.item_ids[choose_items(log, seed)[name]]
        return self.names.get(name, name)
