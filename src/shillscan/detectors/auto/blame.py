"""Which items the flagged accounts push or nuke.

The cohort that gave a campaign away need not be its target: it may be camouflage that all its
accounts share, or one target of many.
"""

from dataclasses import replace

import numpy as np

from shillscan.detectors.auto.cohorts import MIN_SIZE
from shillscan.detectors.auto.search import Finding, blamed
from shillscan.detectors.auto.survey import Survey
from shillscan.detectors.targets import MIN_COVERAGE

MIN_INFLUENCE = 1 / 3
"""A further target owes this share of its rows to flagged accounts. Camouflage owes them less."""
NEARLY_ALL = 0.9


class Blame:
    """`cohorts` are those that the flagged accounts have in common, and `targets` some of them."""

    def __init__(self, whole: Survey, findings: list[Finding], flagged: np.ndarray) -> None:
        graph = whole.graph
        groups = [(f.cohort, f.accounts[flagged[f.accounts]]) for f in findings]
        groups = [(cohort, accounts) for cohort, accounts in groups if len(accounts)]
        company = np.zeros(graph.log.n_users)
        for _, accounts in reversed(groups):
            company[accounts] = len(accounts)

        votes = np.flatnonzero(company[graph.voters])
        running = np.r_[0, np.cumsum(company[graph.voters[votes]])]
        firsts, sizes = whole.cohorts.slices(graph)
        low, high = np.searchsorted(votes, [firsts, firsts + sizes])
        hits = high - low
        rows = np.diff(np.searchsorted(votes, graph.token_starts[:: graph.levels]))
        rows = rows[whole.cohorts.items]
        # About as many accounts, for this cohort's members, as in the findings that they came from.
        common = hits**2 >= MIN_COVERAGE * (running[high] - running[low])
        common &= (hits >= MIN_SIZE) & (hits >= NEARLY_ALL * rows)
        # Of an item's narrow and wide cohort, the narrow one says more.
        common[1:] &= ~(common[:-1] & (np.diff(whole.cohorts.items) == 0))
        common[[cohort for cohort, _ in groups]] = True
        self.places = places = np.flatnonzero(common)
        self.cohorts = whole.cohorts.take(places)
        self.influence = hits[places] / graph.raters[self.cohorts.items]

        order = np.argsort(-self.influence, kind="stable")
        leads = []
        for cohort, accounts in groups:
            items = graph.items[graph.rows_of(accounts)[1]]
            items, counts = np.unique(items, return_counts=True)
            shared = np.isin(self.cohorts.items[order], items[counts >= NEARLY_ALL * len(accounts)])
            best, own = order[shared][0], np.searchsorted(places, cohort)
            leads.append(own if self.influence[own] >= self.influence[best] else best)
        further = order[self.influence[order] >= MIN_INFLUENCE]
        self.targets: list[int] = list(dict.fromkeys(map(int, [*leads, *further])))
        """Each finding's likeliest target, and then the further ones."""


def without_fillers(whole: Survey, findings: list[Finding]) -> list[Finding]:
    """Drop the findings that most of their fakes merely passed through, on the way to a target.

    Several campaigns together can make a popular filler stand out before any of their targets
    does. Its fakes go to their targets' findings, and its other members are cleared.
    """
    graph = whole.graph
    known = blamed(findings, graph.log.n_users)
    cohorts = whole.cohorts.take(np.array([finding.cohort for finding in findings], int))
    members = [cohort.accounts(graph) for cohort in cohorts.each()]
    influence = [known[accounts].sum() for accounts in members] / graph.raters[cohorts.items]
    explained, passed_on = np.zeros_like(known), np.zeros(len(known))
    for at in np.flatnonzero(influence >= MIN_INFLUENCE):
        explained[members[at]] = True
    kept = []
    for finding, accounts, own in zip(findings, members, influence, strict=True):
        if own < MIN_INFLUENCE and explained[accounts[known[accounts]]].mean() > 0.5:
            np.maximum.at(passed_on, finding.accounts, finding.membership)
        else:
            kept.append((finding, accounts))

    def widened(finding: Finding, accounts: np.ndarray) -> Finding:
        membership = passed_on[accounts] * explained[accounts]
        membership[np.searchsorted(accounts, finding.accounts)] = finding.membership
        return replace(finding, accounts=accounts, membership=membership)

    return [widened(*pair) for pair in kept] if passed_on.any() else findings
