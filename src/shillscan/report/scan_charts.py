"""The scan's charts: what happened to an item, and how the scores are spread."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shillscan.log import Log
from shillscan.log.log import DAY, HOUR, MINUTE
from shillscan.report import drawing
from shillscan.report.charts import Chart
from shillscan.report.drawing import BLUE, GREY, INK, RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 300
"""Of each side, in a timeline. The means use every rating."""
BINS = 40


def item_chart(rows: Log, flagged: np.ndarray, name: str) -> Chart | None:
    """The most telling chart that one item's rows allow. `flagged` is a mask of user codes."""
    timed = np.zeros(len(rows), bool) if rows.times is None else ~np.isnat(rows.times)
    rated = np.zeros(len(rows), bool) if rows.ratings is None else ~np.isnan(rows.ratings)
    # A chart that left out most of the flagged accounts would seem to clear them.
    suspect = flagged[rows.users]
    for usable, draw, title in (
        (timed & rated, _timeline, f"Ratings of {name} over time"),
        (timed, _arrivals, f"Accounts on {name} over time"),
        (rated, _ratings, f"Ratings of {name}"),
    ):
        if 2 * usable[suspect].sum() > suspect.sum():
            if not usable.all():
                title += f" (the {usable.sum():,} of {len(rows):,} that can be placed)"
            return Chart(title, partial(draw, rows.take(usable), suspect[usable]))
    return None


def _timeline(rows: Log, suspect: np.ndarray, axes: "Axes") -> None:
    assert rows.times is not None and rows.ratings is not None and rows.scale is not None
    order, scale = np.argsort(rows.times, kind="stable"), rows.scale
    times, ratings, suspect = rows.times[order], rows.ratings[order], suspect[order]
    span = (scale.high - scale.low) or 1
    # Equal ratings would hide each other.
    spread = np.random.default_rng(0).uniform(-1, 1, len(rows)) * min(0.22 * scale.step, span / 18)
    sides: list[tuple[np.ndarray, str, dict[str, Any]]] = [
        (~suspect, "Others", {"marker": "o", "color": "#7d8b9c", "markersize": 5, "mew": 0}),
        (suspect, "Flagged", {"marker": "x", "color": RED, "markersize": 4.5}),
    ]
    for side, name, style in sides:
        shown = _evenly(np.flatnonzero(side))
        sampled = f"{len(shown)} of " if len(shown) < side.sum() else ""
        name = f"{name} ({sampled}{side.sum():,})"
        axes.plot(times[shown], (ratings + spread)[shown], ls="", alpha=0.8, label=name, **style)
    for side, name, style in (
        (np.ones_like(suspect), "Mean so far", {"color": INK}),
        (~suspect, "Mean without flagged", {"color": BLUE, "linestyle": (0, (2.5, 1.2))}),
    ):
        if side.any():
            means = np.cumsum(ratings[side]) / np.arange(1, side.sum() + 1)
            # Of several ratings at one time, only the mean after the last ever stood.
            shown = _evenly(np.flatnonzero(np.append(times[side][1:] != times[side][:-1], True)))
            x, y = np.append(times[side][shown], times[-1]), np.append(means[shown], means[-1])
            axes.step(x, y, where="post", linewidth=1.4, label=name, **style)
            axes.plot(x[-1:], y[-1:], marker="_", markersize=7, mew=2, color=style["color"])
    axes.set(ylim=(scale.low - 0.1 * span, scale.high + 0.1 * span), ylabel="Rating")
    if span >= 2:
        drawing.count_ticks(axes.yaxis, most=6)
    _time_axis(axes, times[0], times[-1])
    drawing.legend(axes)


def _evenly(positions: np.ndarray) -> np.ndarray:
    """At most `MOST_POINTS`, the first and last among them."""
    count = min(len(positions), MOST_POINTS)
    return positions[np.linspace(0, len(positions) - 1, count).round().astype(int)]


