"""Show how a log is read, and what it holds."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from shillscan.log import Log, read_log


@dataclass(frozen=True)
class Inspection:
    """A log with its size, sparsity, time span and the account of how it was read."""

    log: Log

    @property
    def warnings(self) -> list[str]:
        return self.log.reading.warnings if self.log.reading else []

    def summary(self) -> dict[str, Any]:
        """Plain data for JSON. `rows` counts the input's data rows, `skipped` those not used."""
        log, reading = self.log, self.log.reading
        skipped = sum(reading.skipped.values()) if reading else 0
        times = log.times[~np.isnat(log.times)] if log.times is not None else np.empty(0)
        return {
            "rows": len(log) + skipped,
            "skipped": skipped,
            "users": log.n_users,
            "items": log.n_items,
            "has_ratings": log.ratings is not None,
            "has_times": log.times is not None,
            "likes": log.likes.nnz,
            "repeats": len(log) - len(log.latest),
            "density": len(log.latest) / (log.n_users * log.n_items),
            "scale": asdict(log.scale) if log.scale else None,
            "mean_rating": None if log.ratings is None else float(np.nanmean(log.ratings)),
            "first_time": pd.Timestamp(times.min()).isoformat() if len(times) else None,
            "last_time": pd.Timestamp(times.max()).isoformat() if len(times) else None,
            "whole_day_times": log.whole_day_times,
            "missing_times": len(log) - len(times),
            "reading": reading.summary() if reading else None,
        }

    def __str__(self) -> str:
        facts = self.summary()
        lines = self.log.reading.lines() if self.log.reading else []
        lines.append(
            f"Size: {len(self.log):,} rows, {facts['users']:,} users, {facts['items']:,} items, "
            f"{facts['likes']:,} likes."
        )
        lines.append(f"Sparsity: {100 * facts['density']:.3g}% of (user, item) pairs have a row.")
        if facts["has_ratings"]:
            lines.append(f"Mean rating: {facts['mean_rating']:.4g}.")
        if facts["first_time"]:
            first, last = (facts[end].replace("T", " ") for end in ("first_time", "last_time"))
            days = ", whole days only" if facts["whole_day_times"] else ""
            lines.append(f"Times: {first} to {last} UTC{days}.")
        else:
            lines.append("Times: none.")
        return "\n".join(lines)


def inspect(source: Any, **read_options: Any) -> Inspection:
    """Read a log as `read_log` does, and describe it."""
    return Inspection(read_log(source, **read_options))
