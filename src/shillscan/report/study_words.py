"""What a part ran and found, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from shillscan.report.study_tables import HIGHER, LOWER, mark, value_name, written
from shillscan.studies.declaration import Part
from shillscan.studies.grid import describe
from shillscan.studies.summary import PartResult

_CAMPAIGN = ("attack", "allocation", "budget")
_SCHEDULE = ("loss", "sampler", "steps", "decay")


def headline_name(result: PartResult) -> str:
    part = result.part
    metric = part.kind.metrics[part.layout.metrics[0]]
    if part.kind_name == "audit" and not metric.once:
        return f"{metric.label}@{part.kind.measured['k']} among target users"
    return metric.label


def extent(part: Part, declared: Part) -> str:
    """How much of the part a run takes."""

    def share(run: int, whole: int, noun: str) -> str:
        if run < whole:
            return f"{run:,} of its {whole:,} {noun}s"
        return f"{run:,} {noun}{'s' * (run != 1)}"

    cells, seeds = (
        share(part.cells, declared.cells, "cell"),
        share(part.seeds, declared.seeds, "seed"),
    )
    return f"{cells}, with {seeds}."


def setup(result: PartResult, settled: Sequence[Mapping[str, Any]]) -> list[str]:
    """What the file doesn't tell: which items and users were meant, and how models trained."""
    items, models = [], []
    for audit in settled if "results" in result.tables else ():
        rows = result.tables["results"]
        rows = rows[rows["data"] == audit["data"]]
        for target in audit.get("targets", ()):
            names = {*rows.loc[rows["item_id"] == target["item"], "item"]} - {target["item"]}
            title = f", {target['title']}" if target["title"] else ""
            items.append(
                f"{', '.join([audit['data'], *sorted(names)])}: item {target['item']}{title}, "
                f"with {target['likes']:,} training likes. Target users: "
                f"{len(target['audience']):,}, {target['audience_rule']}."
            )
        for name, settings in audit["models"].items():
            if isinstance(settings, dict) and settings.keys() >= {*_SCHEDULE}:
                schedule = describe({key: settings[key] for key in _SCHEDULE})
                models.append(f"{audit['data']}, {name}: {schedule}.")
    return list(dict.fromkeys(items + models))


def finding(result: PartResult) -> str:
    if "summary" not in result.tables:
        return "No trial finished."
    part, name = result.part, result.part.layout.metrics[0]
    rows = result.headline.dropna(subset=name)
    if rows.empty:
        return f"{headline_name(result)} is undefined in every cell."
    top, decimals = rows[name].abs().max(), part.kind.metrics[name].decimals
    rows = rows.assign(mean=rows[name], text=[written(v, top, decimals) for v in rows[name]])
    if part.kind_name == "audit" and rows["budget"].any():
        sentence = _strongest(result, rows)
    elif part.kind_name == "detection" and part.layout.series in result.varying:
        means = rows.groupby(part.layout.series, sort=False)[name].agg(["mean", "size"])
        each = (
            f"{value_name(part.layout.series, value)} {written(mean, top, decimals)}"
            + (f" ({size:,.0f} cells)" if means["size"].nunique() > 1 else "")
            for value, (mean, size) in means.iterrows()
        )
        sentence = f"Mean {headline_name(result)} over the cells: {', '.join(each)}."
    else:
        sentence = _range(result, rows)
    if not (part.layout.baseline and (tested := rows[f"{name}_p"].count())):
        return sentence
    marks = [mark(row, name) for row in rows.to_dict("records")]
    return (
        f"{sentence} Of {tested:,} tested against {describe(part.layout.baseline)}, significantly "
        f"higher: {marks.count(HIGHER):,}; lower: {marks.count(LOWER):,}."
    )


def _cell(result: PartResult, row: Any) -> str:
    unfixed = [axis for axis, value in result.part.kind.measured.items() if value is None]
    names = describe({axis: row[axis] for axis in (*result.varying, *unfixed)})
    return f"{row['text']} ({names})" if names else row["text"]


def _strongest(result: PartResult, rows: pd.DataFrame) -> str:
    nuke = result.part.values["goal"] == ["nuke"]
    row = rows[rows["budget"] > 0].sort_values("mean", ascending=nuke, kind="stable").iloc[0]
    others = [axis for axis in result.varying if axis not in _CAMPAIGN]
    clean = rows[(rows["budget"] == 0) & (rows[others] == row[others]).all(axis=1)]
    before = "".join(f", against {text} without fakes" for text in clean["text"])
    extreme = "lowest" if nuke else "highest"
    return f"The {extreme} {headline_name(result)} is {_cell(result, row)}{before}."


def _range(result: PartResult, rows: pd.DataFrame) -> str:
    lowest, highest = (rows.iloc[at] for at in (rows["mean"].argmin(), rows["mean"].argmax()))
    if lowest["text"] == highest["text"]:
        return f"{headline_name(result)}: {highest['text']} in every cell."
    return f"{headline_name(result)}: from {_cell(result, lowest)} to {_cell(result, highest)}."
