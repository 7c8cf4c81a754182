"""What a defence is given and what it returns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from shillscan.detectors import Case
from shillscan.models import Recommender
from shillscan.settings import Settings


@dataclass(frozen=True, eq=False)
class Screening:
    """How much each account and row counts in training, from 0 to 1. Absent means all in full."""

    accounts: np.ndarray | None = None
    """For each user code. An account with 0 is removed, and gets no recommendations."""
    rows: np.ndarray | None = None
    """For each row of the log, its chance of being kept."""


class Defence(Protocol):
    @property
    def known_fakes(self) -> float:
        """The share of the fakes that `screen` is told of. Results say so."""

    @property
    def least_likes(self) -> int:
        """What an account needs in order to count. The worst-case search pads profiles to it."""

    def harden(self, model: Recommender) -> Recommender:
        """The model as it is trained under this defence."""

    def screen(self, case: Case) -> Screening:
        """Weigh a log that may be poisoned. Neither ids nor order mark its fakes."""


def screens(defence: Defence) -> bool:
    """Whether it looks at the log. A user's own is taken to."""
    return not isinstance(defence, NoDefence) or isinstance(defence, Screen)


class NoDefence(Settings):
    """The others override what they change."""

    @property
    def known_fakes(self) -> float:
        return 0

    @property
    def least_likes(self) -> int:
        return 0

    def harden(self, model: Recommender) -> Recommender:
        return model

    def screen(self, case: Case) -> Screening:
        return Screening()


class Screen(NoDefence):
    """A defence that looks at the log."""
