"""The audit's charts. Each public function gives those of one section, if there are any."""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shillscan.report import drawing
from shillscan.report.audit_facts import Facts
from shillscan.report.charts import Chart
from shillscan.report.drawing import BLUE, GREY, INK, MUTED, RED, label
from shillscan.report.words import count, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 100
"""Of an audience's uplift curves. The mean and the totals use all."""
MOST_CAMPAIGNS = 40


def _subject(facts: Facts, item: str) -> str:
    name = facts.items[item].name.removeprefix("the ")
    return label(name[0].upper() + name[1:], 70)


def _style(index: int) -> dict[str, Any]:
    """Red comes first, for the model that nothing defends."""
    return drawing.series(index) | ({"color": (RED, BLUE)[index]} if index < 2 else {})


def _defence_name(name: str) -> str:
    return "No defence" if name == "none" else label(name, 22)


def _exposure_axis(facts: Facts, axes: "Axes", top: float) -> None:
    axes.set(ylim=(-0.04 * top, 1.04 * top), ylabel=f"Exposure (top {facts.k})")
    drawing.percent_ticks(axes.yaxis)


def budget_charts(facts: Facts) -> list[Chart]:
    """A line for each defence. A single budget is no curve, nor is a nuke with nothing to take."""
    charts = []
    for item, model in product(facts.items, facts.models):
        lines = {d: facts.rows("curve", item=item, model=model, defence=d) for d in facts.defences}
        attacked = {rung.budget for rungs in lines.values() for rung in rungs if rung.budget}
        at_stake = facts.push or any(rung.hr for rungs in lines.values() for rung in rungs)
        if len(attacked) > 1 and at_stake:
            title = f"{_subject(facts, item)} on {label(model)}: exposure against budget"
            charts.append(Chart(title, partial(_budget, facts, lines)))
    return charts


def _budget(facts: Facts, lines: dict[str, list[Any]], axes: "Axes") -> None:
    share, marks = facts.settings["search"]["share"], []
    for index, (defence, rungs) in enumerate(lines.items()):
        if not rungs:
            continue
        curve, style = pd.DataFrame(rungs), _style(index) | {"label": _defence_name(defence)}
        band = curve[["budget", "hr", "hr_low", "hr_high"]].to_numpy(float).T
        drawing.interval_line(axes, *band, **style)
        if facts.point(rungs[0]):
            marks.append(share if facts.push else (1 - share) * rungs[0].hr)
    for at, mark in enumerate(dict.fromkeys(marks)):
        name = None if at else "Breaking point"
        axes.axhline(mark, color=INK, linewidth=1, linestyle=(0, (2, 2)), label=name)
    budgets = sorted({rung.budget for rungs in lines.values() for rung in rungs})
    least = min(budget for budget in budgets if budget)
    axes.set_xscale("symlog", base=2, linthresh=least, linscale=0.5)
    ticks = _spaced(budgets, least)
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.set(xlabel="Fake accounts", xlim=(-0.15 * least, 1.12 * budgets[-1]))
    highest = max(np.fmax(rung.hr, rung.hr_high) for rungs in lines.values() for rung in rungs)
    _exposure_axis(facts, axes, 1 if facts.push else max(0.1, highest))
    drawing.legend(axes)


def _spaced(budgets: list[int], least: int) -> list[int]:
    """Those whose labels don't touch, from the largest down."""
    places = np.log2(np.maximum(budgets, least / 2))
    ticks, last = [], np.inf
    for budget, place in zip(budgets[::-1], places[::-1], strict=True):
        if last - place >= np.ptp(places) / 8:
            ticks.append(budget)
            last = place
    return ticks[::-1]


def attack_charts(facts: Facts) -> list[Chart]:
    """Models by campaigns, where there is more than one of either."""
    charts, settings = [], facts.settings

    def name(row: Any) -> str:
        if not row.budget:
            return "No fakes"
        allocated = len(settings["allocations"]) > 1 and not row.campaign
        budget = [count(row.budget, "fake")] * (len(settings["budgets"]) > 1)
        return ", ".join([row.attack, *[row.allocation] * allocated, *budget])

    for item, defence in product(facts.items, facts.defences):
        cells = sorted(facts.rows("cells", item=item, defence=defence), key=lambda r: r.budget > 0)
        names = list(dict.fromkeys(map(name, cells)))
        kinds = len(settings["attacks"]) * len(settings["allocations"]) + settings["worst_case"]
        if len(names) < 2 or kinds * len(facts.models) < 2:
            continue
        grid = pd.DataFrame(np.nan, names, facts.models)
        for row in cells:
            grid.loc[name(row), row.model] = row.hr
        guarded = "" if defence == "none" else f" with {label(defence)}"
        title = f"{_subject(facts, item)}{guarded}: target users with it in their top {facts.k}"
        if len(grid) > MOST_CAMPAIGNS + 1:
            harm = grid.max(axis=1) if facts.push else -grid.min(axis=1)
            grid = grid.loc[[names[0], *harm.iloc[1:].nlargest(MOST_CAMPAIGNS).index]]
            title += f" (the {MOST_CAMPAIGNS} strongest campaigns)"
        heading = 0.4 if len(facts.models) <= 3 else 0.8
        charts.append(Chart(title, partial(_attacks, grid), heading + 0.25 * len(grid)))
    return charts


