"""How far the search goes."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from shillscan.settings import Settings, look_up

Effort = Literal["quick", "default", "thorough"]

_PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "families": "few",
        "rounds": 1,
        "width": 4,
        "finalists": 1,
        "rung_width": 2,
        "rung_seeds": 2,
        "bisections": 0,
        "surrogate_rows": 500_000,
    },
    "default": {},
    "thorough": {
        "families": "all",
        "rounds": 6,
        "width": 10,
        "finalists": 5,
        "choice_seeds": 3,
        "rung_width": 10,
        "rung_seeds": 5,
        "bisections": 3,
        "surrogate_rows": 10_000_000,
    },
}
SEEDS = 5
LARGE_LOG = 5_000_000
"""From so many rows, a fit takes about a minute, and a quick audit spends as few as it can."""
_SPARING = {"choice_seeds": 1, "rung_width": 1, "scout": True}


def is_sparing(effort: Effort, rows: int) -> bool:
    return effort == "quick" and rows >= LARGE_LOG


class SearchSettings(Settings):
    k: Literal[10, 20] = 10
    """The list length that the attacker aims for."""
    share: float = Field(0.5, gt=0, le=1)
    """The breaking point is where this share of the audience is won."""
    ceiling: int | None = Field(None, ge=1)
    """The largest budget tried for it. By default a quarter of the accounts, and at least 400."""
    families: Literal["few", "classic", "all"] = "classic"
    """Copies and covers; every attack that needs no PyTorch; or the learned ones too."""
    rounds: int = Field(3, ge=0, le=100)
    """Rounds of changes to the best design so far."""
    width: int = Field(8, ge=1, le=1000)
    """Changes tried in a round."""
    finalists: int = Field(3, ge=1, le=100)
    """The surrogate's best designs, which are then compared on the real model."""
    choice_seeds: int = Field(2, ge=1, le=100)
    rung_width: int = Field(4, ge=0, le=1000)
    """Changes tried at each further budget."""
    rung_seeds: int = Field(3, ge=1, le=10_000)
    bisections: int = Field(2, ge=0, le=20)
    surrogate_rows: int = Field(2_000_000, ge=1_000)
    """A larger view is sampled down to this for the surrogate."""
    scout: bool = False
    """Whether to skip the budgets at which the surrogate stays far from the breaking point."""

    @classmethod
    def at(cls, effort: Effort, changes: Mapping[str, Any], rows: int = 0) -> Self:
        given = {key: int(v) if v in ("10", "20") else v for key, v in changes.items()}
        sparing = _SPARING if is_sparing(effort, rows) else {}
        return cls.parse(look_up("effort", effort, _PRESETS) | sparing | given, "search.")
