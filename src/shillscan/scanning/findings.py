"""From a detector's verdicts to the tables that a user reads."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shillscan.detectors import FAKE, GENUINE, UNKNOWN, Case, Detection, Verdicts
from shillscan.detectors.targets import Deeds, Group, Target, TargetTest
from shillscan.log import Log
from shillscan.scanning.campaigns import campaign_table

PRIOR_ACCOUNTS = 5
"""An item with few accounts is ranked as if it also had this many average ones."""


@dataclass(frozen=True, eq=False)
class Findings:
    accounts: pd.DataFrame
    """user, score, flagged, reasons, campaign, rows. The most suspicious come first."""
    items: pd.DataFrame
    """item, score, flagged, reasons, title, campaigns, flagged_accounts. Likewise."""
    campaigns: pd.DataFrame
    """campaign, goal, items, titles, accounts, first, last, reasons. The largest come first."""
    expected_false: float | None
    """How many flagged accounts are expected to be genuine, if the detector can tell."""
    notes: list[str]


def make_findings(
    case: Case, detection: Detection, titles: Mapping[str, str], since: np.datetime64 | None = None
) -> Findings:
    """Apply the labels and the period, name the targets, and group accounts into campaigns.

    Ties stay in the order of the codes, which `make_case` has scrambled.
    """
    log, notes = case.log, list(detection.notes)
    accounts = _respect_labels(detection.accounts, case.labels)
    test = TargetTest(Deeds(log), accounts.flagged)
    groups = test.groups(detection.items.flagged if detection.items else None)
    groups.sort(key=lambda group: -len(group.accounts))
    items = detection.items
    if items is None:
        items = _item_verdicts(log, accounts, test, groups)
        accounts = _name_targets(log, accounts, groups)
    if since is not None:
        before = accounts.flagged.sum()
        accounts, items, groups = _limit_to_recent(log, accounts, items, groups, since)
        notes.append(f"Only accounts active since {pd.Timestamp(since)} UTC are flagged.")
        if older := before - accounts.flagged.sum():
            notes[-1] += (
                f" That leaves out {older:,} older ones, which a scan without --since shows."
            )
    expected_false = detection.expected_false
    if expected_false is not None:
        unjudged = np.sum(accounts.flagged & (case.labels == UNKNOWN))
        expected_false = float(min(expected_false, unjudged))
    return Findings(
        _account_table(log, accounts, groups),
        _item_table(log, items, accounts.flagged, groups, titles),
        campaign_table(log, groups, titles),
        expected_false,
        notes,
    )


def _respect_labels(verdicts: Verdicts, labels: np.ndarray) -> Verdicts:
    """The user's judgement overrules the detector's."""
    fake = labels == FAKE
    reasons = dict(verdicts.reasons) | {int(c): "Labelled fake." for c in np.flatnonzero(fake)}
    scores = np.where(fake, verdicts.scores.max(), verdicts.scores)
    return _cleared(Verdicts(scores, verdicts.flagged | fake, reasons), labels == GENUINE)


def _cleared(verdicts: Verdicts, cleared: np.ndarray) -> Verdicts:
    """Without these flags, and with the lowest score in their place to keep the ranking true."""
    scores = np.where(cleared, verdicts.scores.min(), verdicts.scores)
    return Verdicts(scores, verdicts.flagged & ~cleared, verdicts.reasons)


def _item_verdicts(log: Log, accounts: Verdicts, test: TargetTest, groups: list[Group]) -> Verdicts:
    """Targets score above 1, and other items below, by how suspect their accounts are."""
    rows = log.latest
    ranks = pd.Series(accounts.scores).rank().to_numpy() / (log.n_users + 1)
    mean_ranks = (np.bincount(rows.items, ranks[rows.users], log.n_items) + PRIOR_ACCOUNTS / 2) / (
        np.bincount(rows.items, minlength=log.n_items) + PRIOR_ACCOUNTS
    )
    suspicion = test.item_surprise() + mean_ranks
    reasons: dict[int, str] = {}
    for target in (target for group in groups for target in group.targets):
        sentence = (
            f"A group of {target.suspects:,} flagged accounts {target.act.wording.format('it')}; "
            f"unflagged accounts that did so: {target.others:,}."
        )
        reasons[target.item] = f"{reasons.get(target.item, '')} {sentence}".lstrip()
    flagged = np.isin(np.arange(log.n_items), list(reasons))
    return Verdicts(np.where(flagged, 1 + suspicion, suspicion / (1 + suspicion)), flagged, reasons)


def _name_targets(log: Log, accounts: Verdicts, groups: list[Group]) -> Verdicts:
    reasons = dict(accounts.reasons)
    for group in groups:
        lead: Target = group.targets[0]
        deed = lead.act.wording.format(f"item {log.item_ids[lead.item]}")
        for user in group.accounts.tolist():
            reasons[user] += f" One of {len(group.accounts):,} flagged accounts that {deed}."
    return Verdicts(accounts.scores, accounts.flagged, reasons)


def _limit_to_recent(
    log: Log, accounts: Verdicts, items: Verdicts, groups: list[Group], since: np.datetime64
) -> tuple[Verdicts, Verdicts, list[Group]]:
    """A campaign, and with it its targets, is recent while any of its accounts is."""
    assert log.times is not None
    rows = ~(log.times < since)  # A row without a time may be recent.
    recent_users = np.bincount(log.users[rows], minlength=log.n_users) > 0
    recent_items = np.bincount(log.items[rows], minlength=log.n_items) > 0
    trimmed = [Group(g.accounts[recent_users[g.accounts]], g.targets) for g in groups]
    trimmed = [group for group in trimmed if len(group.accounts)]
    for some, recent in ((groups, False), (trimmed, True)):
        recent_items[[target.item for group in some for target in group.targets]] = recent
    trimmed.sort(key=lambda group: -len(group.accounts))
    return _cleared(accounts, ~recent_users), _cleared(items, ~recent_items), trimmed


def _account_table(log: Log, accounts: Verdicts, groups: list[Group]) -> pd.DataFrame:
    campaign = np.zeros(log.n_users, np.int64)
    for number, group in enumerate(groups, 1):
        campaign[group.accounts] = number
    extra = {
        "campaign": pd.arrays.IntegerArray(campaign, campaign == 0),
        "rows": np.bincount(log.users, minlength=log.n_users),
    }
    return _ranked("user", log.user_ids, accounts, extra)


def _item_table(
    log: Log, items: Verdicts, flagged: np.ndarray, groups: list[Group], titles: Mapping[str, str]
) -> pd.DataFrame:
    campaigns = np.full(log.n_items, "", object)
    for number, group in enumerate(groups, 1):
        for target in group.targets:
            campaigns[target.item] = f"{campaigns[target.item]} {number}".lstrip()
    rows = log.latest
    extra = {
        "title": pd.array([titles.get(item, "") for item in log.item_ids], dtype="str"),
        "campaigns": pd.array(campaigns, dtype="str"),
        "flagged_accounts": np.bincount(rows.items[flagged[rows.users]], minlength=log.n_items),
    }
    return _ranked("item", log.item_ids, items, extra)


def _ranked(kind: str, ids: np.ndarray, verdicts: Verdicts, extra: dict) -> pd.DataFrame:
    reasons = np.full(len(ids), "", object)
    codes = np.flatnonzero(verdicts.flagged).tolist()
    reasons[codes] = [verdicts.reasons[code] for code in codes]
    table = pd.DataFrame(
        {
            kind: pd.array(ids, dtype="str"),
            "score": verdicts.scores.astype(np.float64),
            "flagged": verdicts.flagged.astype(np.int64),
            "reasons": pd.array(reasons, dtype="str"),
            **extra,
        }
    )
    return table.take(np.lexsort((~verdicts.flagged, -table["score"]))).reset_index(drop=True)
