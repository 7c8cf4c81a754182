"""Boosted trees, and cross-fitting: no example is scored by a model that has seen it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xgboost
from sklearn.linear_model import LogisticRegression

FOLDS = 3
MOST_STEP = 6
BINS, BIN_SAMPLE = 48, 300

Scorer = Callable[[np.ndarray], np.ndarray]
"""From a table of features to log odds."""


def examples(genuine: np.ndarray, fake: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One table, and its labels."""
    return np.r_[genuine, fake], np.repeat([0, 1], [len(genuine), len(fake)])


def boost(
    rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
    trees: int = 60,
    **options: Any,
) -> Scorer:
    """One thread, so that no sum depends on the number of jobs."""
    settings = {
        "objective": "binary:logistic",
        "max_depth": 4,
        "eta": 0.2,
        "max_bin": BINS,
        "colsample_bytree": 0.5,
        "nthread": 1,
    } | options
    # Bins from a sample of each class are quicker to find, and resolve the rarer class as well.
    sample = np.concatenate([_spaced(rows[labels == label]) for label in (0, 1)])
    bins = xgboost.QuantileDMatrix(sample, max_bin=BINS, nthread=1)
    data = xgboost.QuantileDMatrix(rows, labels, weight=weights, ref=bins, max_bin=BINS, nthread=1)
    booster = xgboost.train(settings, data, trees)
    return lambda scored: booster.inplace_predict(scored, predict_type="margin")


def blend(
    rows: np.ndarray, distances: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Trees on the rows, which level off beyond what they have seen, and a line that doesn't."""
    # Where one class is rare, as in a large log, unbounded Newton steps overshoot wildly.
    trees = boost(rows, labels, weights, max_delta_step=MOST_STEP)
    line = LogisticRegression(C=0.3, max_iter=1_000).fit(hinged(distances), labels, weights)
    return lambda rows, distances: (trees(rows) + line.decision_function(hinged(distances))) / 2


def hinged(distances: np.ndarray) -> np.ndarray:
    """Lets a linear model treat each far tail of a feature apart from its middle."""
    return np.c_[distances, np.maximum(distances - 1.5, 0), np.maximum(-distances - 1.5, 0)]


def _spaced(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(len(rows) // BIN_SAMPLE, 1)]


def score_by_fold(scorers: list[Scorer], rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each row's log odds from the scorer of its fold."""
    scores = np.zeros(len(rows))
    for fold, scorer in enumerate(scorers):
        if (chosen := folds == fold).any():
            scores[chosen] = scorer(rows[chosen])
    return scores