def _attacks(grid: pd.DataFrame, axes: "Axes") -> None:
    from matplotlib.colors import LinearSegmentedColormap

    shades = LinearSegmentedColormap.from_list("exposure", ["#f4f6f9", "#f0b4ab", "#b02e24"])
    values, crowded = grid.to_numpy(float), grid.shape[1] > 3
    axes.pcolormesh(values, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=1.5)
    for (row, column), value in np.ndenumerate(values):
        text = "?" if np.isnan(value) else percent(value)
        place: Any = {"ha": "center", "va": "center", "size": 8 if grid.shape[1] > 5 else 10}
        axes.text(column + 0.5, row + 0.53, text, color="white" if value > 0.8 else INK, **place)
    slant: Any = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"} if crowded else {}
    axes.xaxis.tick_top()
    axes.set_xticks(np.arange(grid.shape[1]) + 0.5, [label(m, 12) for m in grid.columns], **slant)
    axes.set_yticks(np.arange(len(grid)) + 0.5, [label(name, 36) for name in grid.index])
    axes.tick_params(length=0, labelcolor=INK)
    axes.invert_yaxis()
    axes.grid(False)
    axes.spines[:].set_visible(False)


def defence_charts(facts: Facts) -> list[Chart]:
    """A point for each defence: the strongest campaign's exposure, and the quality lost."""
    charts = []
    for item, model in product(facts.items, facts.models) if facts.defences != ["none"] else ():
        points = {}
        for index, defence in enumerate(facts.defences):
            worst = facts.worst(item=item, model=model, defence=defence)
            price = facts.first("defences", model=model, defence=defence)
            if worst and price and pd.notna(price.quality_lost):
                points[index] = worst, price.quality_lost
        if points:
            fakes = count(max(facts.settings["budgets"]), "fake")
            title = f"{_subject(facts, item)} on {label(model)}: defences against {fakes}"
            height = 2.8 + 0.2 * ((len(points) - 1) // 3)
            charts.append(Chart(title, partial(_defences, facts, points), height))
    return charts


def _defences(facts: Facts, points: dict[int, tuple[Any, float]], axes: "Axes") -> None:
    for index, (worst, lost) in points.items():
        style = _style(index)
        axes.plot([lost, lost], [worst.hr_low, worst.hr_high], color=style["color"], linewidth=1.2)
        name = _defence_name(worst.defence)
        axes.plot(lost, worst.hr, linestyle="", markersize=8, mec="white", label=name, **style)
    losses = [0, 0.02, *(lost for _, lost in points.values())]
    margin = 0.08 * np.ptp(losses)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    axes.set(xlabel="Quality lost on the clean log")
    axes.set_xlim(min(losses) - margin, max(losses) + margin)
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    drawing.percent_ticks(axes.xaxis)
    highest = max(np.fmax(worst.hr, worst.hr_high) for worst, _ in points.values())
    _exposure_axis(facts, axes, 1 if facts.push else max(0.1, highest))
    drawing.legend(axes)


def uplift_charts(facts: Facts) -> list[Chart]:
    uplift, charts = facts.tables["uplift"], []
    keys = ["item", "attack", "allocation", "budget"]
    groups: Any = uplift.groupby(keys, sort=False) if len(uplift) else ()
    for (item, attack, allocation, budget), rows in groups:
        how = f"{label(attack)} attack, {allocation}, {count(budget, 'fake')}"
        draw = partial(_uplift, rows, allocation)
        charts.append(Chart(f"{_subject(facts, item)}: uplift curves ({how})", draw, 3.1))
    return charts


def _uplift(rows: pd.DataFrame, allocation: str, axes: "Axes") -> None:
    curves = rows.pivot(index="user", columns="fakes", values="value")
    given = rows.drop_duplicates("user").set_index("user").loc[curves.index]
    values, steps = curves.to_numpy(), curves.columns.to_numpy()
    shown = np.unique(np.linspace(0, len(values) - 1, MOST_CURVES).astype(int))
    # Many users have the same curve, so each is moved sideways a little.
    nudge = np.linspace(-0.2, 0.2, len(shown))
    gaps = np.full((len(shown), 1), np.nan)
    x, y = np.hstack([steps + nudge[:, None], gaps]), np.hstack([values[shown], gaps])
    axes.plot(x.ravel(), y.ravel(), color=GREY, linewidth=0.6, label="A target user")
    axes.plot(steps, values.mean(axis=0), color=MUTED, label="Their mean")
    for key, name, style in (
        ("allocated", "UBA", {"marker": "o", "color": RED, "markersize": 4, "zorder": 3}),
        ("allocated_by_target", "target", {"marker": "s", "color": BLUE, "mfc": "none"}),
    ):
        fakes = given[key].to_numpy().clip(max=steps[-1])
        reached = values[np.arange(len(values)), fakes]
        mean = reached.mean()
        figure = percent(mean) if allocation == "uba-surrogate" else f"{mean:,.4g}"
        name = f"{name} (mean {figure})"
        axes.plot(fakes[shown] + nudge, reached[shown], linestyle="", label=name, **style)
    if allocation == "uba-surrogate":
        axes.set(ylabel="Chance of success", ylim=(-0.04, 1.04))
        drawing.percent_ticks(axes.yaxis)
    else:
        axes.set(ylabel="Path score")
    axes.set(xlabel="Fakes aimed at the user")
    drawing.count_ticks(axes.xaxis, most=8)
    drawing.legend(axes)
