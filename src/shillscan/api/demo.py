"""Both halves of the product, on a generated log."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shillscan.api.audit import Audit, audit
from shillscan.api.inject import Injection, inject
from shillscan.api.scan import ScanResult, scan
from shillscan.log import generate_log

_SHORTCUTS = {"model.steps": 96, "model.decay": 8e-3, "search.ceiling": 120}
"""An audit of a real log settles its own schedule, and tries larger budgets."""


@dataclass(frozen=True, eq=False)
class Demo:
    injection: Injection
    scan: ScanResult
    audit: Audit

    @property
    def verdict(self) -> str:
        """The scan's flags against the truth."""
        labels, accounts = self.injection.labels, self.scan.accounts
        fakes = set(labels.loc[labels["label"] == 1, "user"])
        flagged = set(accounts.loc[accounts["flagged"] == 1, "user"])
        return (
            f"Against the truth: {len(flagged & fakes)} of the {len(fakes)} planted accounts were "
            f"flagged, and {len(flagged - fakes)} of the {len(labels) - len(fakes):,} real ones."
        )


def demo(
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Demo:
    """Plant a campaign in a generated log and scan for it, then audit a model of the clean log."""

    def folder(name: str) -> Path | None:
        return None if out is None else Path(out, name)

    for_scan = {
        key: value for key, value in (settings or {}).items() if key.startswith("detector.")
    }
    for_audit = {key: value for key, value in (settings or {}).items() if key not in for_scan}
    log, items = generate_log(users=1200, items=800, rows=50_000, seed=seed)
    planted = inject(log, items=items, budget=60, seed=seed, jobs=jobs, out=folder("data"))
    found = scan(
        planted.log, items=items, settings=for_scan, seed=seed, jobs=jobs, out=folder("scan")
    )
    exposed = audit(
        log,
        items=items,
        effort="quick",
        item=planted.record["settings"]["targets"][0]["item"],
        budget=60,
        seeds=3,
        settings=_SHORTCUTS | for_audit,
        seed=seed,
        jobs=jobs,
        out=folder("audit"),
    )
    return Demo(planted, found, exposed)
