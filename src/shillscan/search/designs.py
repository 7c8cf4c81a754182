"""The campaigns among which the search chooses, and the steps from one to the next."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shillscan.attacks import ATTACKS, Attack, Brief
from shillscan.attacks.cover import CoverAttack
from shillscan.attacks.protocol import Preparing
from shillscan.campaigns.allocation import ALLOCATIONS, Allocation
from shillscan.campaigns.campaign import Campaign, Planner

LEARNED = [name for name, kind in ATTACKS.items() if issubclass(kind, Preparing)]
CLASSIC = [name for name in ATTACKS if name not in LEARNED]
_PLAIN_COVER = CoverAttack()


class Shares(Allocation):
    """Each target user anchors a set share of the fakes."""

    shares: tuple[float, ...]

    def anchors(
        self, brief: Brief, curves: np.ndarray | None, budget: int, rng: np.random.Generator
    ) -> np.ndarray:
        order = rng.permutation(len(self.shares))
        ends = np.cumsum(np.array(self.shares)[order])
        marks = (np.arange(budget) + rng.random()) / budget * ends[-1]
        return brief.audience[order[np.searchsorted(ends, marks).clip(max=len(ends) - 1)]]


class SharedCover(CoverAttack):
    """Serves every target user by their share, however few the fakes."""

    shares: tuple[float, ...]

    def _served(self, brief: Brief, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return brief.audience, np.array(self.shares)


@dataclass(frozen=True)
class Design:
    family: str
    fillers: int
    cover: CoverAttack = _PLAIN_COVER
    allocation: str | None = None
    """If None, the audience shares the fakes by `shares`, or else evenly."""
    shares: tuple[float, ...] | None = None
    spend: float = 1
    """The part of the budget that is used. A smaller campaign may pass a defence."""

    def fakes(self, budget: int) -> int:
        return max(1, round(budget * self.spend))

    def plan(self, planner: Planner, brief: Brief, learning: Mapping[str, Any]) -> Campaign:
        """`learning` holds the settings of the learned attackers."""
        shares = self.shares or (1.0,) * len(brief.audience)
        attack: Attack
        if self.family == "cover":
            attack = SharedCover(**dict(self.cover), shares=shares)
        else:
            attack = ATTACKS[self.family].parse(learning if self.family in LEARNED else {})
        allocation = ALLOCATIONS[self.allocation]() if self.allocation else Shares(shares=shares)
        return planner.plan(replace(brief, fillers=self.fillers), attack, allocation)

    @property
    def allocation_name(self) -> str:
        return self.allocation or ("by-rank" if self.shares else "even")

    def describe(self) -> str:
        changed = [f"{k} {v:g}" for k, v in self.cover if v != getattr(_PLAIN_COVER, k)]
        parts = [f"{self.family} attack", f"{self.fillers} filler{'s' * (self.fillers != 1)}"]
        parts += [*changed, f"{self.allocation_name} allocation"]
        return ", ".join(parts + [f"{self.spend:.0%} of the budget"] * (self.spend < 1))

    def tuned(self, **settings: float) -> Self:
        return replace(self, family="cover", cover=self.cover.model_copy(update=settings))


def openings(families: str, most: int, least: int, screened: bool) -> list[Design]:
    """Where a search starts. Profiles have `least` to `most` fillers."""
    few = families == "few"

    def design(family: str, fillers: int) -> Design:
        return Design(family, min(most, max(least, fillers)))

    designs = [design("cover", n) for n in ((4, 12, most) if few else (2, 4, 8, 16, most))]
    designs += [design("copy", n) for n in ((most,) if few else (4, most))]
    if screened:
        long, middling = design("cover", most), design("cover", 16)
        hidden = long.tuned(grouped=0.5, camouflage=0.3, ragged=0.5)
        disguised = [hidden, replace(hidden, spend=0.3), middling.tuned(decoys=0.4)]
        if not few:
            disguised += [long.tuned(grouped=0.8, ragged=0.5), replace(long, spend=0.4)]
            disguised += [replace(design("cover", 8), spend=0.15), replace(hidden, spend=0.04)]
        # Where the defence stops them all, the first of the ties are the ones that get varied.
        designs = disguised + designs
    if not few:
        designs += [design(family, most) for family in CLASSIC]
    if families == "all":
        designs += [design(family, n) for family in LEARNED for n in (4, most)]
        designs += published(most)
    return list(dict.fromkeys(designs))


def published(fillers: int) -> list[Design]:
    """Every attack as an audit would run it alone, and UBA's allocations of the copies."""
    designs = [Design(family, fillers, allocation="target") for family in ATTACKS]
    return designs + [Design("copy", fillers, allocation=a) for a in ("uba-paths", "uba-surrogate")]


def variations(
    design: Design, ranks: np.ndarray, k: int, most: int, screened: bool
) -> Iterator[Design]:
    """Small changes, the likeliest to help first. `ranks` are the audience's under the design."""

    def longer(factor: float) -> Design:
        change = round(design.fillers * (factor - 1)) or (1 if factor > 1 else -1)
        return replace(design, fillers=min(most, max(1, design.fillers + change)))

    def turned(name: str, step: float, top: float = 1) -> Design:
        return design.tuned(
            **{name: round(min(top, max(0, getattr(design.cover, name) + step)), 2)}
        )

    def reshared(factors: np.ndarray) -> Design:
        shares = np.array(design.shares or 1.0) * factors
        return replace(design, allocation=None, shares=tuple((shares / shares.mean()).tolist()))

    def spending(factor: float) -> Design:
        return replace(design, spend=min(1.0, design.spend * factor))

    distance = np.log(ranks / (k + 0.5))
    # Fakes go to those on the edge of the list, where a rank's gain is a hit...
    yield reshared(0.1 + np.exp(-0.5 * ((distance - 0.3) / max(1, distance.std())) ** 2))
    if screened:
        yield from (spending(0.6), spending(1.6), turned("camouflage", 0.2))
    # ...or from those who are won already to all the rest.
    yield reshared(np.exp(0.8 * distance.clip(-2, 1.5)))
    yield from (turned("rarity", -0.25), longer(0.65), turned("rarity", 0.25, 4), longer(1.5))
    if screened:
        yield from (turned("ragged", 0.35), turned("grouped", 0.35), turned("camouflage", -0.2))
        yield from (turned("ragged", -0.35), turned("decoys", 0.25), turned("decoys", -0.2))
    # ...or to the nearest half, when the budget can't win them all.
    yield reshared(np.where(distance <= np.quantile(distance, 0.6), 1, 0.05))
    yield from (turned("variety", 0.5, 4), turned("variety", -0.3), turned("grouped", -0.35))
    yield turned("grouped", 0.35)
