"""The search for campaigns without labels, from the first screening to the final models.

A campaign that is already in the log would teach the models that its accounts are genuine. So a
screening, which needs no account model, names suspects first, and the models that decide are learnt
on the log without them.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from shillscan.detectors.auto.account_model import AccountModel
from shillscan.detectors.auto.cohort_model import CohortModel
from shillscan.detectors.auto.rehearsal import rehearse
from shillscan.detectors.auto.search import Finding, Search, blamed, examine, leads
from shillscan.detectors.auto.simulate import Family
from shillscan.detectors.auto.survey import Survey, can_survey, without
from shillscan.detectors.protocol import FAKE
from shillscan.seeds import derive_seed, generator

SCREENING_LIMIT = 1.0
"""The screening is lenient: it errs about this many times on a clean log."""
MOST_WITHHELD = 0.4
"""The share of accounts that may be set aside. The rest must stand for the genuine ones."""
NEWS = 0.1
"""The models are learnt again if more than this share of the blamed weren't suspects."""
PASSES = 3
BENCHED = 12
NO_ITEMS = np.empty(0, int)


@dataclass(frozen=True, eq=False)
class Outcome:
    findings: list[Finding]
    chance_findings: np.ndarray
    """For each cohort of the whole log."""
    model: AccountModel


@dataclass(frozen=True, eq=False)
class Inquiry:
    whole: Survey
    labels: np.ndarray
    campaigns: int
    leave_out: Collection[Family]
    seed: int
    jobs: int

    def run(self, limit: float) -> Outcome:
        known_fakes = self.labels == FAKE
        suspects = self._within_reason(known_fakes, self._screen(known_fakes))
        for number in range(PASSES):
            outcome = self._decide(suspects, limit, derive_seed(self.seed, "pass", number))
            found = blamed(outcome.findings, len(suspects))
            more = self._within_reason(suspects, found)
            if (more & ~suspects).sum() <= NEWS * found.sum():
                break
            suspects = more
        return outcome

    def _within_reason(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Both sets of accounts, or the first, or none: as many as can be spared."""
        most = MOST_WITHHELD * len(self.whole.graph.active)
        return next(s for s in (first | second, first, np.zeros_like(first)) if s.sum() <= most)

    def _screen(self, known_fakes: np.ndarray) -> np.ndarray:
        whole, seed = self.whole, derive_seed(self.seed, "screening")
        rehearsal = rehearse(whole.graph, self.campaigns // 2, self.leave_out, seed, self.jobs)
        # One target of a campaign would vouch for its others, so the oddest items sit out.
        cohorts = CohortModel(rehearsal, whole, None, NO_ITEMS, seed, self.jobs)
        benched = min(BENCHED, len(cohorts.leaders) // 10)
        shared = np.argsort(-whole.features["mean_second_target"] * np.sqrt(whole.sizes))
        odd = np.r_[cohorts.leaders[:benched], whole.cohorts.items[shared[:benched]]]
        cohorts = CohortModel(rehearsal, whole, None, odd, seed, self.jobs)
        chances = cohorts.chance_findings(whole) * leads(whole, self.labels)
        withheld = self._within_reason(known_fakes, known_fakes).copy()
        room = MOST_WITHHELD * len(whole.graph.active) - withheld.sum()
        doubted = []
        firsts = whole.cohorts.slices(whole.graph)[0]
        for cohort in np.argsort(chances)[: (chances <= SCREENING_LIMIT).sum()]:
            members = whole.graph.voters[firsts[cohort] :][: whole.sizes[cohort]]
            new = (~withheld[members]).sum()
            if new <= room:
                withheld[members] = True
                room -= new
            doubted.append(cohort)
        if not doubted:
            return np.zeros_like(withheld)
        accounts = AccountModel(rehearsal, withheld, seed, self.jobs)
        places = np.array(doubted)
        findings = examine(whole, places, places, chances, accounts, self.labels)
        return blamed(findings, len(withheld))

    def _decide(self, suspects: np.ndarray, limit: float, seed: int) -> Outcome:
        rng, reference = generator(seed, "peel"), self.whole
        if suspects.any():
            rest = without(reference.graph, suspects, rng)
            reference = Survey(rest, self.jobs) if can_survey(rest) else reference
        rehearsal = rehearse(reference.graph, self.campaigns, self.leave_out, seed, self.jobs)
        accounts = AccountModel(rehearsal, suspects, seed, self.jobs)
        cohorts = CohortModel(rehearsal, reference, accounts, NO_ITEMS, seed, self.jobs)
        search = Search(self.whole, accounts, cohorts, self.labels, self.jobs)
        return Outcome(*search.run(limit, rng), accounts)
