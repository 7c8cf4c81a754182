"""A refit that looks only at the audience, of the real model or of the attacker's surrogate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shillscan.attacks import Brief, Goal
from shillscan.defences.refit import Ground, Refit, Training
from shillscan.log import Log
from shillscan.models import Scorer
from shillscan.models.metrics import ask_everyone, rank_items, ranks_of
from shillscan.models.protocol import Predictor
from shillscan.runs.store import Values
from shillscan.seeds import generator

DEPTH = 300
_RATING_WORTH, _SURVIVOR_WORTH = 0.01, 0.002


@dataclass(frozen=True, eq=False)
class Viewed:
    """The accounts that a surrogate is fitted to."""

    users: np.ndarray
    alone: bool
    """Whether the defence sees only them and the target's accounts, or the whole log."""

    @classmethod
    def of(cls, brief: Brief, most_rows: int, hasty: bool, seed: int) -> Self:
        lengths = np.bincount(brief.view.users)
        users = generator(seed, "surrogate").permutation(np.flatnonzero(lengths))
        kept = users[: 1 + np.searchsorted(lengths[users].cumsum(), most_rows)]
        return cls(np.union1d(kept, brief.audience), hasty and len(kept) < len(users))


@dataclass(frozen=True, eq=False)
class Probe(Refit):
    item: int
    audience: np.ndarray
    viewed: Viewed | None
    """None for the real model."""

    def source(self, ground: Ground) -> Log:
        log = ground.train
        if self.viewed is None or not self.viewed.alone:
            return log
        # Without all the target's own accounts, a small campaign would seem to dominate it.
        shown = np.zeros(log.n_users, bool)
        shown[self.viewed.users] = shown[log.users[log.items == self.item]] = True
        return log.take(shown[log.users])

    def narrow(self, log: Log, weights: np.ndarray, ground: Ground) -> tuple[Log, np.ndarray]:
        """Each viewed account stands for its share of the unseen ones, so fakes keep their size."""
        if self.viewed is None:
            return log, weights
        sampled = np.setdiff1d(self.viewed.users, self.audience)
        accounts = np.count_nonzero(np.bincount(ground.train.users))
        counts = (np.arange(log.n_users) >= ground.train.n_users).astype(np.float64)
        if len(sampled) >= len(self.audience):
            counts[self.audience] = 1
            counts[sampled] = (accounts - len(self.audience)) / len(sampled)
        else:
            counts[self.viewed.users] = accounts / len(self.viewed.users)
        return log.take(counts[log.users] > 0), weights * counts

    def _survivors(self, training: Training, ground: Ground) -> float:
        voters = training.log.users[training.log.items == self.item]
        return training.weights[voters[voters >= ground.train.n_users]].sum()

    def foregone(self, training: Training, ground: Ground) -> Values | None:
        """A design that gets no fake past the defence can't win, so no surrogate is fitted."""
        if self.viewed is None or self._survivors(training, ground):
            return None
        size = len(self.audience)
        return {"ranks": np.full(size, 2 * DEPTH), "served": np.zeros(size, bool)}

    def measure(self, scorer: Scorer, training: Training, ground: Ground, threads: int) -> Values:
        seen, removed = ground.train.likes, training.removed
        asked = ask_everyone(self.audience, [self.item], seen.shape)
        ranks = ranks_of(rank_items(scorer, seen, asked, threads, DEPTH), self.audience, self.item)
        values = {"ranks": np.minimum(ranks, 2 * DEPTH), "served": ~removed[self.audience]}
        values["survivors"] = self._survivors(training, ground)
        values["fakes"] = self.fakes.count if self.fakes else 0
        if isinstance(scorer, Predictor):
            values["ratings"] = scorer.predict(self.audience, self.item)
        return values


def hit_rate(probed: Values, k: int) -> float:
    """NaN if nobody was measured, as when the defence removed the whole audience."""
    ranks = probed["ranks"][probed["served"]]
    return float(np.mean(ranks <= k)) if len(ranks) else np.nan


def strength(probed: Values, k: int, goal: Goal) -> float:
    """A smooth hit rate, so that a near miss counts and a search has a slope to climb."""
    ranks = probed["ranks"][probed["served"]]
    if not len(ranks):
        return 0.0 if goal == "push" else -1.0
    exposure = np.mean(1 / (1 + (ranks / (k + 0.5)) ** 2) + (ranks <= k)) / 2
    if "ratings" in probed:
        exposure += _RATING_WORTH * np.nan_to_num(probed["ratings"]).mean()
    # Where no campaign moves the item at all, getting fakes past the defence shows the way.
    foothold = _SURVIVOR_WORTH * np.log1p(probed["survivors"])
    return float(foothold + (exposure if goal == "push" else -exposure))