def _arrivals(rows: Log, suspect: np.ndarray, axes: "Axes") -> None:
    assert rows.times is not None
    first, last = rows.times.min(), rows.times.max()
    # Bars of whole units: otherwise a log of dates would show a beat that isn't there.
    name, tick = next(
        (name, np.timedelta64(length, "us"))
        for name, length in (("day", DAY), ("hour", HOUR), ("minute", MINUTE))
        if last - first >= np.timedelta64(5 * length, "us")
        or rows.whole_day_times
        or length == MINUTE
    )
    start = first - (first - np.datetime64(0, "us")) % tick
    units = int((last - start) // tick) // BINS + 1
    bars, bar_of_row = np.unique((rows.times - start) // (units * tick), return_inverse=True)
    _stack(axes, start + bars * units * tick, bar_of_row, suspect, units * tick, "edge")
    axes.set_ylabel(f"Accounts per {name}" if units == 1 else f"Accounts per {units:,} {name}s")
    _time_axis(axes, start, start + (bars[-1] + 1) * units * tick)


def _ratings(rows: Log, suspect: np.ndarray, axes: "Axes") -> None:
    assert rows.ratings is not None and rows.scale is not None
    scale = rows.scale
    span = (scale.high - scale.low) or 1
    step = max(scale.step, span / 20)
    bars, bar_of_row = np.unique(np.round((rows.ratings - scale.low) / step), return_inverse=True)
    _stack(axes, scale.low + bars * step, bar_of_row, suspect, 0.75 * step, "center")
    axes.set(xlim=(scale.low - 0.6 * step, scale.high + 0.6 * step))
    axes.set(xlabel="Rating", ylabel="Accounts")
    if span >= 2:
        drawing.count_ticks(axes.xaxis, most=10)


def _stack(
    axes: "Axes", x: np.ndarray, bar_of_row: np.ndarray, suspect: np.ndarray, width: Any, align: Any
) -> None:
    others, flagged = (np.bincount(bar_of_row[side], None, len(x)) for side in (~suspect, suspect))
    axes.bar(x, others, width, align=align, color=GREY, label="Other accounts")
    axes.bar(x, flagged, width, others, align=align, color=RED, label="Flagged accounts")
    axes.set_ylim(0, 1.05 * (others + flagged).max())
    drawing.count_ticks(axes.yaxis)
    drawing.legend(axes)


def _time_axis(axes: "Axes", first: np.datetime64, last: np.datetime64) -> None:
    margin = max((last - first).astype("timedelta64[us]") // 25, np.timedelta64(1, "m"))
    # Matplotlib fails outside the years 1 to 9999, which a stand-in for "unknown" can touch.
    ends = np.array([first - margin, last + margin])
    axes.set_xlim(*ends.clip(np.datetime64("0001-01-02"), np.datetime64("9999-12-30")))
    drawing.date_ticks(axes.xaxis)


def threshold(accounts: pd.DataFrame) -> float | None:
    """The lowest score that is flagged."""
    scores = accounts.loc[accounts["flagged"] == 1, "score"]
    return float(scores.min()) if len(scores) else None


def score_chart(accounts: pd.DataFrame) -> Chart:
    return Chart("Accounts by score", partial(_scores, accounts))


def _scores(accounts: pd.DataFrame, axes: "Axes") -> None:
    scores, flagged = accounts["score"].to_numpy(), accounts["flagged"].to_numpy() == 1
    cut = threshold(accounts)
    width = max(np.ptp(scores), 1e-6 * np.abs(scores).max()) / BINS or 1 / BINS
    # A bar ends at the threshold, so that none straddles it.
    origin = scores.min() if cut is None else cut
    bar_of_account = np.floor((scores - origin) / width)
    for side, name, colour in ((~flagged, "Not flagged", GREY), (flagged, "Flagged", RED)):
        if side.any():
            bars, counts = np.unique(bar_of_account[side], return_counts=True)
            x = origin + bars * width
            axes.bar(x, counts, 0.9 * width, align="edge", color=colour, alpha=0.75, label=name)
    if cut is not None:
        axes.axvline(cut, color=INK, linewidth=1, linestyle="--", label=f"Threshold {cut:.3g}")
    axes.set(yscale="log", xlabel="Score (higher is more suspicious)")
    axes.set(ylim=(0.6, max(12, 1.3 * len(scores))), ylabel="Accounts (log scale)")
    axes.tick_params(which="minor", left=False)
    axes.locator_params(axis="x", nbins=5)
    drawing.legend(axes)
