"""An audit's tables and record, as its sentences, tables and charts look things up in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shillscan.campaigns.scenario import Target
from shillscan.campaigns.targets import POPULARITY_GROUPS
from shillscan.log import Log

Tables = Mapping[str, pd.DataFrame]


def popularity(log: Log, targets: Sequence[Target]) -> dict[str, str]:
    """By item id: "unpopular" in the fifth with the fewest likes, "popular" in the top fifth."""
    likes = np.bincount(log.likes.indices)
    low, high = np.quantile(likes[likes > 0], [1 / POPULARITY_GROUPS, 1 - 1 / POPULARITY_GROUPS])
    kinds = {(True, False): "unpopular", (False, True): "popular"}
    return {t.id: kinds.get((t.likes <= low, t.likes >= high), "") for t in targets}


@dataclass(frozen=True)
class Item:
    id: str
    name: str
    """Such as "the popular item 7 (Heat)"."""
    short: str
    """Such as "the popular item", where that tells it from the others."""
    tag: str
    """Such as "7 (popular)", for a table."""
    users: int


@dataclass(frozen=True, eq=False)
class Facts:
    tables: Tables
    record: Mapping[str, Any]

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.record["settings"]

    @property
    def k(self) -> int:
        return self.settings["search"]["k"]

    @property
    def push(self) -> bool:
        return self.settings["goal"] == "push"

    @property
    def models(self) -> list[str]:
        return list(self.settings["models"])

    @property
    def defences(self) -> list[str]:
        """The first is the one that the others are compared with."""
        return sorted(self.settings["defences"], key=lambda name: name != "none")

    @property
    def attacked(self) -> bool:
        return bool(self.settings["worst_case"] or self.settings["attacks"])

    @cached_property
    def items(self) -> dict[str, Item]:
        kinds, items = self.record["data"]["popularity"], {}
        for target in self.settings["targets"]:
            id_, kind = target["item"], kinds[target["item"]]
            plain = f"the {kind} item {id_}" if kind else f"item {id_}"
            alone = kind and list(kinds.values()).count(kind) == 1
            items[id_] = Item(
                id_,
                name=f"{plain} ({target['title']})" if target["title"] else plain,
                short=f"the {kind} item" if alone else f"item {id_}",
                tag=f"{id_} ({kind})" if kind else id_,
                users=len(target["audience"]),
            )
        return items

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The summary's rows for the target users, with the exposure of all users beside them."""
        summary = self.tables["summary"]
        own, everyone = (
            summary[(summary["audience"] == name) & (summary["k"] == self.k)].reset_index(drop=True)
            for name in ("target", "all")
        )
        cells = own.assign(hr_all=everyone["hr"], hr_all_clean=everyone["hr_clean"])
        # A defence that removes every target user hasn't kept the item from any of them.
        cells.loc[cells["audience_served"] == 0, ["hr", "hr_low", "hr_high", "hr_clean"]] = np.nan
        return cells

    def rows(self, table: str, **values: Any) -> list[Any]:
        frame = self.cells if table == "cells" else self.tables[table]
        for column, value in values.items() if len(frame) else ():
            frame = frame[frame[column] == value]
        return list(frame.itertuples())

    def first(self, table: str, **values: Any) -> Any:
        return next(iter(self.rows(table, **values)), None)

    def gain(self, row: Any) -> float:
        """How far the fakes move the exposure their way. Failed clean fits count as no exposure."""
        change = row.hr - (0 if pd.isna(row.hr_clean) else row.hr_clean)
        return change if self.push else -change

    def worst(self, **values: Any) -> Any:
        """The cell in which the fakes achieve most, or None if no attacked one was measured."""

        def harm(row: Any) -> tuple[float, float, int]:
            shift = 0 if pd.isna(row.prediction_shift) else row.prediction_shift
            gain = round(self.gain(row), 9)
            # Among equals: the cheapest success, or the costliest failure.
            return gain, shift if self.push else -shift, -row.budget if gain > 0 else row.budget

        rows = [row for row in self.rows("cells", **values) if row.budget and pd.notna(row.hr)]
        return max(rows, key=harm, default=None)

    def point(self, cell: Any) -> Any:
        """The breaking point of a cell's model, defence and item, if it was looked for."""
        return self.first("breaking_point", model=cell.model, defence=cell.defence, item=cell.item)
