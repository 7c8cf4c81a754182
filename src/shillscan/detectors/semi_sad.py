"""Semi-SAD: naive Bayes on five rating features, refined on unlabelled accounts by EM.

Wu et al., "Semi-SAD: Applying Semi-supervised Learning to Shilling Attack Detection" (RecSys 2011).
"""

import numpy as np
from pydantic import Field
from scipy import special

from shillscan.detectors import classic
from shillscan.detectors.profiles import Profiles, ratio
from shillscan.detectors.protocol import FAKE, GENUINE, UNKNOWN, Case
from shillscan.detectors.supervised import Learner, Supervised
from shillscan.errors import InputError

MOST_ROUNDS = 200
TOLERANCE = 1e-4
LEAST_VARIANCE = 1e-6
"""Of a feature within a class, as a share of its overall variance."""


class SemiSad(Supervised):
    neighbours: int = Field(28, ge=1, le=1_000)
    """How many of the most similar accounts DegSim averages over."""
    unlabelled_weight: float = Field(0.5, ge=0, le=1)
    """The paper's lambda."""

    def check(self, profiles: Profiles, case: Case) -> list[str]:
        if case.log.ratings is None:
            raise InputError("semi-sad needs ratings, and this log has none. Use --detector auto.")
        profiles.check_co_ratings("semi-sad")
        return super().check(profiles, case)

    def learner(self, profiles: Profiles, case: Case) -> Learner:
        features = np.column_stack(
            [
                classic.entropy(profiles),
                classic.deg_sim(profiles, self.neighbours),
                classic.length_var(profiles),
                classic.rdma(profiles),
                classic.fmtd(profiles),
            ]
        )
        features = ratio(features - features.mean(axis=0), features.std(axis=0))
        active = profiles.lengths > 0

        def learn(labels: np.ndarray, seed: int) -> np.ndarray:
            unlabelled = self.unlabelled_weight * (active & (labels == UNKNOWN))
            fake = _posterior(features, labels == FAKE, labels == GENUINE)
            for _ in range(MOST_ROUNDS):
                before = fake
                fake = _posterior(
                    features,
                    (labels == FAKE) + unlabelled * fake,
                    (labels == GENUINE) + unlabelled * (1 - fake),
                )
                if np.abs(fake - before).max() < TOLERANCE:
                    break
            return fake

        return learn


def _posterior(features: np.ndarray, as_fake: np.ndarray, as_genuine: np.ndarray) -> np.ndarray:
    """Gaussian naive Bayes with equal priors, from each account's weight in each class."""

    def log_density(weights: np.ndarray) -> np.ndarray:
        squares = (features - np.average(features, axis=0, weights=weights)) ** 2
        variances = np.average(squares, axis=0, weights=weights) + LEAST_VARIANCE
        return -0.5 * (squares / variances + np.log(variances)).sum(axis=1)

    return special.expit(log_density(as_fake) - log_density(as_genuine))
