"""The search for campaigns without labels, from the first screening to the final models.

A campaign that is already in the log would teach the models that its accounts are genuine. So a
screening, which needs no account model, names suspects first, and the models that decide are learnt
on the log without them. If those find more, they are learnt again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shillscan.detectors.auto.account_model import AccountModel
from shillscan.detectors.auto.blame import NEARLY_ALL, Blame, without_fillers
from shillscan.detectors.auto.cohort_model import CohortModel
from shillscan.detectors.auto.crowd import Crowd
from shillscan.detectors.auto.profiles import stack
from shillscan.detectors.auto.rehearsal import Rehearsal, combine, rehearse
from shillscan.detectors.auto.rushes import chance_rushes
from shillscan.detectors.auto.search import Finding, Search, blamed, examine, leads
from shillscan.detectors.auto.simulate import Campaign
from shillscan.detectors.auto.survey import MOST_WITHHELD, Survey, can_survey, without
from shillscan.detectors.protocol import FAKE
from shillscan.seeds import derive_seed, generator

LENIENT, DOUBTED = 1.0, 3.0
"""How often the search, and the weaker screening, may name a suspect in a clean log."""
ALWAYS_DOUBTED = 2
"""A campaign's fillers make other cohorts odd too, so its own may lead by little."""
SLIGHT = 0.06
"""Suspects with up to this share of the rows hardly colour a rehearsal, so it can be used again."""
TRIFLING = 0.003
"""With up to this share, they change so few cohorts that the log isn't described again."""
SUSPECT = 0.25
"""From this chance of taking part, an account no longer serves as an example of a genuine one."""
NEWS = 0.1
"""The models are learnt again if more than this share of the blamed weren't suspects."""
BEYOND_CHANCE = 6
"""So many lenient findings are more than a clean log should give."""
PLAINLY_MADE_UP, LEAST_DISCOUNT = 0.002, 0.2
"""Chance findings are made of real accounts. So below these odds of a rush, a finding is less
likely to be one, though only so much less: both tests read the same evidence."""
NOTABLE = 0.01
USUAL_SIZE, HIGHEST_STAKE = 50, 10
PASSES, SCREENINGS = 3, 6
BENCHED = 12
"""How many of the oddest items the screening never takes for genuine."""


@dataclass(frozen=True, eq=False)
class Outcome:
    findings: list[Finding]
    """Their `chance_findings` are shared out over the surer findings: each is a chance of error."""
    chance_findings: np.ndarray
    """For each cohort of the whole log."""
    model: AccountModel
    unproven: Sequence[int] = ()
    """The cohorts that stand out clearly, but may be rushes."""


