"""Means over seeds, with intervals and paired tests."""

import numpy as np
import pandas as pd
from scipy import special

CONFIDENCE = 0.95
CELL = ["model", "attack", "allocation", "defence", "item", "budget", "audience", "k"]
METRICS = ("hr", "ndcg", "mrr")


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


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, audience and K, set against the clean fits and allocation `target`."""
    groups = {key: rows.sort_values("seed") for key, rows in results.groupby(CELL, sort=False)}
    summary = []
    for key, rows in groups.items():
        cell = dict(zip(CELL, key, strict=True))
        row = cell | {"seeds": len(rows)}
        for metric in METRICS:
            low, high = interval(rows[metric].to_numpy())
            row |= {metric: rows[metric].mean(), f"{metric}_low": low, f"{metric}_high": high}
        baselines = {
            "clean": {"attack": "none", "allocation": "none", "budget": 0},
            "target": {"allocation": "target"},
        }
        for name, changes in baselines.items():
            other = groups.get(tuple((cell | changes).values()))
            row[f"hr_{name}"] = np.nan if other is None else other["hr"].mean()
            row[f"p_{name}"] = np.nan
            if other is not None and other is not rows:
                row[f"p_{name}"] = paired_p(rows["hr"].to_numpy() - other["hr"].to_numpy())
        means = rows[["quality", "fakes_used", "likes_per_fake"]].mean()
        summary.append(row | means.to_dict())
    return pd.DataFrame(summary)
