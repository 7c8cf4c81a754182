"""DegreeSAD: a decision tree on the popularity of an account's items.

Li et al., "Shilling Attack Detection in Recommender Systems via Selecting Patterns Analysis"
(IEICE Transactions on Information and Systems, 2016), in the three-feature form that later papers
use as their baseline.
"""

import numpy as np

from shillscan.detectors.evidence import Clue, popularity_clue
from shillscan.detectors.profiles import Profiles, RankedCounts
from shillscan.detectors.protocol import Case
from shillscan.detectors.supervised import Learner, Supervised, classify


class DegreeSad(Supervised):
    def learner(self, profiles: Profiles, case: Case) -> Learner:
        return tree_learner(np.column_stack(degree_features(profiles)))

    def clues(self, profiles: Profiles, case: Case) -> list[Clue]:
        mean, spread, quartile = degree_features(profiles)
        return [
            popularity_clue(mean),
            Clue("its items' popularity has a range of {}", spread),
            Clue("a quarter of its items have a popularity of at most {}", quartile),
        ]


def degree_features(profiles: Profiles) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, range and lower quartile of the popularity of each account's items."""
    ranked = RankedCounts(profiles, profiles.popularity)
    return ranked.means, ranked.at(ranked.sizes - 1) - ranked.at(0), ranked.at(ranked.sizes // 4)


def tree_learner(features: np.ndarray) -> Learner:
    """One fully grown tree, split by entropy."""
    from sklearn.tree import DecisionTreeClassifier

    def learn(labels: np.ndarray, seed: int) -> np.ndarray:
        tree = DecisionTreeClassifier(criterion="entropy", random_state=seed)
        return classify(tree, features, labels)

    return learn
