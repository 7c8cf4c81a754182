"""What a detector is shown: the log in an order that says nothing, and what is known about it."""

from collections.abc import Mapping
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd

from shillscan.detectors import UNKNOWN, Case
from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.seeds import derive_seed


def make_case(
    log: Log, labels: Mapping[str, int], trusted: Log | None, seed: int, jobs: int
) -> Case:
    """Labels of accounts that aren't in the log are left out."""
    log = scramble(log, seed)
    known = np.array([labels.get(user, UNKNOWN) for user in log.user_ids], np.int8)
    if trusted is not None:
        shared = pd.Index(trusted.item_ids, dtype=object).isin(log.item_ids)
        trusted = trusted.take(shared[trusted.items]).with_ids(trusted.user_ids, log.item_ids)
        if not len(trusted):
            raise InputError("The trusted log shares no item with the log. Check its columns.")
    return Case(log, known, trusted, seed, jobs)


def scramble(log: Log, seed: int) -> Log:
    """The ids that have rows, coded in the order of a seeded hash, and the rows sorted by pair.

    So nothing that follows, ties included, can depend on the order of ids or rows.
    """
    key = f"{derive_seed(seed, 'order'):016x}"

    def hashed_order(ids: np.ndarray, codes: np.ndarray) -> np.ndarray:
        used = ids[np.bincount(codes, minlength=len(ids)) > 0]
        return used[np.argsort(pd.util.hash_array(used, hash_key=key, categorize=False))]

    log = log.with_ids(hashed_order(log.user_ids, log.users), hashed_order(log.item_ids, log.items))
    keys = log.pair_keys()
    if log.times is None:
        return log.take(np.argsort(keys, kind="stable"))
    return log.take(np.lexsort((log.times.view(np.int64), keys)))


def parse_since(since: str | date | np.datetime64, log: Log) -> np.datetime64:
    """A date or time in ISO form, in UTC unless it names a zone, that leaves something to find."""
    try:
        moment = datetime.fromisoformat(str(since).strip())
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise InputError(
            f"--since can't be {str(since)!r}. Write it as 2024-03-31 or 2024-03-31T18:00."
        ) from None
    if log.times is None or np.isnat(log.times).all():
        raise InputError("--since needs times, and this log has none.")
    start, last = np.datetime64(moment, "us"), log.times[~np.isnat(log.times)].max()
    if start > last:
        raise InputError(
            f"Nothing to scan since {since}: the log ends at {last.astype('datetime64[s]')} UTC."
        )
    return start
