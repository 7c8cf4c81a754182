"""A log with fake accounts added."""

from dataclasses import replace

import numpy as np

from shillscan.attacks.protocol import Fakes
from shillscan.log import Log


def append_fakes(log: Log, fakes: Fakes, times: np.ndarray | None = None) -> Log:
    """The log with the fakes as its last users, and `times` for their rows.

    Real users keep their codes, so clean and poisoned fits share their random draws. The fakes'
    place and ids give them away: disguise the result before anything that reads those sees it.
    """
    prefix = "~" * (1 + max(map(len, log.user_ids)))
    new_ids = np.array([f"{prefix}{account}" for account in range(fakes.count)], dtype=object)
    if times is None:
        times = np.full(len(fakes.items), np.datetime64("NaT", "us"))
    return replace(
        log,
        user_ids=np.concatenate([log.user_ids, new_ids]),
        users=np.concatenate([log.users, fakes.accounts + np.int32(log.n_users)]),
        items=np.concatenate([log.items, fakes.items]),
        liked=np.concatenate([log.liked, fakes.liked]),
        ratings=None if log.ratings is None else np.concatenate([log.ratings, fakes.ratings]),
        times=None if log.times is None else np.concatenate([log.times, times]),
    )
