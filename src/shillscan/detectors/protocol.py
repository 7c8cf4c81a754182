"""What a detector is given and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from shillscan.log import Log

UNKNOWN, GENUINE, FAKE = -1, 0, 1


@dataclass(frozen=True, eq=False)
class Case:
    """A log to examine, and whatever is already known about it."""

    log: Log
    labels: np.ndarray
    """`UNKNOWN`, `GENUINE` or `FAKE` for each user code (int8)."""
    trusted: Log | None = None
    """An earlier snapshot, believed clean, with the same item codes as `log`."""
    seed: int = 0
    jobs: int = 1


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One score and one flag for each code. Higher is more suspicious."""

    scores: np.ndarray
    flagged: np.ndarray
    reasons: Mapping[int, str]
    """Plain words with numbers, for every flagged code."""


@dataclass(frozen=True, eq=False)
class Detection:
    accounts: Verdicts
    items: Verdicts | None = None
    """If absent, the scan derives them from the flagged accounts."""
    expected_false: float | None = None
    """How many of the flagged accounts are expected to be genuine, if the method can tell."""
    notes: list[str] = field(default_factory=list)
    """What a reader of the result must know, such as a feature that had to be left out."""


class Detector(Protocol):
    def detect(self, case: Case) -> Detection:
        """Score every account. Raises `InputError`, before any work, if the case lacks a need."""
