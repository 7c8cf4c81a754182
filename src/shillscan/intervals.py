"""Intervals and tests over seeds."""

import numpy as np
from scipy import special

CONFIDENCE = 0.95


def interval(values: np.ndarray) -> tuple[float, float]:
    """Student's interval for the mean of a share. One seed gives none."""
    if len(values) < 2:
        return np.nan, np.nan
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    margin = special.stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * error
    return max(0.0, values.mean() - margin), min(1.0, values.mean() + margin)


def paired_p(differences: np.ndarray) -> float:
    """The two-sided paired t-test or, where all differences are equal, the exact sign test."""
    count = len(differences)
    if count < 2:
        return np.nan
    if np.ptp(differences) < 1e-12:
        return 1.0 if abs(differences[0]) < 1e-12 else 2.0 ** (1 - count)
    statistic = differences.mean() / (np.std(differences, ddof=1) / np.sqrt(count))
    return float(2 * special.stdtr(count - 1, -abs(statistic)))
