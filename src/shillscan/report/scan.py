"""A scan's finding in words, and its page."""

from collections.abc import Sequence

import pandas as pd

from shillscan.report.page import render_page
from shillscan.scanning import Findings

SHOWN = 50
"""Rows of each table on the page. The CSV files have all."""
NAMED = 3


def scan_finding(findings: Findings, detector: str) -> list[str]:
    """The few sentences that a reader needs first."""
    accounts, items = findings.accounts, findings.items
    flagged, targets = accounts["flagged"].sum(), items[items["flagged"] == 1]
    if not flagged and targets.empty:
        return [
            f"{detector} flags none of {_count(len(accounts), 'account')} and "
            f"{_count(len(items), 'item')}. That doesn't prove the log clean: a small or "
            "well-disguised campaign can pass."
        ]
    lines = [
        f"{detector} flags {flagged:,} of {_count(len(accounts), 'account')} "
        f"({100 * flagged / len(accounts):.3g}%). {_expected_false(findings.expected_false)}"
    ]
    if targets.empty:
        return [*lines, "No item is flagged, and no campaign was found."]
    names = [
        f"{item} ({title})" if title else item
        for item, title in zip(targets["item"][:NAMED], targets["title"][:NAMED], strict=True)
    ]
    more = f" and {len(targets) - NAMED:,} more" if len(targets) > NAMED else ""
    lines.append(f"{_count(len(targets), 'item')} flagged: {', '.join(names)}{more}.")
    if len(findings.campaigns):
        lines.append(
            f"{findings.campaigns['accounts'].sum():,} of the flagged accounts form "
            f"{_count(len(findings.campaigns), 'campaign')}."
        )
    return lines


def _expected_false(expected: float | None) -> str:
    if expected is None:
        return "This detector can't tell how many of the flags are false."
    return f"Expected false flags: {'under 1' if expected < 0.95 else f'about {expected:,.0f}'}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def period(first: pd.Timestamp, last: pd.Timestamp) -> str:
    if pd.isna(first):
        return "unknown"
    return " to ".join(dict.fromkeys(f"{end:%Y-%m-%d}" for end in (first, last)))


def scan_page(
    findings: Findings, detector: str, reading: Sequence[str], warnings: Sequence[str]
) -> str:
    def top(table: pd.DataFrame) -> dict[str, object]:
        flagged = table[table["flagged"] == 1] if "flagged" in table else table
        rows = flagged.head(SHOWN)
        return {"rows": rows.astype(object).fillna("").to_dict("records"), "total": len(flagged)}

    campaigns = findings.campaigns
    periods = list(map(period, campaigns["first"], campaigns["last"]))
    return render_page(
        "scan.html",
        finding=scan_finding(findings, detector),
        warnings=warnings,
        notes=findings.notes,
        campaigns=top(campaigns.assign(period=periods)),
        items=top(findings.items),
        accounts=top(findings.accounts),
        reading=reading,
    )
