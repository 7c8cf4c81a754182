"""Defences that remove accounts, or make them count for less."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from shillscan.defences.protocol import Screen, Screening
from shillscan.detectors import DETECTORS, FAKE, Case, Detection, Detector
from shillscan.detectors.choose import run_detector
from shillscan.detectors.fap import Fap
from shillscan.models import Recommender

KNOWN_TO_FAP = 0.1


@dataclass(frozen=True, eq=False)
class Removal:
    """Remove the accounts that a detector flags."""

    detector: Detector
    least_likes: int = 0

    @property
    def known_fakes(self) -> float:
        return KNOWN_TO_FAP if isinstance(self.detector, Fap) else 0

    def harden(self, model: Recommender) -> Recommender:
        return model

    def screen(self, case: Case) -> Screening:
        if self.known_fakes and FAKE not in case.labels:
            return Screening()
        return without_flagged(run_detector(self.detector, case), case)


def without_flagged(detection: Detection, case: Case) -> Screening:
    return Screening(accounts=~detection.accounts.flagged & (case.labels != FAKE))


class Suspicion(Screen):
    """Weights fall from 1 at a detector's median score to `floor` where it starts to flag.

    After Zhang et al., "GCN-Based User Representation Learning for Unifying Robust Recommendation
    and Fraudster Detection" (SIGIR 2020).
    """

    detector: Literal[
        "auto", "xgb-sad", "pca", "semi-sad", "bay-sad", "degree-sad", "codetector", "fraudar"
    ] = "auto"
    floor: float = Field(0.01, ge=0, le=1)
    """Above 0, a flagged account still gets recommendations."""

    def screen(self, case: Case) -> Screening:
        verdicts = run_detector(DETECTORS[self.detector](), case).accounts  # type: ignore[arg-type]
        scores, flagged = verdicts.scores, verdicts.flagged
        usual = np.median(scores)
        damning = scores[flagged].min() if flagged.any() else max(1.0, scores.max())
        suspicion = np.clip((scores - usual) / max(damning - usual, 1e-12), 0, 1)
        return Screening(accounts=1 - (1 - self.floor) * np.where(flagged, 1, suspicion**2))


class MinimumActivity(Screen):
    """Remove the accounts with few likes."""

    likes: int = Field(10, ge=1)

    @property
    def least_likes(self) -> int:
        return self.likes

    def screen(self, case: Case) -> Screening:
        return Screening(accounts=np.diff(case.log.likes.indptr) >= self.likes)
