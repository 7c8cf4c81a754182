"""Does an account look made up? And if its cohort is under attack, does it take part?"""

from functools import cached_property

import numpy as np
from scipy.special import expit

from shillscan.detectors.auto.boosting import FOLDS, Scorer, boost, examples, score_by_fold
from shillscan.detectors.auto.cohorts import Members
from shillscan.detectors.auto.graph import Features, Groups
from shillscan.detectors.auto.profiles import Profiles, table
from shillscan.detectors.auto.rehearsal import PER_CAMPAIGN, Rehearsal
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import generator

CONTEXT = (
    *("size", "raters", "dominance", "cliff", "mean_length", "mean_same_length_excess"),
    *("evidence", "evidence_each", "mean_looks", "scatter_looks", "doubtful", "very_doubtful"),
)
"""The cohort features that help to tell how many of its members are genuine."""


class AccountModel:
    """Learnt from a rehearsal, in which the `withheld` real accounts don't count as genuine."""

    def __init__(self, rehearsal: Rehearsal, withheld: np.ndarray, seed: int, jobs: int) -> None:
        self.rehearsal, self.seed = rehearsal, seed
        rng, groups = generator(seed, "accounts"), rehearsal.groups
        self.folds = rng.integers(FOLDS, size=len(withheld))
        is_fake = rehearsal.is_fake
        real_voters = np.where(is_fake, 0, rehearsal.voters)
        self.labelled_votes = is_fake | ~withheld[real_voters]

        genuine = table(rehearsal.bystanders)
        genuine_folds = self.folds[rehearsal.bystander_accounts]
        trusted = ~withheld[rehearsal.bystander_accounts]
        votes = table({name: rehearsal.votes[name] for name in rehearsal.bystanders})
        folds = np.where(is_fake, rehearsal.voters % FOLDS, self.folds[real_voters])
        chances = groups.spread(rehearsal.attacked * PER_CAMPAIGN / groups.sum(is_fake).clip(1))
        used = is_fake & (rng.random(len(folds)) < chances)

        def learn(fold: int, threads: int) -> Scorer:
            real = genuine[trusted & (genuine_folds != fold)]
            rows, labels = examples(real, votes[used & (folds != fold)])
            # Classes of equal weight make the log odds a log likelihood ratio.
            weights = np.where(labels, len(real) / labels.sum(), 1)
            return boost(rows, labels, weights, trees=80, max_depth=5, min_child_weight=5)

        self.scorers = run_tasks(None, learn, range(FOLDS), jobs)
        self.rehearsed_looks = score_by_fold(self.scorers, votes, folds)
        self.rehearsed_cohorts = rehearsal.cohorts | pool_looks(groups, self.rehearsed_looks)

    def looks(self, profiles: Profiles) -> np.ndarray:
        """For each described account, how much likelier it is made up than real, as a logarithm."""
        return score_by_fold(self.scorers, profiles.table, self.folds[profiles.accounts])

    @cached_property
    def _member_scorer(self) -> Scorer:
        rehearsal, groups = self.rehearsal, self.rehearsal.groups
        rows = _vote_table(rehearsal.votes, self.rehearsed_cohorts, groups, self.rehearsed_looks)
        chances = 2 * PER_CAMPAIGN / groups.spread(groups.sizes)
        used = self.labelled_votes & (generator(self.seed, "members").random(len(rows)) < chances)
        return boost(
            rows[used], rehearsal.is_fake[used], trees=100, max_depth=5, min_child_weight=2
        )

    def describe(self, members: Members) -> tuple[Features, np.ndarray]:
        """The cohorts' features with their members' looks, and the looks of each vote."""
        places, voted = np.unique(members.places, return_inverse=True)
        folds = self.folds[members.profiles.accounts[places]]
        looks = score_by_fold(self.scorers, members.profiles.table[places], folds)[voted]
        return members.cohort_features() | pool_looks(members.groups, looks), looks

    def membership(self, members: Members, cohorts: Features, looks: np.ndarray) -> np.ndarray:
        """For each vote, the chance that it is a fake's, given that its cohort is under attack."""
        rows = _vote_table(members.vote_features(), cohorts, members.groups, looks)
        return expit(self._member_scorer(rows))


def pool_looks(groups: Groups, looks: np.ndarray) -> Features:
    """What each cohort's looks add up to, if only some of its members may be fake."""
    looks = np.clip(looks, -5, 5)
    ratios = np.exp(looks)
    mixtures = [groups.sum(np.log(1 - share + share * ratios)) for share in (0.1, 0.3, 0.6, 0.9)]
    evidence = np.max(mixtures, axis=0)
    return {
        "evidence": np.arcsinh(evidence / 3),
        "evidence_each": evidence / groups.sizes,
        "mean_looks": groups.mean(looks),
        "scatter_looks": groups.deviation(looks),
        "doubtful": groups.mean(looks > 0),
        "very_doubtful": groups.mean(looks > 2),
    }


def _vote_table(
    votes: Features, cohorts: Features, groups: Groups, looks: np.ndarray
) -> np.ndarray:
    context = {name: cohorts[name] for name in CONTEXT if name in cohorts}
    apart = looks - groups.spread(groups.mean(looks))
    return np.c_[table(votes), groups.spread(table(context)), looks, apart].astype(np.float32)
