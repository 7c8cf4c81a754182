"""The audit's tables as a reader sees them. Each is None if the audit has no rows for it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from shillscan.report.audit_facts import Facts
from shillscan.report.tables import Column, Table
from shillscan.report.words import campaign, fakes_interval, interval, p_value, percent

MOST_ATTEMPTS = 500
_WHOLE = "{:,.0f}"


def _table(
    facts: Facts,
    rows: Sequence[Any],
    columns: Sequence[Column],
    texts: Mapping[str, Callable[[Any], Any]],
    tagged: bool = True,
    **options: Any,
) -> Table | None:
    """Leads with the names that vary, and leaves out empty columns. `texts` are further columns."""
    if not rows:
        return None
    frame = pd.DataFrame(rows).assign(**{key: list(map(f, rows)) for key, f in texts.items()})
    if tagged and "item" in frame:
        frame["item"] = [facts.items[item].tag for item in frame["item"]]
    varying = {
        "item": True,
        "model": len(facts.models) > 1,
        "defence": facts.defences != ["none"],
    }
    names = [Column(key, key.title()) for key, shown in varying.items() if shown and key in frame]
    filled = [c for c in columns if any(pd.notna(cell) and cell != "" for cell in frame[c.key])]
    return Table(frame, [*names, *filled], **options)


def exposure_table(facts: Facts, brief: bool = False) -> Table | None:
    """Each campaign's exposure. `brief` is narrow enough for a terminal."""
    rows = [row for row in facts.rows("cells") if row.budget or not facts.attacked]
    items = list(facts.items)
    rows.sort(key=lambda row: items.index(row.item))
    if not facts.attacked:
        columns = [
            Column("hr", "Target users", percent),
            Column("interval", "95% interval"),
            Column("hr_all", "All users", percent),
        ]
        return _table(facts, rows, columns, {"interval": interval}, file="summary.csv")
    named = bool(facts.settings["attacks"])
    columns = [
        *([Column("attack", "Attack"), Column("allocation", "Allocation")] if named else []),
        Column("fakes_used", "Fakes", _WHOLE),
        Column("hr_clean", "Before", percent),
        Column("hr", "After", percent),
        Column("interval", "95% interval"),
        Column("everyone", "All users"),
        Column("prediction_shift", "Rating shift", "{:+.2f}"),
        *([] if brief else [Column("campaign", "The worst case found")]),
    ]
    texts = {
        "interval": interval,
        "everyone": lambda row: f"{percent(row.hr_all)} (was {percent(row.hr_all_clean)})",
    }
    return _table(facts, rows, columns, texts, tagged=not brief, file="summary.csv")


def breaking_table(facts: Facts) -> Table | None:
    def needed(point: Any) -> str:
        if not point.reached:
            return "not reached"
        return f"{point.fakes:,}" if point.fakes or facts.push else "no place to lose"

    def how(point: Any) -> str:
        if point.reached:
            return point.campaign
        return f"Tried with up to {point.most_tried:,} fakes: {point.attacks_tried}"

    items = list(facts.items)
    points = sorted(facts.rows("breaking_point"), key=lambda point: items.index(point.item))
    columns = [
        Column("needed", "Fakes"),
        Column("interval", "Interval"),
        Column("how", "Campaign"),
    ]
    texts = {
        "needed": needed,
        "interval": lambda point: fakes_interval(point) if point.reached and point.fakes else "",
        "how": how,
    }
    return _table(facts, points, columns, texts, file="breaking_point.csv")


def search_table(facts: Facts) -> Table | None:
    columns = [
        Column("budget", "Budget", _WHOLE),
        Column("fitted_to", "Tried on"),
        Column("hr", "Exposure", percent),
        Column("campaign", "Campaign"),
    ]
    attempts = sorted(facts.rows("search"), key=lambda attempt: -attempt.strength)
    # At the budgets asked for first: at larger ones every campaign is strong.
    attempts.sort(key=lambda attempt: attempt.budget not in facts.settings["budgets"])
    return _table(facts, attempts, columns, {}, limit=MOST_ATTEMPTS, file="search.csv", shown=5)


def price_table(facts: Facts) -> Table | None:
    def priced(key: str) -> Callable[[Any], str]:
        def write(row: Any) -> str:
            value, lost = getattr(row, key), getattr(row, f"{key}_lost")
            if pd.isna(value):
                return ""
            figure = percent(value) if key == "coverage" else f"{value:.3g}"
            compared = row.defence != "none" and pd.notna(lost)
            return f"{figure} ({0.0 - round(lost, 3):+.1%})" if compared else figure

        return write

    def removed(row: Any) -> str:
        if not row.genuine_removed:
            return "0"
        return f"{max(1, row.genuine_removed):,.0f} ({percent(row.genuine_removed_share)})"

    columns = [
        Column("quality", "Quality"),
        Column("tail_recall", "Tail recall"),
        Column("coverage", "Coverage"),
        Column("removed", "Genuine removed"),
        Column("seconds", "Seconds", "{:,.2f}"),
    ]
    texts = {column.key: priced(column.key) for column in columns[:3]} | {"removed": removed}
    return _table(facts, facts.rows("defences"), columns, texts, file="defences.csv")


def allocation_table(facts: Facts) -> Table | None:
    """UBA against allocation `target`, on the real model."""
    cells = facts.rows("cells")
    rows = [row for row in cells if row.allocation.startswith("uba") and pd.notna(row.hr_target)]
    columns = [
        Column("budget", "Budget", _WHOLE),
        Column("hr", "UBA", percent),
        Column("hr_target", "target", percent),
        Column("p_target", "p", p_value),
        Column("how", "Campaign"),
    ]
    return _table(facts, rows, columns, {"how": campaign}, file="summary.csv")
