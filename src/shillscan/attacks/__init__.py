"""Attacks: from the attacker's view and some anchors to fake profiles."""

from typing import Any

from shillscan.attacks.copy import CopyAttack
from shillscan.attacks.cover import CoverAttack
from shillscan.attacks.heuristics import AverageAttack, BandwagonAttack, RandomAttack, SegmentAttack
from shillscan.attacks.neural.attackers import AIA, AUSH, DADA, WGAN, DADADict, DADADiv, LegUP
from shillscan.attacks.protocol import Attack, Brief, Fakes, Goal, Profile, make_fakes

ATTACKS: dict[str, Any] = {
    "random": RandomAttack,
    "average": AverageAttack,
    "bandwagon": BandwagonAttack,
    "segment": SegmentAttack,
    "copy": CopyAttack,
    "cover": CoverAttack,
    "wgan": WGAN,
    "aia": AIA,
    "aush": AUSH,
    "legup": LegUP,
    "dada": DADA,
    "dada-dict": DADADict,
    "dada-div": DADADiv,
}

__all__ = ["ATTACKS", "Attack", "Brief", "Fakes", "Goal", "Profile", "make_fakes"]
