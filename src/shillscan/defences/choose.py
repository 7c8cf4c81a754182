"""The defences that a user names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

from shillscan.defences import DEFENCES
from shillscan.defences.accounts import Removal
from shillscan.defences.protocol import Defence, NoDefence, Screening
from shillscan.detectors import DETECTORS, Case
from shillscan.errors import InputError
from shillscan.methods import build_methods, find_factory
from shillscan.models import Recommender

_REMOVERS = {"scan": DETECTORS["auto"], **DETECTORS}


@dataclass(frozen=True, eq=False)
class OwnDefence:
    """A user's function of a `Case`, or object with `screen`, `harden` or both."""

    own: Any

    @property
    def known_fakes(self) -> float:
        return getattr(self.own, "known_fakes", 0)

    @property
    def least_likes(self) -> int:
        return getattr(self.own, "least_likes", 0)

    def harden(self, model: Recommender) -> Recommender:
        return self.own.harden(model) if hasattr(self.own, "harden") else model

    def screen(self, case: Case) -> Screening:
        if hasattr(self.own, "screen"):
            return self.own.screen(case)
        return Screening() if hasattr(self.own, "harden") else self.own(case)


def choose_defences(
    choices: Sequence[Any], settings: Mapping[str, Any], detector_settings: Mapping[str, Any]
) -> dict[str, Defence]:
    """`settings` are the ``defence.*`` values, and `detector_settings` go to those that remove."""
    registry = {**DEFENCES, **_REMOVERS}
    removing = [choice for choice in choices if isinstance(choice, str) and choice in _REMOVERS]
    built = build_methods("detector", removing, registry, detector_settings)
    others = [choice for choice in choices if not (isinstance(choice, str) and choice in built)]
    functions = {
        choice: source
        for choice in others
        if isinstance(choice, str) and _screens(source := find_factory("defence", choice, registry))
    }
    others = [choice for choice in others if not (isinstance(choice, str) and choice in functions)]
    built |= functions | build_methods("defence", others, registry, settings)
    named = [choice for choice in choices if isinstance(choice, str)]
    return {name: _as_defence(name, built[name]) for name in dict.fromkeys([*named, *built])}


def _screens(source: Any) -> bool:
    """Whether it is a defence as it stands, rather than something that makes one."""
    if isinstance(source, type):
        return False
    if not callable(source):
        return True
    return any(
        p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
        for p in signature(source).parameters.values()
    )


def _as_defence(name: str, made: Any) -> Defence:
    if isinstance(made, type) or (callable(made) and not _screens(made)):
        made = made()
    if isinstance(made, NoDefence | Removal) and type(made).__module__.startswith("shillscan."):
        return made
    if hasattr(made, "detect"):
        return Removal(made)
    if not (callable(made) or hasattr(made, "screen") or hasattr(made, "harden")):
        raise InputError(
            f"The defence {name} must be a function of a Case, or an object with screen(case), "
            "harden(model) or detect(case)."
        )
    return OwnDefence(made)