class Inquiry:
    def __init__(
        self, whole: Survey, labels: np.ndarray, campaigns: list[Campaign], seed: int, jobs: int
    ) -> None:
        self.whole, self.labels, self.campaigns = whole, labels, campaigns
        self.seed, self.jobs = seed, jobs
        self.early = rehearse(whole.graph, campaigns[::2], derive_seed(seed, "early"), jobs)
        """Half of the campaigns, against the log as it is."""

    def decide(self, suspects: np.ndarray, false_share: float) -> Outcome:
        """Findings of which at most `false_share` are expected to be false."""
        known = self.labels == FAKE
        suspects = self._within_reason(known, suspects)
        for number in range(PASSES):
            lenient = self._search(suspects, false_share, derive_seed(self.seed, "pass", number))
            sure = _discoveries(lenient.findings, false_share)
            many = len(lenient.findings) - len(sure) >= BEYOND_CHANCE
            sure = without_fillers(self.whole, sure + self._further(sure, lenient))
            findings = sure + (lenient.findings if many else [])
            found = blamed(findings, len(known))
            more = self._within_reason(known, blamed(findings, len(known), SUSPECT))
            news = np.sum(found & more & ~suspects) > NEWS * found.sum()
            # Genuine suspects, while they are out, can't speak for the accounts that are like them.
            cleared = bool(sure) and np.sum(suspects & ~more) > max(found.sum(), USUAL_SIZE)
            if not (news or cleared) or (number and not sure):
                break
            suspects = more
        return replace(lenient, findings=sure)

    def _further(self, findings: list[Finding], outcome: Outcome) -> list[Finding]:
        """The other targets of a campaign whose accounts each take only some of its targets.

        The search misses them, as few of their fakes are left once the first have been blamed.
        """
        whole = self.whole
        if len(findings) < 2:
            return []
        known = blamed(findings, len(self.labels))
        blame = Blame(whole, findings, known)
        places = np.setdiff1d(blame.places[blame.targets], [f.cohort for f in findings])
        chances = np.full(len(whole.cohorts), max(f.chance_findings for f in findings))

        def is_spread(further: Finding) -> bool:
            accounts = further.accounts[known[further.accounts]]
            return all(np.isin(accounts, f.accounts).mean() < NEARLY_ALL for f in findings)

        examined = examine(whole, places, places, chances, outcome.model, self.labels)
        return list(filter(is_spread, examined))

    def _within_reason(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Both sets of accounts, or the first, or none: as many as can be spared."""
        most = MOST_WITHHELD * len(self.whole.graph.active)
        return next(s for s in (first | second, first, np.zeros_like(first)) if s.sum() <= most)

    def screen(self) -> np.ndarray:
        """The likely fakes in cohorts that stand out, by a model that trusts no member of those."""
        whole, seed = self.whole, derive_seed(self.seed, "screening")
        rehearsal, known = self.early, self.labels == FAKE
        chances = self._screen_items(rehearsal, seed) * leads(whole, self.labels)
        crowd = Crowd(whole, rehearsal, generator(seed, "crowd")).targets()
        doubted = np.argsort(chances)[: max(np.sum(chances <= DOUBTED), ALWAYS_DOUBTED)]
        doubted = np.r_[doubted, crowd[~np.isin(crowd, doubted)]]
        withheld = whole.members(whole.cohorts.take(doubted), self._within_reason(known, known))
        model = AccountModel(rehearsal, withheld, seed, self.jobs)
        findings = examine(whole, doubted, doubted, chances, model, self.labels)
        return blamed(findings, len(known), SUSPECT)

    def _screen_items(self, rehearsal: Rehearsal, seed: int) -> np.ndarray:
        """Each cohort's expected number of chance findings.

        One target would vouch for others like it, so the oddest items sit out the training, and
        then also those that stand out without them.
        """
        whole, items = self.whole, self.whole.cohorts.items
        most = min(BENCHED, len(np.unique(items)) // 10)
        shared = np.argsort(-whole.features["mean_second_target"] * np.sqrt(whole.sizes))
        benched, passed = items[shared[:most]], 0
        for number in range(SCREENINGS):
            model = CohortModel(rehearsal, whole, None, benched, seed, self.jobs)
            doubted = np.unique(items[model.own_chances <= DOUBTED])
            if number and len(doubted) <= max(1.1 * passed, most / 2):
                break
            benched, passed = np.r_[benched, doubted, model.leaders[:most]], len(doubted)
            if np.isin(items, benched).mean() > MOST_WITHHELD:
                break
        return model.own_chances

    def _search(self, suspects: np.ndarray, false_share: float, seed: int) -> Outcome:
        rng, reference = generator(seed, "peel"), self.whole
        graph = reference.graph
        if suspects.any() and graph.lengths[suspects].sum() <= TRIFLING * len(graph.log):
            reference = reference.besides(suspects)
        elif suspects.any():
            rest = without(reference.graph, suspects, rng)
            reference = Survey(rest, self.jobs) if can_survey(rest) else reference
        if len(reference.graph.log) >= (1 - SLIGHT) * len(self.whole.graph.log):
            late = rehearse(reference.graph, self.campaigns[1::2], seed, self.jobs)
            rehearsal = combine([self.early, late])
        else:
            rehearsal = rehearse(reference.graph, self.campaigns, seed, self.jobs)
        accounts = AccountModel(rehearsal, suspects, seed, self.jobs)
        cohorts = CohortModel(rehearsal, reference, accounts, np.empty(0, int), seed, self.jobs)
        search = Search(self.whole, accounts, cohorts, self.labels, self.jobs)
        outcome = Outcome(*search.run(LENIENT, rng), accounts)
        if not _discoveries(outcome.findings, false_share / LEAST_DISCOUNT):
            return outcome
        traits = stack([finding.traits for finding in outcome.findings])
        doubts = chance_rushes(traits, reference.graph, self.campaigns, accounts, seed, self.jobs)
        return outcome if doubts is None else self._doubted(outcome, doubts, false_share)

    def _doubted(self, outcome: Outcome, doubts: np.ndarray, false_share: float) -> Outcome:
        """A finding is wrong if it is mere chance, or if it is a rush."""
        discounts = np.clip(doubts / PLAINLY_MADE_UP, LEAST_DISCOUNT, 1)
        doubts = doubts * leads(self.whole, self.labels)[[f.cohort for f in outcome.findings]]
        findings = [
            replace(finding, chance_findings=finding.chance_findings * discount + doubt)
            for finding, discount, doubt in zip(outcome.findings, discounts, doubts, strict=True)
        ]
        odd = {f.cohort for f in outcome.findings if f.chance_findings <= NOTABLE}
        unproven = odd - {finding.cohort for finding in _discoveries(findings, false_share)}
        return replace(outcome, findings=findings, unproven=sorted(unproven))


def _discoveries(findings: list[Finding], false_share: float) -> list[Finding]:
    """Those that stand by Benjamini and Hochberg's rule for the share of false discoveries.

    One that accuses many accounts must be surer: an error costs more, and a real campaign of that
    size leaves more evidence.
    """
    stakes = [np.clip(len(finding.likely) / USUAL_SIZE, 1, HIGHEST_STAKE) for finding in findings]
    risks = np.array([finding.chance_findings for finding in findings]) * stakes
    order = np.argsort(risks)
    shares = risks[order] / np.arange(1, len(order) + 1)
    count = np.flatnonzero(shares <= false_share).max(initial=-1) + 1
    return [
        replace(findings[at], chance_findings=min(share, false_share) / stakes[at])
        for at, share in zip(order[:count], shares, strict=False)
    ]
