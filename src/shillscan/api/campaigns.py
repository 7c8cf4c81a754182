"""From the arguments that `audit` and `inject` share to a grid of campaigns."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shillscan.attacks import ATTACKS
from shillscan.campaigns.allocation import ALLOCATIONS
from shillscan.campaigns.grid import WORST_CASE, Grid
from shillscan.campaigns.scenario import AudienceSettings, Rules, aim, check_budgets
from shillscan.campaigns.targets import Audience, choose_items
from shillscan.errors import InputError
from shillscan.log import Catalogue, Log, read_items, read_user_attributes, read_users
from shillscan.methods import build_methods

SECTIONS = ("attack", "allocation", "audience")


def several(value: Any) -> list[Any]:
    """One value or a collection of them, as a list without repeats."""
    if value is None:
        return []
    many = isinstance(value, list | tuple | range | np.ndarray | pd.Series | pd.Index)
    values = value if many else [value]
    return list({one if isinstance(one, Hashable) else id(one): one for one in values}.values())


def read_catalogue(items: Any) -> Catalogue:
    if items is None:
        return Catalogue(np.empty(0, object))
    return items if isinstance(items, Catalogue) else read_items(items)


def describe_source(source: Any, log: Log) -> dict[str, Any]:
    """Where a log came from, how it was read, and its fingerprint."""
    return {
        "path": os.fspath(source) if isinstance(source, str | os.PathLike) else None,
        "fingerprint": log.fingerprint(),
        "reading": log.reading.summary() if log.reading else None,
    }


def build_grid(
    log: Log,
    catalogue: Catalogue,
    rules: Rules,
    sections: Mapping[str, Mapping[str, Any]],
    *,
    attack: Any,
    allocation: Any,
    budget: Any,
    item: Any,
    popularities: Sequence[str],
    audience: Any,
    users: Any,
    where: Mapping[str, Any] | None,
) -> Grid:
    """Without `item`, the protocol draws one item for each of the `popularities`."""
    attacks = _choose_attacks(several(attack), sections["attack"])
    budgets = several(budget)
    check_budgets(budgets, log)
    size = AudienceSettings.parse(sections["audience"], "audience.").size
    if audience is not None and where:
        raise InputError("Give --audience or --where, not both.")
    listed = None if audience is None else _listed_audience(log, audience)
    among = _users_where(log, users, where or {}) if where or users is not None else None
    codes = log.item_codes(map(str, several(item))).tolist()
    if not codes:
        drawn = choose_items(log, rules.seed)
        codes = [drawn[popularity] for popularity in popularities]
    return Grid(
        targets=[aim(log, catalogue, code, listed, among, size, rules) for code in several(codes)],
        attacks=attacks,
        allocations=build_methods(
            "allocation", several(allocation), ALLOCATIONS, sections["allocation"]
        ),
        budgets=[int(budget) for budget in budgets],
        rules=rules,
        worst_case=WORST_CASE in several(attack),
    )


def _choose_attacks(choices: Sequence[Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    named = [choice for choice in choices if choice not in ("none", WORST_CASE)]
    attacks = build_methods("attack", named, {"none": None, **ATTACKS, WORST_CASE: None}, settings)
    for name, attack in attacks.items():
        if not (callable(attack) or hasattr(attack, "propose") or hasattr(attack, "prepare")):
            raise InputError(
                f"The attack {name} must be a function of (brief, anchors, rng), or an object "
                "with such a propose method."
            )
    return attacks


def _listed_audience(log: Log, audience: Any) -> Audience:
    is_ids = isinstance(audience, list | tuple | set | range | np.ndarray | pd.Series | pd.Index)
    ids = map(str, audience) if is_ids else read_users(audience)
    if not len(codes := np.unique(log.user_codes(ids))):
        raise InputError("The audience is empty: list at least one user.")
    return Audience(codes, "as listed")


def _users_where(log: Log, users: Any, where: Mapping[str, Any]) -> Audience:
    if users is None or not where:
        raise InputError("--users FILE and --where COLUMN=VALUE go together.")
    table = read_user_attributes(users)
    columns = {str(name).casefold(): name for name in table.columns}
    matching = table
    for column, value in where.items():
        if column.casefold() not in columns:
            raise InputError(f"The users have no column {column!r}, only {', '.join(columns)}.")
        values = matching[columns[column.casefold()]]
        matching = matching[values == str(value)]
        if matching.empty:
            usual = ", ".join(map(repr, values.value_counts().index[:5]))
            raise InputError(f"No user has {column} = {str(value)!r}. Usual values: {usual}.")
    codes = np.flatnonzero(pd.Index(log.user_ids).isin(matching.index))
    if not len(codes):
        raise InputError(f"No matching user, such as {matching.index[0]!r}, is in the log.")
    conditions = " and ".join(f"{column} = {value}" for column, value in where.items())
    return Audience(codes, f"with {conditions}")
