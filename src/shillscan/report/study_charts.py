"""A part's figures."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shillscan.report import drawing
from shillscan.report.charts import Chart
from shillscan.report.drawing import FAINT, INK, label
from shillscan.report.study_tables import value_name
from shillscan.report.study_words import headline_name
from shillscan.studies.grid import describe, spelled
from shillscan.studies.summary import PartResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 40


def charts(result: PartResult) -> Iterator[Chart]:
    if "summary" not in result.tables:
        return
    if result.part.layout.case_study and "uplift" in result.tables:
        yield from _case_studies(result)
    if "groups" in result.tables:
        groups = result.tables["groups"]
        apart = [axis for axis in result.varying if axis != "hops"]
        for names, rows in _panels(groups[groups["seed"] == groups["seed"].min()], apart):
            yield Chart(f"Scores against path counts{names}", partial(_groups, rows))
    yield from _summaries(result)


def _panels(rows: pd.DataFrame, axes: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    groups: Any = rows.groupby(list(axes), sort=False) if axes else [((), rows)]
    for values, group in groups:
        names = describe(dict(zip(axes, values, strict=True)))
        yield (f": {label(names, 120)}" if names else ""), group


def _summaries(result: PartResult) -> Iterator[Chart]:
    """Lines along the part's `x`, or else a row of dots for each attack or model."""
    layout, name = result.part.layout, headline_name(result)
    rows = result.headline.dropna(subset=layout.metrics[0])
    unfixed = [axis for axis, value in result.part.kind.measured.items() if value is None]
    others = [axis for axis in (*result.varying, *unfixed) if axis != layout.series]
    along = layout.x or next(
        (a for a in ("attack", "model", *others) if a in others), layout.series
    )
    apart = [axis for axis in others if axis != along]
    if result.part.kind_name == "audit" and (
        layout.x or {"attack", "allocation", "budget"} & {*apart}
    ):
        rows = rows[rows["budget"] > 0]
    # A series keeps its colour from one figure to the next.
    series = list(dict.fromkeys(rows[layout.series]))
    for names, panel in _panels(rows, apart) if len(rows) else ():
        draw = partial(_lines if layout.x else _dots, result, panel, along, series)
        slots = panel.groupby(along).size().clip(lower=2).head(_MOST_ROWS).sum()
        yield Chart(f"{name}{names}", draw, 2.8 if layout.x else 1.4 + 0.12 * slots)


