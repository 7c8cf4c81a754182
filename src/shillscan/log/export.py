"""A log as a table that reads back to the same rows."""

import numpy as np
import pandas as pd

from shillscan.log.log import Log
from shillscan.log.names import LIKE_COLUMN
from shillscan.log.ratings import usual_likes


def log_table(log: Log) -> pd.DataFrame:
    """Columns user, item and, where the log has them, rating and timestamp.

    Times are Unix seconds where that is exact and plainly a time, and UTC datetimes otherwise.
    An event log has no column to tell likes from other events, so it gets ratings of 1 and 0.
    Where the ratings alone would read back as other likes, `counts_as_like` holds the true ones.
    """
    table = pd.DataFrame({"user": log.user_ids[log.users], "item": log.item_ids[log.items]})
    if log.ratings is not None:
        table["rating"] = _whole_if_exact(log.ratings)
    elif not log.liked.all():
        table["rating"] = log.liked.astype(np.int8)
    if log.times is not None:
        missing = np.isnat(log.times)
        seconds, rest = np.divmod(log.times.view(np.int64), 1_000_000)
        if (missing | (rest == 0) & (seconds >= 10**8) & (seconds < 10**10)).all():
            table["timestamp"] = _integers(seconds, missing)
        else:
            table["timestamp"] = log.times
    if log.ratings is not None:
        likes = usual_likes(log.ratings)
        if likes is None or (likes != log.liked).any():
            table[LIKE_COLUMN] = log.liked.astype(np.int8)
    return table


def _whole_if_exact(values: np.ndarray) -> np.ndarray | pd.arrays.IntegerArray:
    missing = np.isnan(values)
    if (missing | (values == np.rint(values)) & (np.abs(values) < 2**53)).all():
        return _integers(np.where(missing, 0, values).astype(np.int64), missing)
    return values


def _integers(values: np.ndarray, missing: np.ndarray) -> np.ndarray | pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(values, missing) if missing.any() else values
