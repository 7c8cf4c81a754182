"""From findings to scores and flags, within the budget of false alarms."""

from collections import Counter

import numpy as np
from scipy.special import expit

from shillscan.detectors.auto.graph import batches
from shillscan.detectors.auto.inquiry import Outcome
from shillscan.detectors.auto.search import Finding
from shillscan.detectors.auto.survey import MOST_WITHHELD, Survey


def without_floods(whole: Survey, findings: list[Finding]) -> tuple[list[Finding], list[str]]:
    """An item that most accounts came for may be a step of signing up. It gets a note instead."""
    accounts, counts = len(whole.graph.active), Counter[int]()
    for finding in findings:
        counts[whole.cohorts.items[finding.cohort]] += len(finding.likely)
    floods = {item: count for item, count in counts.items() if count > MOST_WITHHELD * accounts}
    notes = [
        f"Item {whole.graph.log.item_ids[item]} stands out, but so would {count:,} of the "
        f"{accounts:,} accounts with it. That is too many to judge by the rest, so they aren't "
        "flagged. Look at them, and give --labels if they are fake."
        for item, count in floods.items()
    ]
    return [f for f in findings if whole.cohorts.items[f.cohort] not in floods], notes


def unproven_notes(whole: Survey, outcome: Outcome, targets: np.ndarray) -> list[str]:
    items = whole.cohorts.items[list(outcome.unproven)]
    if not (names := sorted(set(whole.graph.log.item_ids[items[~targets[items]]]))):
        return []
    subject = f"Items {', '.join(names)} have" if len(names) > 1 else f"Item {names[0]} has"
    return [
        f"{subject} an unusual audience, with too little evidence that it is made up to flag "
        "anyone. Sudden attention can look like this, and so can paid accounts or careful fakes. "
        "A higher --false-alarms may flag them."
    ]


def fake_chances(outcome: Outcome, n_users: int) -> np.ndarray:
    """Each account's chance of taking part in a campaign that was found."""
    chances = np.zeros(n_users)
    for finding in outcome.findings:
        own = finding.membership * (1 - finding.chance_findings)
        chances[finding.accounts] = np.maximum(chances[finding.accounts], own)
    return chances


def within_budget(chances: np.ndarray, false_alarms: float) -> np.ndarray:
    """The most accounts, each likelier fake than not, whose expected false share is allowed."""
    ordered = np.sort(chances[chances > 0.5])[::-1]
    allowed = np.cumsum(1 - ordered) <= false_alarms * np.arange(1, len(ordered) + 1)
    return chances >= ordered[allowed].min(initial=np.inf)


def background_scores(whole: Survey, outcome: Outcome) -> np.ndarray:
    """Below one half: a ranking by each account's looks and its most suspicious cohort."""
    graph = whole.graph
    nearest = np.full(graph.log.n_users, 100.0)
    doubtful = np.flatnonzero(outcome.chance_findings < 100)
    for part in batches(whole.sizes[doubtful]):
        groups, votes = whole.cohorts.take(doubtful[part]).votes(graph)
        chances = outcome.chance_findings[doubtful[part]].clip(0.01)
        np.minimum.at(nearest, graph.voters[votes], groups.spread(chances))
    scores = np.zeros(graph.log.n_users)
    looks = outcome.model.looks(whole.profiles)
    scores[graph.active] = 0.5 * expit(looks - np.log(nearest[graph.active]) - 3)
    return scores


def item_scores(
    whole: Survey, outcome: Outcome, flagged: np.ndarray, shared: dict[int, float]
) -> np.ndarray:
    """Above one half if flagged. 0 for an item with too few votes to test.

    Items that a campaign's accounts have in common rank by the share of rows that they owe to it.
    """
    scores = np.zeros(len(flagged))
    np.maximum.at(scores, whole.cohorts.items, 0.4 / (1 + outcome.chance_findings**0.25))
    scores[list(shared)] = 0.4 + 0.1 * np.array(list(shared.values()))
    return scores + 0.5 * flagged
