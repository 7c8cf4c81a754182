"""The table of campaigns: groups of flagged accounts with their targets and period."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from shillscan.detectors.targets import Group
from shillscan.log import Log

COLUMNS = {
    "campaign": "int64",
    "goal": "str",
    "items": "str",
    "titles": "str",
    "accounts": "int64",
    "first": "datetime64[us]",
    "last": "datetime64[us]",
    "reasons": "str",
}


def campaign_table(log: Log, groups: list[Group], titles: Mapping[str, str]) -> pd.DataFrame:
    """One row a group, numbered from 1. The period is that of its rows on its targets."""
    records = []
    for number, (group, period) in enumerate(zip(groups, _periods(log, groups), strict=True), 1):
        ids = [log.item_ids[target.item] for target in group.targets]
        goals = dict.fromkeys(target.act.goal for target in group.targets)
        names = [titles.get(item, item) for item in ids] if titles else []
        reasons = [
            f"{target.suspects:,} flagged accounts {target.act.wording.format(f'item {item}')}; "
            f"unflagged accounts that did so: {target.others:,}."
            for target, item in zip(group.targets, ids, strict=True)
        ]
        words = (" and ".join(goals), "; ".join(ids), "; ".join(names))
        records.append((number, *words, len(group.accounts), *period, " ".join(reasons)))
    return pd.DataFrame(records, columns=list(COLUMNS)).astype(COLUMNS)


def _periods(log: Log, groups: list[Group]) -> np.ndarray:
    """Each group's first and last time on its targets; NaT if unknown."""
    periods = np.full((len(groups), 2), np.datetime64("NaT", "us"))
    if log.times is None or not groups:
        return periods
    member_of = np.full(log.n_users, -1)
    for at, group in enumerate(groups):
        member_of[group.accounts] = at
    targets = [at * log.n_items + t.item for at, group in enumerate(groups) for t in group.targets]
    row_groups = member_of[log.users]
    rows = np.isin(row_groups * log.n_items + log.items, targets)
    np.fmin.at(periods[:, 0], row_groups[rows], log.times[rows])
    np.fmax.at(periods[:, 1], row_groups[rows], log.times[rows])
    return periods
