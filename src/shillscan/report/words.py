"""Figures and lists as the reports' sentences and tables write them."""

from collections.abc import Iterable
from typing import Any

import pandas as pd


def percent(share: float) -> str:
    """Never rounds something down to nothing, or up to everything."""
    if pd.isna(share):
        return "unknown"
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1 - 1e-9:
        return ">99%"
    return f"{share:.1%}".replace(".0%", "%") if share < 0.1 else f"{share:.0%}"


def p_value(value: float) -> str:
    return "" if pd.isna(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def interval(row: Any) -> str:
    return "" if pd.isna(row.hr_low) else f"{row.hr_low:.0%} to {row.hr_high:.0%}"


def fakes_interval(point: Any) -> str:
    """Of a breaking point."""
    if pd.notna(point.high):
        return " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (point.low, point.high)))
    return f"{point.low:,} or more"


def campaign(row: Any) -> str:
    return row.campaign or f"{row.attack} attack, {row.allocation} allocation"


def share_in_words(share: float) -> str:
    return {0.5: "half", 1: "all"}.get(share, percent(share))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * int(number != 1)}"


def listed(names: Iterable[str], last: str = "and") -> str:
    *most, final = names
    return f"{', '.join(most)} {last} {final}" if most else final