def _each_series(
    result: PartResult, rows: pd.DataFrame, series: list[Any]
) -> Iterator[tuple[pd.DataFrame, np.ndarray, dict[str, Any]]]:
    """The rows of each, their mean, low and high, and how to draw them."""
    axis, metric = result.part.layout.series, result.part.layout.metrics[0]
    for index, value in enumerate(series):
        if len(own := rows[rows[axis] == value]):
            band = own[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy(float).T
            yield own, band, drawing.series(index) | {"label": label(value_name(axis, value), 20)}


def _limits(result: PartResult) -> tuple[float, float]:
    """The same for all of a part's figures, and from zero."""
    metric = result.part.layout.metrics[0]
    values = result.headline[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy(float)
    low, high = min(0, np.nanmin(values)), max(1e-3, np.nanmax(values))
    return low - 0.04 * (high - low), high + 0.04 * (high - low)


def _metric_label(result: PartResult) -> str:
    return headline_name(result).removesuffix(" among target users")


def _lines(result: PartResult, rows: pd.DataFrame, x: str, series: list[Any], axes: "Axes") -> None:
    rows = rows.assign(position=rows[x].astype(float)).sort_values("position")
    for own, band, style in _each_series(result, rows, series):
        drawing.interval_line(axes, own["position"], *band, **style)
    ticks = rows["position"].unique()
    if len(ticks) > 2 and 0 < 8 * ticks[0] <= ticks[-1]:
        axes.set_xscale("log")
        axes.minorticks_off()
    if len(ticks) <= 8:
        axes.set_xticks(ticks, [spelled(float(tick)) for tick in ticks])
    axes.set(xlabel=label(x), ylabel=_metric_label(result), ylim=_limits(result))
    drawing.legend(axes)


def _dots(result: PartResult, rows: pd.DataFrame, y: str, series: list[Any], axes: "Axes") -> None:
    names = list(dict.fromkeys(rows[y]))[:_MOST_ROWS]
    places, ticks, edge = pd.Series(np.nan, rows.index), [], 0.0
    for name in names:
        members = rows.index[rows[y] == name]
        width = max(2, len(members)) + 0.6
        ticks.append(edge + width / 2)
        places[members] = ticks[-1] + np.arange(len(members)) - (len(members) - 1) / 2
        edge += width
        axes.axhline(edge, color=FAINT, linewidth=0.8)
    for own, (mean, low, high), style in _each_series(result, rows, series):
        axes.hlines(places[own.index], low, high, color=style["color"], linewidth=1.2)
        axes.plot(mean, places[own.index], linestyle="", **style)
    axes.set_yticks(ticks, [label(value_name(y, name), 18) for name in names])
    axes.set(xlabel=_metric_label(result), xlim=_limits(result), ylim=(edge, 0))
    axes.grid(False)
    axes.grid(True, axis="x")
    drawing.legend(axes)


def _groups(rows: pd.DataFrame, axes: "Axes") -> None:
    for index, (hops, own) in enumerate(rows[rows["paths"] > 0].groupby("hops")):
        style: dict[str, Any] = drawing.series(index) | {"linestyle": "", "markersize": 3}
        axes.plot(np.log10(own["paths"]), own["score"], label=f"{hops!s} hops", **style)
    axes.set(xlabel="A group's mean count of paths, log10", ylabel="Its mean score")
    drawing.legend(axes)


def _case_studies(result: PartResult) -> Iterator[Chart]:
    uplift = result.tables["uplift"]
    apart = [axis for axis in result.varying if axis in uplift]
    for names, rows in _panels(uplift, apart):
        draw = partial(_case_study, rows, result.part.layout.case_study)
        yield Chart(f"Uplift curves and allocations{names}", draw, 3.3)


def _case_study(rows: pd.DataFrame, count: int, axes: "Axes") -> None:
    """Users spread evenly from the lowest curve to the highest."""
    ranked = rows.groupby("user")["value"].sum().sort_values(kind="stable").index
    chosen = ranked[np.unique(np.linspace(0, len(ranked) - 1, count).round().astype(int))]
    marks: dict[str, list[tuple[float, float]]] = {"allocated": [], "allocated_by_target": []}
    for index, (user, nudge) in enumerate(
        zip(chosen, np.linspace(-0.12, 0.12, len(chosen)), strict=True)
    ):
        own = rows[rows["user"] == user]
        curve, colour = own["value"].to_numpy(), drawing.series(index)["color"]
        name = label(f"user {user}", 13)
        axes.plot(own["fakes"] + nudge, curve, color=colour, linewidth=1.3, label=name)
        for key, points in marks.items():
            fakes = min(own[key].iloc[0], len(curve) - 1)
            points.append((fakes + nudge, curve[fakes]))
    styles: tuple[dict[str, Any], ...] = (
        {"marker": "o", "label": "UBA"},
        {"marker": "s", "label": "target", "mfc": "none", "ms": 9},
    )
    for points, style in zip(marks.values(), styles, strict=True):
        axes.plot(*np.transpose(points), linestyle="", color=INK, **style)
    simulated = rows["allocation"].iloc[0] == "uba-surrogate"
    axes.set(xlabel="Fakes aimed at the user", ylabel="Simulated hits" if simulated else "Paths")
    drawing.count_ticks(axes.xaxis, most=8)
    drawing.legend(axes)
