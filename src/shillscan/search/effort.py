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
    },
}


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

    @classmethod
    def at(cls, effort: Effort, changes: Mapping[str, Any]) -> Self:
        given = {key: int(v) if v in ("10", "20") else v for key, v in changes.items()}
        return cls.parse(look_up("effort", effort, _PRESETS) | given, "search.")
