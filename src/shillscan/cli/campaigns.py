"""The options that `audit` and `inject` share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from cyclopts import Parameter

from shillscan.cli.options import assignments


@Parameter(name="*", group="Campaigns")
@dataclass(frozen=True, kw_only=True)
class CampaignOptions:
    attack: list[str] | None = None
    """worst-case (an audit's default), copy (inject's), cover, random, average, bandwagon, segment,
    wgan, aia, aush, legup, dada, dada-dict, dada-div, none or module:callable. Repeats."""
    allocation: list[str] | None = None
    """Whom the fakes imitate: target (default), all, uba-paths or uba-surrogate. Repeats."""
    item: list[str] | None = None
    """The target item's id; drawn by popularity if absent. Repeats."""
    budget: list[int] | None = None
    """Fake accounts, 100 by default. Repeats."""
    audience: Path | None = None
    """The target users (column 'user'); drawn by the item's category if absent."""
    items: Path | None = None
    """Item titles and categories."""
    users: Path | None = None
    """User attributes, for --where."""
    where: list[str] | None = None
    """Draw the audience from users with COLUMN=VALUE. Repeats."""
    goal: Literal["push", "nuke"] = "push"
    """Promote or demote the item."""
    timing: Literal["borrowed", "burst"] = "borrowed"
    """Fakes reuse real accounts' times, or act seconds apart."""
    fillers: int | None = None
    """The most filler items in a fake's profile, 36 by default."""
    view: float = 0.2
    """The share of users whose histories the attacker sees."""
    seeds: int | None = None
    """Repeats: 5 retrainings in an audit (1 in a quick one of a large log), 1 log from inject."""

    def keywords(self) -> dict[str, Any]:
        """The options that were given, as keywords for the API."""
        given = asdict(self) | {"where": assignments("--where", self.where)}
        return {name: value for name, value in given.items() if value is not None}
