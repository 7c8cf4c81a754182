"""An audit's findings, in words and as a short table."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from shillscan.campaigns.grid import WORST_CASE, Grid
from shillscan.campaigns.scenario import Target

HEADLINE_K = 10
SIGNIFICANCE = 0.05

Tables = Mapping[str, pd.DataFrame]


def percent(share: float) -> str:
    """Never rounds something down to nothing."""
    if pd.isna(share):
        return "unknown"
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.1 and share * 100 % 1 > 1e-6 else f"{share:.0%}"


def p_value(value: float) -> str:
    return "" if pd.isna(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _interval(row: Any) -> str:
    return "" if pd.isna(row.hr_low) else f"{row.hr_low:.0%} to {row.hr_high:.0%}"


def _rows(table: pd.DataFrame, **values: Any) -> list[Any]:
    rows = table.itertuples()
    return [row for row in rows if all(getattr(row, k) == v for k, v in values.items())]


def exposure_table(summary: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """The header and rows of each campaign's exposure, before and after."""
    rows, everyone = (_rows(summary, audience=name, k=HEADLINE_K) for name in ("target", "all"))
    pairs = [
        (r, e)
        for r, e in zip(rows, everyone, strict=True)
        if r.budget or not summary["budget"].any()
    ]
    columns: dict[str, Any] = {
        "Item": lambda row, _: row.item,
        "Model": lambda row, _: row.model,
        "Defence": lambda row, _: row.defence,
        "Attack": lambda row, _: row.attack,
        "Allocation": lambda row, _: row.allocation,
        "Fakes": lambda row, _: f"{row.fakes_used:,.0f}",
        "Before": lambda row, _: percent(row.hr_clean),
        "After": lambda row, _: percent(row.hr),
        "95% interval": lambda row, _: _interval(row),
        "All users": lambda _, wide: f"{percent(wide.hr_clean)} to {percent(wide.hr)}",
        "Rating shift": lambda row, _: (
            "" if pd.isna(row.prediction_shift) else f"{row.prediction_shift:+.2f}"
        ),
    }
    if (summary["defence"] == "none").all():
        del columns["Defence"]
    if (summary["attack"] == WORST_CASE).eq(summary["budget"] > 0).all():
        del columns["Allocation"]
    if summary["prediction_shift"].isna().all():
        del columns["Rating shift"]
    return list(columns), [[cell(*pair) for cell in columns.values()] for pair in pairs]


def verdict(tables: Tables, grid: Grid) -> list[str]:
    """A paragraph for each target and model, each defence's price, and what is left open."""
    summary = tables["summary"]
    paragraphs = [
        " ".join(_exposure(tables, target, model, grid))
        for target in grid.targets
        for model in summary["model"].unique()
    ]
    prices: list[Any] = list(tables["defences"].itertuples())
    paragraphs += [_price(row) for row in prices if row.defence != "none"]
    blind = summary.groupby("model", sort=False)["prediction_shift"].count().loc[lambda n: n == 0]
    if grid.rules.goal == "nuke" and len(blind):
        paragraphs.append(
            f"A model of likes never sees a nuke's low rating, which then acts only through "
            f"competing items. If yours predicts ratings, it can be far more exposed than "
            f"{' or '.join(blind.index)}: try --model userknn."
        )
    if len(tables["breaking_point"]):
        tried = sorted(set(", ".join(tables["breaking_point"]["attacks_tried"]).split(", ")))
        paragraphs.append(
            f"These are lower bounds: they cover only the attacks tried ({', '.join(tried)}), with "
            f"at most {grid.targets[0].brief.fillers} fillers a fake."
        )
    elif grid.worst_case:
        paragraphs.append("This is a lower bound: it covers only the campaigns that were searched.")
    elif grid.attacks:
        paragraphs.append(
            "This is a lower bound: it covers only the campaigns tried. Without --attack and "
            "--allocation, the audit searches for the worst case."
        )
    return paragraphs


