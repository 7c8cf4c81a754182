"""Learning from the accounts that the user has judged."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from shillscan.detectors.auto.boosting import boost, table
from shillscan.detectors.auto.circles import Circles
from shillscan.detectors.auto.profiles import select
from shillscan.detectors.protocol import FAKE, GENUINE, UNKNOWN
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import generator

FOLDS, INNER_FOLDS = 5, 10
MIN_EACH, MIN_FAKES_ALONE = 10, 20
SETTINGS = {"eta": 0.08, "max_depth": 5, "subsample": 0.8, "colsample_bytree": 0.3}
TREES = 150
MOST_EACH = 30_000
"""The examples of each class to learn from. Further labels still inform their neighbours."""


@dataclass(frozen=True, eq=False)
class Taught:
    """One entry for each account with rows."""

    scores: np.ndarray
    """From 0 to 1. No account's own label is in its features, or in its model's training."""
    both_classes: bool


def can_learn(labels: np.ndarray) -> bool:
    fakes, genuine, unknown = (np.sum(labels == label) for label in (FAKE, GENUINE, UNKNOWN))
    return min(fakes, genuine) >= MIN_EACH or (fakes >= MIN_FAKES_ALONE and unknown >= MIN_EACH)


def learn(circles: Circles, labels: np.ndarray, seed: int, jobs: int) -> Taught:
    """With too few accounts labelled genuine, the unlabelled stand in for them."""
    rng, fake = generator(seed, "taught"), labels == FAKE
    both_classes = bool(np.sum(labels == GENUINE) >= MIN_EACH)
    known = labels != UNKNOWN if both_classes else np.ones(len(labels), bool)
    classes = [rng.permutation(np.flatnonzero(side))[:MOST_EACH] for side in (fake, known & ~fake)]
    taught = np.concatenate(classes)
    order = np.arange(len(taught))

    def cross_fit(training: np.ndarray, everyone: np.ndarray, label: str) -> np.ndarray:
        """Log odds: out of fold for the taught accounts, and the folds' mean for the others."""
        copies = len(training) // len(taught)
        folds, targets = np.tile(order % FOLDS, copies), np.tile(fake[taught], copies)

        def fit(fold: int, threads: int) -> np.ndarray:
            others = folds != fold
            scorer = boost(training[others], targets[others], None, TREES, **SETTINGS, seed=fold)
            return np.r_[scorer(everyone), scorer(training[: len(taught)])]

        scores = np.array(run_tasks(label, fit, range(FOLDS), jobs), np.float64)
        pooled = scores[:, : len(everyone)].mean(axis=0)
        pooled[taught] = scores[order % FOLDS, len(everyone) + order]
        return pooled

    plain = table(circles.plain_features())
    alone = cross_fit(plain[taught], plain, "Learning from labels")
    guesses = expit(alone)

    everyone = circles.label_features(fake, known, guesses)
    social = np.c_[table(everyone), alone]
    inner = rng.integers(INNER_FOLDS, size=len(labels))
    for fold in range(INNER_FOLDS):
        hidden = np.flatnonzero(known & (inner == fold))
        features = circles.label_features(fake, known & (inner != fold), guesses)
        social[hidden, :-1] = table(select(features, hidden))
    rows = np.c_[plain, social].astype(np.float32)
    together = cross_fit(rows[taught], rows, "Spreading labels")
    # Far from every label, the second model would read silence as evidence.
    company = social[:, list(everyone).index("judged_company")]
    weight = np.clip(2 * company / max(np.median(company[taught]), 1e-9), 0, 1)
    return Taught(expit(weight * together + (1 - weight) * alone), both_classes)
