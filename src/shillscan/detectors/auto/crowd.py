"""Screening for many campaigns of one kind, or one campaign that is spread over many targets.

Each target would vouch for the others if it counted as genuine. So all the oddest items sit out
the training at first, and return in rounds, the least suspicious first. Odd but genuine items
shade into the usual ones, and return. Targets stand apart, and stay out.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression

from shillscan.detectors.auto.account_model import pool_looks
from shillscan.detectors.auto.boosting import boost, examples, hinged
from shillscan.detectors.auto.cohorts import Cohorts
from shillscan.detectors.auto.graph import Features, batches
from shillscan.detectors.auto.peers import Peers
from shillscan.detectors.auto.profiles import select, table
from shillscan.detectors.auto.rehearsal import Rehearsal
from shillscan.detectors.auto.survey import Survey

ODD_SHARE, MOST_ODD = 0.12, 400
"""How many of the tested items sit out the first round."""
POOL = 2_000
"""The rounds use this many of the oddest cohorts, and as many of the others."""
BARS = (-2, -1, 0)
"""The log odds that keep an item out after each round but the first."""
FAKES_EACH = 15


class Crowd:
    def __init__(self, whole: Survey, rehearsal: Rehearsal, rng: np.random.Generator) -> None:
        self.whole, self.rehearsal = whole, rehearsal
        self.attacked = select(rehearsal.cohorts, rehearsal.attacked)
        self.count = int(min(ODD_SHARE * len(np.unique(whole.cohorts.items)), MOST_ODD))
        merits = np.sqrt(whole.sizes)
        self.sample = rng.random(len(merits)) < POOL * merits / merits.sum()
        self.votes = table({name: rehearsal.votes[name] for name in rehearsal.bystanders})
        fakes = rehearsal.groups.spread(rehearsal.groups.sum(rehearsal.is_fake).clip(1))
        self.fakes = self.votes[rehearsal.is_fake & (rng.random(len(fakes)) < FAKES_EACH / fakes)]

    def targets(self) -> np.ndarray:
        """The cohorts that stay out, most suspicious first."""
        whole = self.whole
        scores = self._oddness(whole.cohorts.leading(self._oddness(False), self.count))
        benched = whole.cohorts.leading(scores, self.count)
        benched |= whole.cohorts.leading(self._mean_looks(), self.count // 3)
        pool = np.union1d(np.flatnonzero(self.sample | benched), np.argsort(-scores)[:POOL])
        cohorts, benched, scores = whole.cohorts.take(pool), benched[pool], scores[pool]
        scores = self._round(pool, benched, scores)
        benched = cohorts.leading(scores, self.count // 2)
        for bar in BARS:
            scores = self._round(pool, benched, scores)
            benched = np.isin(cohorts.items, cohorts.items[scores > bar])
            if not benched.any():
                break
        return pool[np.argsort(-scores)[: np.sum(scores > BARS[-1])]]

    def _oddness(self, benched: np.ndarray | bool) -> np.ndarray:
        """How far each cohort lies in the tails that rehearsed campaigns occupy.

        No weight is negative, so no trait that the targets share can speak for them.
        """
        real, usual = self.whole.features, self.sample & ~np.asarray(benched)
        peers = _robust_peers(select(real, usual))

        def tails(features: Features) -> np.ndarray:
            distances = peers.distances(features)
            distances[:, peers.kept] = 0
            return np.hstack([sign * distances - a for sign in (1, -1) for a in (0, 1.5)]).clip(0)

        weights = tails(self.attacked).mean(axis=0) - tails(select(real, usual)).mean(axis=0)
        parts = batches(np.ones(len(usual), int), 50_000)
        return np.concatenate([tails(select(real, part)) @ weights.clip(0) for part in parts])

    def _mean_looks(self) -> np.ndarray:
        """How far the members of each cohort look more made up than those of its peers."""
        whole = self.whole
        looks = self._looks(np.zeros(whole.graph.log.n_users, bool))[0].clip(-5, 5)
        real = {name: whole.features[name] for name in ("size", "raters", "kind")}
        real["looks"] = whole.count(looks) / whole.sizes
        return _robust_peers(select(real, self.sample)).distances(real)[:, -1]

    def _looks(self, withheld: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a quick account model: log odds for each user code, and for each rehearsed vote."""
        profiles, rehearsal = self.whole.profiles, self.rehearsal
        genuine = table(rehearsal.bystanders)[~withheld[rehearsal.bystander_accounts]]
        rows, labels = examples(genuine, self.fakes)
        weights = np.where(labels, len(genuine) / len(self.fakes), 1)
        model = boost(rows, labels, weights, trees=25, max_depth=3, eta=0.35, min_child_weight=10)
        return model(profiles.table)[profiles.place].astype(np.float64), model(self.votes)

    def _round(self, pool: np.ndarray, benched: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Log odds for the cohorts of the pool, from models that trust none of the benched."""
        graph, rehearsal = self.whole.graph, self.rehearsal
        cohorts = self.whole.cohorts.take(pool)
        looks, rehearsed = self._looks(self.whole.members(_best(cohorts, benched, before)))
        groups, votes = cohorts.votes(graph)
        real = select(self.whole.features, pool) | pool_looks(groups, looks[graph.voters[votes]])
        fake = self.attacked | select(pool_looks(rehearsal.groups, rehearsed), rehearsal.attacked)
        peers = _robust_peers(select(real, self.sample[pool] & ~benched))
        rows, distances = table(real), hinged(peers.distances(real))
        line = LogisticRegression(C=0.3, tol=1e-3, max_iter=1_000)
        line.fit(*examples(distances[~benched], hinged(peers.distances(fake))))
        trees = boost(*examples(rows[~benched], table(fake)), trees=30, eta=0.35)
        return (line.decision_function(distances) + trees(rows)) / 2


def _robust_peers(real: Features) -> Peers:
    """Wide bands and quartiles, which a crowd of targets of one size can't shift much."""
    return Peers(real, fewest=100, tail=0.25)


def _best(cohorts: Cohorts, chosen: np.ndarray, scores: np.ndarray) -> Cohorts:
    """Of the chosen cohorts, each item's most suspicious one, in that order."""
    ordered = cohorts.take(np.flatnonzero(chosen)[np.argsort(-scores[chosen])])
    return ordered.take(np.sort(np.unique(ordered.items, return_index=True)[1]))
