"""An audit's findings in words, as a table and as a page."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from shillscan.campaigns.grid import Grid
from shillscan.campaigns.scenario import Target
from shillscan.report.page import render_page

HEADLINE_K = 10
SIGNIFICANCE = 0.05


def percent(share: float) -> str:
    """Never rounds something down to nothing."""
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.1 and share * 100 % 1 > 1e-6 else f"{share:.0%}"


def _interval(row: Any) -> str:
    return "" if pd.isna(row.hr_low) else f"{row.hr_low:.0%} to {row.hr_high:.0%}"


def _number(value: float, digits: int) -> str:
    return "" if pd.isna(value) else f"{value:.{digits}f}"


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else _number(value, 3)


def _headline(summary: pd.DataFrame, audience: str) -> pd.DataFrame:
    return summary[(summary["audience"] == audience) & (summary["k"] == HEADLINE_K)]


def exposure_table(summary: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """The header and rows of each campaign's exposure, before and after."""
    header = ["Item", "Model", "Attack", "Allocation", "Fakes", "Before", "After", "95% interval"]
    rows: list[Any] = list(_headline(summary, "target").itertuples())
    everyone: list[Any] = list(_headline(summary, "all").itertuples())
    attacked = any(row.budget for row in rows)
    return [*header, "All users"], [
        [
            *(row.item, row.model, row.attack, row.allocation, f"{row.fakes_used:,.0f}"),
            *(percent(row.hr_clean), percent(row.hr), _interval(row)),
            f"{percent(wide.hr_clean)} to {percent(wide.hr)}",
        ]
        for row, wide in zip(rows, everyone, strict=True)
        if row.budget or not attacked
    ]


def findings(summary: pd.DataFrame, grid: Grid) -> list[str]:
    """A few sentences for each target and model, then what they leave open."""
    headline = _headline(summary, "target")
    push = grid.rules.goal == "push"
    sentences = [
        _finding(target, str(model), rows, push)
        for target in grid.targets
        for model, rows in headline[headline["item"] == target.id].groupby("model", sort=False)
    ]
    if not push:
        sentences.append(
            "These models train on likes alone, so they never see a nuke's low rating: it acts "
            "only through competing items. A model of ratings can be far more exposed."
        )
    if grid.attacks:
        sentences.append(
            "This is a lower bound: it covers only the campaigns tried. Shorter profiles "
            "(--fillers 4) and larger budgets often do more."
        )
    return sentences


def _finding(target: Target, model: str, rows: pd.DataFrame, push: bool) -> str:
    size = len(target.brief.audience)
    text = (
        f"Without fakes, {model} puts item {target.name} in the top {HEADLINE_K} of "
        f"{percent(rows['hr_clean'].iloc[0])} of its {size:,} target user{'s' * (size != 1)}."
    )
    attacked: list[Any] = list(rows[rows["budget"] > 0].itertuples())
    if not attacked:
        return text
    worst = (max if push else min)(attacked, key=lambda row: row.hr)
    spread = f" (95% interval {_interval(worst)})" if _interval(worst) else ""
    text += (
        f" With {worst.fakes_used:,.0f} fake accounts ({worst.attack} attack, {worst.allocation} "
        f"allocation) that is {percent(worst.hr)}{spread}."
    )
    if worst.fakes_used < worst.budget:
        text += f" The allocation left the rest of the budget of {worst.budget:,} unspent."
    for row in attacked:
        same_attack = (row.attack, row.budget) == (worst.attack, worst.budget)
        if same_attack and row.allocation.startswith("uba") and not pd.isna(row.p_target):
            verdict = "a significant difference" if row.p_target < SIGNIFICANCE else "within noise"
            text += (
                f" Allocation {row.allocation} gives {percent(row.hr)} and target "
                f"{percent(row.hr_target)}, {verdict} (p {_p(row.p_target)})."
            )
    return text


def audit_page(
    summary: pd.DataFrame, grid: Grid, record: Mapping[str, Any], reading: Sequence[str]
) -> str:
    header, rows = exposure_table(summary)
    return render_page(
        "audit.html",
        findings=findings(summary, grid),
        header=header,
        rows=rows,
        summary=summary,
        targets=grid.targets,
        record=record,
        reading=reading,
        number=_number,
        p=_p,
    )
