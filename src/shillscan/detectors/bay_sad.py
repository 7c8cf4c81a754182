"""BayesDetector: CoDetector's vectors, pulled apart by the labels, and a random forest.

Yang et al., "Detection of Shilling Attack Based on Bayesian Model and User Embedding" (ICTAI 2018).
"""

import numpy as np
from pydantic import Field

from shillscan.detectors.embedding import NO_BIASES, Embedded, Entries, descend, shuffled
from shillscan.detectors.profiles import Profiles
from shillscan.detectors.protocol import FAKE, GENUINE, Case
from shillscan.detectors.supervised import Learner, classify
from shillscan.kernels.compiler import kernel
from shillscan.seeds import generator


class BaySad(Embedded):
    start_range = 0.01

    epochs: int = Field(100, ge=1, le=10_000)
    step: float = Field(0.03, gt=0, le=0.05)
    decay: float = Field(0.3, ge=0, le=10)
    trees: int = Field(12, ge=1, le=10_000)

    def learner(self, profiles: Profiles, case: Case) -> Learner:
        from sklearn.ensemble import RandomForestClassifier

        rng, log = generator(case.seed, "bay-sad"), profiles.log
        top = profiles.stars == 5
        ratings = shuffled((profiles.users[top], profiles.items[top], profiles.stars[top]), rng)
        ties = shuffled(self.ties(profiles), rng)

        def learn(labels: np.ndarray, seed: int) -> np.ndarray:
            rng = generator(seed)
            users, contexts = self.start(log.n_users, rng), self.start(log.n_users, rng)
            items = self.start(log.n_items, rng)
            rivals = _Rivals(profiles, labels, rng)
            for _ in range(self.epochs):
                _separate(rivals.draw(rng), users, items, self.step, self.decay)
                descend(ratings, users, items, NO_BIASES, self.step, self.decay, self.decay)
                descend(ties, users, contexts, NO_BIASES, self.step, 0.0, 0.0)
            return classify(RandomForestClassifier(self.trees, random_state=seed), users, labels)

        return learn


class _Rivals:
    """Pairs each rating by a labelled fake with a genuine rater of the same item."""

    def __init__(self, profiles: Profiles, labels: np.ndarray, rng: np.random.Generator) -> None:
        genuine = labels[profiles.users] == GENUINE
        by_item = np.argsort(profiles.items[genuine], kind="stable")
        self.raters = profiles.users[genuine][by_item]
        counts = np.bincount(profiles.items[genuine], minlength=profiles.log.n_items)
        contested = (labels[profiles.users] == FAKE) & (counts[profiles.items] > 0)
        rows = rng.permutation(np.flatnonzero(contested))
        self.fakes, self.items = profiles.users[rows], profiles.items[rows]
        self.counts = counts[self.items]
        self.starts = np.cumsum(counts)[self.items] - self.counts

    def draw(self, rng: np.random.Generator) -> Entries:
        return self.fakes, self.raters[self.starts + rng.integers(self.counts)], self.items


@kernel
def _separate(
    triples: Entries, users: np.ndarray, items: np.ndarray, step: float, decay: float
) -> None:
    """One epoch on ``-log sigmoid((fake - genuine) . item)``."""
    fakes, rivals, rated = triples
    for at in range(len(fakes)):
        fake, rival, item = users[fakes[at]], users[rivals[at]], items[rated[at]]
        margin = 0.0
        for k in range(len(item)):
            margin += (fake[k] - rival[k]) * item[k]
        pull = 1 / (1 + np.exp(margin))
        for k in range(len(item)):
            f, g, q = fake[k], rival[k], item[k]
            fake[k] += step * (pull * q - decay * f)
            rival[k] -= step * (pull * q + decay * g)
            item[k] += step * (pull * (f - g) - decay * q)
