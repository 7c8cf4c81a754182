"""An audit as a page."""

from collections.abc import Mapping, Sequence
from typing import Any

from shillscan.report.page import render_page
from shillscan.report.verdict import Tables, exposure_table


def audit_page(
    tables: Tables, findings: Sequence[str], record: Mapping[str, Any], reading: Sequence[str]
) -> str:
    header, rows = exposure_table(tables["summary"])
    return render_page(
        "audit.html", findings=findings, header=header, rows=rows, record=record, reading=reading
    )
