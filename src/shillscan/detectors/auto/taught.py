"""Learning from the accounts that the user has judged."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from shillscan.detectors.auto.boosting import boost
from shillscan.detectors.auto.circles import Circles
from shillscan.detectors.auto.profiles import select, table
from shillscan.detectors.protocol import FAKE, GENUINE, UNKNOWN
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import generator

FOLDS, INNER_FOLDS = 5, 10
MIN_EACH, MIN_FAKES_ALONE = 10, 50
SETTINGS = {"eta": 0.08, "max_depth": 4, "subsample": 0.8, "colsample_bytree": 0.3}
TREES = 150
UNLIKE = 0.08
"""An account that scores below all but this share of the known fakes passes for genuine."""
MOST_EACH = 30_000
"""The examples of each class to learn from. Further labels still inform their neighbours."""


@dataclass(frozen=True, eq=False)
class Taught:
    """One entry for each account with rows."""

    scores: np.ndarray
    """From 0 to 1. Labelled accounts are scored by models, and from labels, that exclude them."""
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
    folds = np.arange(len(taught)) % FOLDS
    # Unlabelled accounts hide fakes, so as a class they call for a coarser model.
    coarseness = max(len(taught) / 2_000, 1) * (1 if both_classes else 3)
    settings = SETTINGS | {"min_child_weight": coarseness}

    def cross_fit(rows: np.ndarray) -> np.ndarray:
        """Log odds: out of fold for the taught accounts, and the folds' mean for the others."""
        scaled = StandardScaler().fit_transform(rows).clip(-4, 4)

        def fit(fold: int, threads: int) -> np.ndarray:
            training = taught[folds != fold]
            trees = TREES if both_classes else TREES // 2
            forest = boost(rows[training], fake[training], None, trees, **settings, seed=fold)
            line = LogisticRegression(C=0.03, max_iter=1_000).fit(scaled[training], fake[training])
            return (forest(rows) + line.decision_function(scaled)) / 2

        scores = np.array(run_tasks(None, fit, range(FOLDS), jobs), np.float64)
        pooled = scores.mean(axis=0)
        pooled[taught] = scores[folds, taught]
        return pooled

    plain = table(circles.plain_features())
    alone = cross_fit(plain)
    guesses = expit(alone)

    everyone = circles.label_features(fake, known, guesses)
    social = np.c_[table(everyone), alone.astype(np.float32)]
    inner = rng.integers(INNER_FOLDS, size=len(labels))
    for fold in range(INNER_FOLDS):
        hidden = np.flatnonzero(known & (inner == fold))
        features = circles.label_features(fake, known & (inner != fold), guesses)
        social[hidden, :-1] = table(select(features, hidden))
    together = cross_fit(np.c_[plain, social])
    # Far from every label, the second model would read silence as evidence.
    company = social[:, list(everyone).index("judged_company")]
    weight = np.clip(2 * company / max(np.median(company[taught]), 1e-9), 0, 1)
    blends = [expit(alone + trust * weight * (together - alone)) for trust in (1, 0.5)]
    best = min(blends, key=lambda scores: log_loss(fake[taught], scores[taught]))
    return Taught(best, both_classes)


def sharpen(circles: Circles, labels: np.ndarray, first: Taught, seed: int, jobs: int) -> Taught:
    """With fakes alone labelled: learn again, against accounts that scored below nearly all."""
    fakes = first.scores[labels == FAKE]
    unlike = np.flatnonzero((labels == UNKNOWN) & (first.scores < np.quantile(fakes, UNLIKE)))
    if len(unlike) < MIN_EACH:
        return first
    labels = labels.copy()
    labels[generator(seed, "sharpen").permutation(unlike)[: max(2 * len(fakes), 400)]] = GENUINE
    return Taught(learn(circles, labels, seed, jobs).scores, both_classes=False)