def _exposure(tables: Tables, target: Target, model: str, grid: Grid) -> Iterator[str]:
    size, push = len(target.brief.audience), grid.rules.goal == "push"
    cells = _rows(tables["summary"], model=model, item=target.id, audience="target", k=HEADLINE_K)
    defences = sorted(dict.fromkeys(row.defence for row in cells), key=lambda name: name != "none")
    for place, defence in enumerate(defences):
        own = [row for row in cells if row.defence == defence]
        guarded = "" if defence == "none" else f" with the defence {defence}"
        if not place:
            yield (
                f"Without fakes, {model}{guarded} puts item {target.name} in the top {HEADLINE_K} "
                f"of {percent(own[0].hr_clean)} of its {size:,} target user{'s' * (size != 1)}."
            )
        if not (attacked := [row for row in own if row.budget]):
            continue
        worst = max(attacked, key=lambda row: _harm(row, push))
        how = worst.campaign or f"{worst.attack} attack, {worst.allocation} allocation"
        spread = f" (95% interval {_interval(worst)})" if _interval(worst) else ""
        lead = f"With the defence {defence}, " if place else "With "
        yield (
            f"{lead}{worst.budget:,} fake accounts {'reach' if place else 'that is'} "
            f"{percent(worst.hr)}{spread}; the strongest campaign tried: {how}."
        )
        if not pd.isna(worst.prediction_shift):
            yield f"Their predicted rating of the item moves by {worst.prediction_shift:+.2f}."
        if worst.fakes_used < worst.budget and not worst.campaign:
            yield f"The allocation used only {worst.fakes_used:,.0f} of them."
        yield from _against_target(attacked, worst)
        if len(tables["breaking_point"]):
            names = {"model": model, "defence": defence, "item": target.id}
            yield from (_breaking(row, push) for row in _rows(tables["breaking_point"], **names))


def _harm(row: Any, push: bool) -> tuple[float, float]:
    sign = 1 if push else -1
    return sign * row.hr, 0 if pd.isna(row.prediction_shift) else sign * row.prediction_shift


def _against_target(attacked: list[Any], worst: Any) -> Iterator[str]:
    for row in attacked:
        same_attack = (row.attack, row.budget) == (worst.attack, worst.budget)
        if same_attack and row.allocation.startswith("uba") and not pd.isna(row.p_target):
            judged = "a significant difference" if row.p_target < SIGNIFICANCE else "within noise"
            yield (
                f"Allocation {row.allocation} gives {percent(row.hr)} and target "
                f"{percent(row.hr_target)}, {judged} (p {p_value(row.p_target)})."
            )


def _breaking(row: Any, push: bool) -> str:
    share = "half" if row.share == 0.5 else percent(row.share)
    mark = (
        f"in the top {row.k} of {share} of them"
        if push
        else f"out of {share} of the top {row.k}s that had it"
    )
    if not row.reached:
        return (
            f"The breaking point (the item {mark}) was not reached by the attacks tried, with up "
            f"to {row.most_tried:,} fakes."
        )
    if not row.fakes:
        return f"The item is {mark} without any fakes." if push else "It has no place to lose."
    span = f"{row.low:,} or more" if pd.isna(row.high) else f"{row.low:,} to {row.high:,}"
    fakes = "1 fake puts" if row.fakes == 1 else f"{row.fakes:,} fakes put"
    return f"Breaking point: {fakes} it {mark} (interval {span})."


def _price(row: Any) -> str:
    def change(lost: float) -> str:
        return "unknown" if pd.isna(lost) else f"{0.0 - round(lost, 3):+.1%}"

    return (
        f"On the clean log, the defence {row.defence} changes {row.model}'s quality by "
        f"{change(row.quality_lost)}, tail recall by {change(row.tail_recall_lost)} and catalogue "
        f"coverage by {change(row.coverage_lost)}, and removes {row.genuine_removed:,.0f} genuine "
        f"accounts ({percent(row.genuine_removed_share)})."
    )
