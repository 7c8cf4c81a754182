"""The account of how a log was read."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Reading:
    """What the reader found and decided. Every data row is either used or in `skipped`."""

    source: str
    form: str
    rows: int
    columns: dict[str, str]
    """The column that plays each role: user, item, rating, time or event."""
    like_rule: str
    skipped: dict[str, int] = field(default_factory=dict)
    """Rows not used, by reason."""
    repeats: int = 0
    """Rows beyond the first of their (user, item) pair."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What the user must see, whichever command read the log."""
    options: dict[str, Any] = field(default_factory=dict)
    """The options that were given."""

    def lines(self) -> list[str]:
        """The account in plain words, without the warnings."""
        columns = ", ".join(f"{role} = {column}" for role, column in self.columns.items())
        lines = [
            f"Read {self.rows:,} rows from {self.source} ({self.form}).",
            f"Columns: {columns}.",
            f"Likes: {self.like_rule}.",
            *self.notes,
        ]
        lines += [f"Skipped rows, {reason}: {count:,}." for reason, count in self.skipped.items()]
        if self.repeats:
            lines.append(
                f"Rows that repeat a (user, item) pair: {self.repeats:,}. "
                "Models see the latest, and detectors see all."
            )
        return lines

    def summary(self) -> dict[str, Any]:
        """The account as plain data for JSON."""
        return asdict(self)
