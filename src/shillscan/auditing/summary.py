"""Means over seeds, with intervals and paired tests."""

from typing import Any

import numpy as np
import pandas as pd

from shillscan.intervals import interval, paired_p

CELL = ["model", "attack", "allocation", "defence", "item", "budget", "audience", "k"]
METRICS = ("hr", "ndcg", "mrr")
_AVERAGED = [
    *("quality", "fakes_used", "likes_per_fake", "fakes_removed", "genuine_removed"),
    *("audience_served", "prediction_shift"),
]
_BASELINES: dict[str, dict[str, Any]] = {
    "clean": {"attack": "none", "allocation": "none", "budget": 0},
    "target": {"allocation": "target"},
}


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, audience and K, set against the clean fits and allocation `target`."""
    groups = {key: rows.set_index("seed") for key, rows in results.groupby(CELL, sort=False)}
    summary = []
    for key, rows in groups.items():
        cell = dict(zip(CELL, key, strict=True))
        row = cell | {"campaign": rows["campaign"].iloc[0], "seeds": len(rows)}
        for metric in METRICS:
            low, high = interval(rows[metric].dropna().to_numpy())
            row |= {metric: rows[metric].mean(), f"{metric}_low": low, f"{metric}_high": high}
        for name, changes in _BASELINES.items():
            other = groups.get(tuple((cell | changes).values()))
            row[f"hr_{name}"] = np.nan if other is None else other["hr"].mean()
            row[f"p_{name}"] = np.nan
            if other is not None and other is not rows:
                row[f"p_{name}"] = paired_p((rows["hr"] - other["hr"]).dropna().to_numpy())
        summary.append(row | rows[_AVERAGED].mean().to_dict())
    return pd.DataFrame(summary)


def price_defences(clean: pd.DataFrame) -> pd.DataFrame:
    """What each defence costs on the clean log, against the same model without one."""
    prices = clean.groupby(["model", "defence"], sort=False).mean().reset_index()
    plain = prices[prices["defence"] == "none"].set_index("model").reindex(prices["model"])
    for figure in ("quality", "tail_recall", "coverage"):
        before = plain[figure].where(plain[figure] > 0).to_numpy()
        prices[f"{figure}_lost"] = 1 - prices[figure] / before
    prices["extra_seconds"] = prices["seconds"] - plain["seconds"].to_numpy()
    return prices
