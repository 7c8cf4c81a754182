"""Find campaigns one after another, so that each is blamed on its target alone.

A campaign also swells the cohorts of its filler items, and makes the accounts that it copied look
like copies. Both effects end once its accounts are taken out, so a cohort counts only if it is
still suspicious without the campaigns found before it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from shillscan.detectors.auto.account_model import AccountModel
from shillscan.detectors.auto.cohort_model import CohortModel
from shillscan.detectors.auto.cohorts import MIN_SIZE, Members
from shillscan.detectors.auto.graph import Features, Graph, batches
from shillscan.detectors.auto.profiles import match, select
from shillscan.detectors.auto.survey import Survey, without
from shillscan.detectors.auto.taught import MIN_FAKES_ALONE
from shillscan.detectors.protocol import FAKE, UNKNOWN

ROUNDS = 12
ABOUT_AS_SURE = 30
STRONGEST_LEAD = 1e-4
OVERLAP = 0.1
"""A cohort with more than this share of its likely fakes already blamed waits for a later round."""
DISTURBANCE = 0.01
"""Once a round has blamed this share of the rows, the rest of the log is described afresh."""


@dataclass(frozen=True, eq=False)
class Finding:
    """A cohort under attack."""

    cohort: int
    """Its place in the survey of the whole log."""
    chance_findings: float
    accounts: np.ndarray
    membership: np.ndarray
    """For each of `accounts`, the chance that it takes part, if the attack is real."""
    traits: Features
    """The cohort's features when it was found."""

    @property
    def likely(self) -> np.ndarray:
        return self.accounts[self.membership > 0.5]


def blamed(findings: list[Finding], n_users: int, least: float = 0.5) -> np.ndarray:
    """A mask of the accounts whose chance of taking part is above `least`."""
    mask = np.zeros(n_users, bool)
    for finding in findings:
        mask[finding.accounts[finding.membership > least]] = True
    return mask


@dataclass(frozen=True, eq=False)
class Search:
    whole: Survey
    accounts: AccountModel
    cohorts: CohortModel
    labels: np.ndarray
    jobs: int

    def run(self, limit: float, rng: np.random.Generator) -> tuple[list[Finding], np.ndarray]:
        """The cohorts whose like a clean log is expected to hold fewer than `limit` times.

        Also returns that number for every cohort, as of the last round that tested it.
        """
        whole, n_users = self.whole, self.whole.graph.log.n_users
        findings: list[Finding] = []
        chances = np.empty(len(whole.cohorts))
        survey, pending = whole, np.arange(len(whole.cohorts))
        for _ in range(ROUNDS):
            chances[pending] = self.cohorts.chance_findings(survey) * leads(survey, self.labels)
            passed = np.flatnonzero(chances[pending] <= limit)
            candidates = examine(
                survey, passed, pending[passed], chances, self.accounts, self.labels
            )
            chosen = _apart(candidates, whole.graph)
            findings += chosen
            pending = np.setdiff1d(pending[passed], [finding.cohort for finding in chosen])
            if not chosen or not len(pending):
                break
            rest = without(whole.graph, blamed(findings, n_users), rng)
            emptied = whole.cohorts.take(pending).slices(rest)[1] < MIN_SIZE
            chances[pending[emptied]] = np.inf
            if not len(pending := pending[~emptied]):
                break
            survey = Survey(rest, self.jobs, whole.cohorts.take(pending))
        return findings, chances


def leads(survey: Survey, labels: np.ndarray) -> np.ndarray:
    """For each cohort, how much less likely a chance finding is, given the known fakes in it.

    Many known fakes teach a model of their own, which tells their companions apart better.
    """
    graph, known = survey.graph, labels == FAKE
    if not known[graph.active].any() or known.sum() >= MIN_FAKES_ALONE:
        return np.ones(len(survey.cohorts))
    usual = max(graph.lengths[known].sum() / len(graph.voters), known[graph.active].mean())
    chance = bdtrc(survey.count(known) - 1, survey.sizes, usual)
    return np.clip(chance * graph.log.n_items, STRONGEST_LEAD, 1)


def examine(
    survey: Survey,
    chosen: np.ndarray,
    places: np.ndarray,
    chances: np.ndarray,
    model: AccountModel,
    labels: np.ndarray,
) -> list[Finding]:
    """Who would take part in each of the `chosen` cohorts, whose `places` index `chances`."""
    findings = []
    for part in batches(survey.sizes[chosen], 100_000) if len(chosen) else ():
        members = Members(survey.profiles, survey.cohorts.take(chosen[part]))
        ends = members.groups.bounds[1:-1]
        judged = labels[members.accounts]
        traits, looks = model.describe(members)
        together = model.membership(members, traits, looks)
        together = np.where(judged == UNKNOWN, together, judged == FAKE)
        accounts, memberships = np.split(members.accounts, ends), np.split(together, ends)
        for at, place in enumerate(places[part].tolist()):
            own = accounts[at], memberships[at], select(traits, slice(at, at + 1))
            findings.append(Finding(place, chances[place], *own))
    return findings


def _apart(candidates: list[Finding], graph: Graph) -> list[Finding]:
    """Those that have little to do with a better one: few of its fakes, or of their neighbours."""
    surest = min((finding.chance_findings for finding in candidates), default=1)
    taken = np.zeros(graph.log.n_users, bool)
    chosen, rows = [], 0
    for finding in sorted(candidates, key=lambda finding: _rank(finding, surest)):
        likely = finding.likely
        if len(likely) >= MIN_SIZE and taken[likely].mean() <= OVERLAP:
            sources = match(graph, likely).neighbours[:, :2]
            taken[likely] = taken[sources[sources >= 0]] = True
            chosen.append(finding)
            rows += graph.lengths[likely].sum()
            if rows > DISTURBANCE * len(graph.log):
                break
    return chosen


def _rank(finding: Finding, surest: float) -> tuple[int, float]:
    """Of cohorts that are about as suspicious, a large and pure set of fakes comes first."""
    tier = int(np.log(finding.chance_findings / surest) / np.log(ABOUT_AS_SURE))
    return tier, -finding.membership.sum() * finding.membership.mean() ** 0.25
