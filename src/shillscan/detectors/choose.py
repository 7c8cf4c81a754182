"""The detector that a user names, and checks on what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np

from shillscan.detectors import DETECTORS, Case, Detection, Detector, Verdicts
from shillscan.errors import InputError
from shillscan.methods import find_factory
from shillscan.settings import Settings


@dataclass(frozen=True)
class _Function:
    detect: Callable[[Case], Detection]


def choose_detector(
    detector: Any, settings: Mapping[str, Any], false_alarms: float | None = None
) -> Detector:
    """A detector from a name, ``module:callable``, a class, a function or a ready detector."""
    name, maker = detector_name(detector), detector
    if isinstance(detector, str):
        maker = find_factory("detector", detector, DETECTORS)
    if false_alarms is not None:
        if "false_alarms" in settings:
            raise InputError("Give --false-alarms or --set detector.false_alarms, not both.")
        settings = {**settings, "false_alarms": false_alarms}

    if isinstance(maker, Settings):
        settings = maker.model_dump(exclude_unset=True) | dict(settings)
        maker = type(maker)
    if isinstance(maker, type) and issubclass(maker, Settings):
        if "false_alarms" in settings and "false_alarms" not in maker.model_fields:
            raise InputError(f"{name} has no false-alarm budget. Leave out --false-alarms.")
        made: Any = maker.parse(settings, "detector.")
    elif hasattr(maker, "detect") and not isinstance(maker, type) and not settings:
        made = maker
    elif _accepts(maker, **settings):
        made = maker(**settings)
    elif _accepts(maker, None, **settings) and not isinstance(maker, type):
        made = _Function(lambda case: maker(case, **settings))
    else:
        made = None
    if not hasattr(made, "detect"):
        given = f", and take the settings {', '.join(settings)}" if settings else ""
        raise InputError(
            f"{name} must be a function of a Case, or make an object with detect(case){given}."
        )
    return made


def detector_name(detector: Any) -> str:
    if isinstance(detector, str):
        return detector
    kind = detector if hasattr(detector, "__qualname__") else type(detector)
    known = (name for name, registered in DETECTORS.items() if registered is kind)
    return next(known, f"{kind.__module__}:{kind.__qualname__}")


def _accepts(function: Any, /, *arguments: Any, **keywords: Any) -> bool:
    try:
        signature(function).bind(*arguments, **keywords)
    except (TypeError, ValueError):
        return False
    return True


def run_detector(detector: Detector, case: Case) -> Detection:
    return checked_detection(detector.detect(case), case)


def checked_detection(detection: Any, case: Case) -> Detection:
    """Hold a detector to the protocol: a finite score for all, and a reason for each flag."""
    if not isinstance(detection, Detection):
        raise InputError(
            f"The detector returned a {type(detection).__name__}, "
            "not a shillscan.detectors.Detection."
        )
    return replace(
        detection,
        accounts=_checked(detection.accounts, "account", case.log.user_ids),
        items=detection.items and _checked(detection.items, "item", case.log.item_ids),
    )


def _checked(verdicts: Verdicts, kind: str, ids: np.ndarray) -> Verdicts:
    scores, flagged = np.asarray(verdicts.scores), np.asarray(verdicts.flagged, bool)
    if not scores.shape == flagged.shape == ids.shape:
        raise InputError(f"The detector must give {len(ids):,} {kind} scores, and as many flags.")
    if scores.dtype.kind not in "biuf" or not np.isfinite(scores).all():
        raise InputError(f"The detector's {kind} scores must all be finite numbers.")
    for code in np.flatnonzero(flagged).tolist():
        if not verdicts.reasons.get(code):
            raise InputError(f"The detector flagged {kind} {ids[code]!r} without a reason.")
    return Verdicts(scores.astype(np.float64), flagged, verdicts.reasons)
