"""CoDetector: a decision tree on account vectors that explain both ratings and co-ratings.

Dou et al., "Collaborative Shilling Detection Bridging Factorization and User Embedding"
(CollaborateCom 2017).
"""

import numpy as np
from pydantic import Field

from shillscan.detectors.degree_sad import tree_learner
from shillscan.detectors.embedding import NO_BIASES, Embedded, descend, shuffled
from shillscan.detectors.profiles import Profiles
from shillscan.detectors.protocol import Case
from shillscan.detectors.supervised import Learner
from shillscan.seeds import generator


class CoDetector(Embedded):
    start_range = 0.05

    epochs: int = Field(200, ge=1, le=10_000)
    step: float = Field(0.01, gt=0, le=0.05)
    user_decay: float = Field(0.8, ge=0, le=10)
    item_decay: float = Field(0.4, ge=0, le=10)

    def learner(self, profiles: Profiles, case: Case) -> Learner:
        rng, log = generator(case.seed, "codetector"), profiles.log
        ratings = shuffled((profiles.users, profiles.items, profiles.stars), rng)
        ties = shuffled(self.ties(profiles), rng)
        users, contexts = self.start(log.n_users, rng), self.start(log.n_users, rng)
        items, biases = self.start(log.n_items, rng), np.zeros((2, log.n_users))
        for _ in range(self.epochs):
            descend(ratings, users, items, NO_BIASES, self.step, self.user_decay, self.item_decay)
            descend(ties, users, contexts, biases, self.step, 0.0, 0.0)
        return tree_learner(users)
