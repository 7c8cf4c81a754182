"""How each item stands with and without the flagged accounts."""

import numpy as np
import pandas as pd

from shillscan.log import Log

PRIOR_RATINGS = 10
"""For its rank, an item's mean includes this many average ratings, lest one top rating lead."""


def standing(rows: Log) -> pd.DataFrame:
    """Each item's accounts, likes, mean rating and ranks, indexed by its id.

    `rows` has one row for each (user, item) pair. Ties share the best rank. What an item lacks the
    rows for is NaN.
    """

    def total(items: np.ndarray, weights: np.ndarray | None = None) -> pd.Series:
        return pd.Series(np.bincount(items, weights, rows.n_items), rows.item_ids)

    accounts, likes = total(rows.items), total(rows.items[rows.liked])
    table = pd.DataFrame({"accounts": accounts, "likes": likes, "like_rank": _ranks(likes)})
    if rows.ratings is None:
        return table
    rated = ~np.isnan(rows.ratings)
    sums, counts = total(rows.items[rated], rows.ratings[rated]), total(rows.items[rated])
    average = sums.sum() / max(counts.sum(), 1)
    counts = counts.where(counts > 0)
    damped = (sums + PRIOR_RATINGS * average) / (counts + PRIOR_RATINGS)
    return table.assign(mean=sums / counts, mean_rank=_ranks(damped))


def _ranks(values: pd.Series) -> pd.Series:
    return values.rank(method="min", ascending=False)
