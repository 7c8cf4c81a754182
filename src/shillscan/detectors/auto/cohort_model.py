"""Is a cohort under attack?"""

import numpy as np
import pandas as pd

from shillscan.detectors.auto.account_model import AccountModel, pool_looks
from shillscan.detectors.auto.boosting import FOLDS, Scorer, blend, examples, score_by_fold
from shillscan.detectors.auto.graph import Features, batches
from shillscan.detectors.auto.peers import Peers
from shillscan.detectors.auto.profiles import select, stack, table
from shillscan.detectors.auto.rehearsal import Rehearsal
from shillscan.detectors.auto.survey import Survey, swayed
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import generator

MOST_COHORTS = 30_000
"""Real cohorts to learn from. Beyond this a sample stands in, with weights to match."""

TAIL_RANK, TAIL_SCALE = 10, 1.2
"""Real cohorts' log odds fall off exponentially, at this scale, from those at this rank."""
TAIL_RANGE = (-4.0, -1.5)
"""Clean logs' tails start in this range. One that starts higher is made of campaigns."""


class CohortModel:
    """Tells attacked cohorts from those of `reference`, the log that the rehearsal ran against.

    The cohorts of `withheld` items don't count as genuine.
    """

    def __init__(
        self,
        rehearsal: Rehearsal,
        reference: Survey,
        accounts: AccountModel | None,
        withheld: np.ndarray,
        seed: int,
        jobs: int,
    ) -> None:
        self.accounts = accounts
        rng, items = generator(seed, "cohorts"), reference.cohorts.items
        # Dealing the tested items out in turn leaves no fold empty.
        self.folds = rng.integers(FOLDS, size=reference.graph.log.n_items)
        tested = rng.permutation(np.unique(items))
        self.folds[tested] = np.arange(len(tested)) % FOLDS
        real, rehearsed = self._features(reference), rehearsal.cohorts
        if accounts is not None:
            rehearsed = accounts.rehearsed_cohorts

        # Large cohorts are few, and the likeliest to be mistaken, so a sample favours them.
        chances = np.ones(len(items))
        if len(items) > MOST_COHORTS:
            merits = np.sqrt(reference.sizes)
            chances = np.minimum(MOST_COHORTS * merits / merits.sum(), 1)
        sample = rng.random(len(items)) < chances
        self.peers = Peers(select(real, sample))
        intruders = rehearsal.groups.sum(rehearsal.is_fake)
        if accounts is not None:
            intruders += rehearsal.groups.sum(~accounts.labelled_votes)
        decoys = ~rehearsal.attacked & ~swayed(intruders, rehearsal.sizes)
        genuine = self._table(stack([select(real, sample), select(rehearsed, decoys)]))
        genuine_items = np.r_[items[sample], rehearsal.items[decoys]]
        genuine_weights = np.r_[1 / chances[sample], np.ones(decoys.sum())]
        fake, raw = self._table(select(rehearsed, rehearsal.attacked)), len(real)

        def learn(fold: int, threads: int) -> Scorer:
            others = (self.folds[genuine_items] != fold) & ~np.isin(genuine_items, withheld)
            rows, labels = examples(genuine[others], fake)
            weights = np.r_[genuine_weights[others], np.ones(len(fake))]
            model = blend(rows[:, :raw], rows[:, raw:], labels, weights)
            return lambda scored: model(scored[:, :raw], scored[:, raw:])

        self.scorers = run_tasks(None, learn, range(FOLDS), jobs)
        scores = self._score(real, items)
        self.leaders = pd.unique(items[np.argsort(-scores)])
        """The reference's items, most suspicious first."""
        last = self.leaders[:TAIL_RANK][-1]
        self.tail_start = np.clip(scores[items == last].max(), *TAIL_RANGE)
        self.own_chances = self._chances(scores)
        """`chance_findings` of the reference."""

    def chance_findings(self, survey: Survey) -> np.ndarray:
        """For each cohort, how many as suspicious a clean log like this one is expected to hold."""
        return self._chances(self._score(self._features(survey), survey.cohorts.items))

    def _chances(self, scores: np.ndarray) -> np.ndarray:
        return TAIL_RANK * np.exp((self.tail_start - scores) / TAIL_SCALE)

    def _features(self, survey: Survey) -> Features:
        if self.accounts is None:
            return survey.features
        looks = self.accounts.looks(survey.profiles)[survey.profiles.place]
        parts = (survey.cohorts.take(part).votes(survey.graph) for part in batches(survey.sizes))
        pooled = [pool_looks(groups, looks[survey.graph.voters[votes]]) for groups, votes in parts]
        return survey.features | stack(pooled)

    def _table(self, features: Features) -> np.ndarray:
        return np.c_[table(features), self.peers.distances(features)]

    def _score(self, features: Features, items: np.ndarray) -> np.ndarray:
        scores = np.empty(len(items))
        for part in batches(np.ones(len(items), int), 50_000):
            rows = self._table(select(features, part))
            scores[part] = score_by_fold(self.scorers, rows, self.folds[items[part]])
        return scores
