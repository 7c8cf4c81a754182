"""The defences that a user names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shillscan.defences import DEFENCES
from shillscan.defences.accounts import Removal, without_flagged
from shillscan.defences.protocol import Defence, NoDefence, Screening
from shillscan.detectors import DETECTORS, Case, Detection
from shillscan.detectors.choose import checked_detection
from shillscan.errors import InputError
from shillscan.methods import blamed, build_methods
from shillscan.models import Recommender, choose_models
from shillscan.runs.keys import is_ours

_REMOVERS = {"scan": DETECTORS["auto"], **DETECTORS}
_METHODS = ("screen", "detect", "harden")


@dataclass(frozen=True, eq=False)
class OwnDefence:
    """A user's function of a `Case`, or object with `screen`, `detect` or `harden`."""

    name: str
    own: Any

    @property
    def known_fakes(self) -> float:
        return getattr(self.own, "known_fakes", 0)

    @property
    def least_likes(self) -> int:
        return getattr(self.own, "least_likes", 0)

    def harden(self, model: Recommender) -> Recommender:
        if not hasattr(self.own, "harden"):
            return model
        with blamed("harden failed"):
            hardened = self.own.harden(model)
        if hardened is None:
            raise InputError("harden must return the model to train")
        [chosen] = choose_models([hardened], {}).values()
        return chosen

    def screen(self, case: Case) -> Screening:
        method = next((name for name in _METHODS if hasattr(self.own, name)), None)
        if method == "harden":
            return Screening()
        with blamed(f"The defence {self.name} failed"):
            answer = (getattr(self.own, method) if method else self.own)(case)
        if method == "detect" or isinstance(answer, Detection):
            return without_flagged(checked_detection(answer, case), case)
        return answer


def choose_defences(
    choices: Sequence[Any], settings: Mapping[str, Any], detector_settings: Mapping[str, Any]
) -> dict[str, Defence]:
    """`settings` are the ``defence.*`` values, and `detector_settings` go to those that remove."""
    registry = {**DEFENCES, **_REMOVERS}
    removing = [choice for choice in choices if isinstance(choice, str) and choice in _REMOVERS]
    built = build_methods("detector", removing, registry, detector_settings)
    others = [choice for choice in choices if not (isinstance(choice, str) and choice in built)]
    built |= build_methods("defence", others, registry, settings)
    named = [choice for choice in choices if isinstance(choice, str)]
    return {name: _as_defence(name, built[name]) for name in dict.fromkeys([*named, *built])}


def _as_defence(name: str, made: Any) -> Defence:
    if is_ours(made) and isinstance(made, NoDefence | Removal):
        return made
    if is_ours(made) and hasattr(made, "detect"):
        return Removal(made)
    if not (callable(made) or any(hasattr(made, method) for method in _METHODS)):
        raise InputError(
            f"The defence {name} must be a function of a Case, or an object with screen(case), "
            "harden(model) or detect(case)."
        )
    return OwnDefence(name, made)
