"""A part's rows as tidy tables: every trial, and each cell's means, intervals and paired tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shillscan.intervals import interval, paired_p
from shillscan.studies.declaration import Part
from shillscan.studies.grid import UNSET, is_setting, spelled
from shillscan.studies.harvest import Harvest
from shillscan.studies.kinds import Metric

TABLES = ("results", "summary", "uplift", "groups")


@dataclass(frozen=True, eq=False)
class PartResult:
    part: Part
    """As it was run."""
    declared: Part
    tables: dict[str, pd.DataFrame]
    """Those of `TABLES` that have rows."""

    @property
    def varying(self) -> list[str]:
        """The axes that tell cells apart. An audit's clean fits differ in two more."""
        always = ("attack", "allocation") if self.part.kind_name == "audit" else ()
        return [axis for axis, values in self.part.values.items() if values[1:] or axis in always]

    @property
    def headline(self) -> pd.DataFrame:
        """The summary's rows that figures and findings use: in an audit, target users at K = 10."""
        rows = self.tables["summary"]
        for axis, value in self.part.kind.measured.items():
            rows = rows if value is None else rows[rows[axis] == value]
        return rows


def tabulate(part: Part, harvest: Harvest) -> dict[str, pd.DataFrame]:
    cell = [*part.values, *part.kind.measured]
    tables = {}
    for name, rows in harvest.rows.items():
        if not rows:
            continue
        defaults = {axis: UNSET[0] for axis in part.values if is_setting(axis)}
        table = pd.DataFrame([defaults | row for row in rows])
        first = [axis for axis in (*cell, "seed") if axis in table]
        table = table[first + [column for column in table if column not in first]]
        # Blocks may overlap, and each of an audit's blocks has the clean fits.
        tables[name] = table.drop_duplicates(
            first if name == "results" else None, ignore_index=True
        )
    if "results" in tables:
        tables["summary"] = _summarise(part, tables["results"], cell)
    return tables


def _summarise(part: Part, results: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    groups: dict[tuple[str, ...], list[dict[Any, Any]]] = {}
    for row in results.to_dict("records"):
        groups.setdefault(tuple(spelled(row[axis]) for axis in cell), []).append(row)
    summary = []
    for rows in groups.values():
        names = {axis: rows[0][axis] for axis in cell}
        others = groups.get(tuple(map(spelled, (names | dict(part.layout.baseline)).values())), [])
        line = names | {"seeds": len(rows)}
        for name, metric in part.kind.metrics.items():
            own, theirs = (
                {row["seed"]: row[name] for row in side if not np.isnan(row[name])}
                for side in (rows, [] if others is rows else others)
            )
            gains = np.array([own[seed] - theirs[seed] for seed in own if seed in theirs])
            low, high = _interval(np.array(list(own.values())), metric)
            line |= {name: _mean(list(own.values())), f"{name}_low": low, f"{name}_high": high}
            if part.layout.baseline:
                line |= {f"{name}_gain": _mean(gains), f"{name}_p": paired_p(gains)}
        summary.append(line)
    return pd.DataFrame(summary)


def _mean(values: Any) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def _interval(values: np.ndarray, metric: Metric) -> tuple[float, float]:
    """`interval` is for shares, so the values are taken as shares of the metric's range."""
    least, most = metric.bounds
    low, high = interval((values - least) / (most - least))
    return least + low * (most - least), least + high * (most - least)
