"""Thin out the likes of items whose likers don't look like those of other items.

Only the kinds of like that an item has too many of are thinned, down to what its other likes
would account for. So an attacker who frames a rival's item can't take all its likes away.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from shillscan.defences.comparison import TAILS, Comparison
from shillscan.defences.protocol import Screen, Screening
from shillscan.defences.traits import describe_likes
from shillscan.detectors import Case


class SuspectLikes(Screen):
    threshold: float = Field(4.5, gt=0)
    """The excess in any one trait, in standard deviations, at which an item is suspect."""
    distance: float = Field(5.5, gt=0)
    """The same for all traits together, as a Mahalanobis distance."""
    follow: float = Field(2, gt=0)
    """The excess at which a suspect item's other traits are acted on too."""

    def suspects(self, compared: Comparison) -> np.ndarray:
        return (compared.excess > self.threshold) | (compared.distance > self.distance)

    def screen(self, case: Case) -> Screening:
        traits = describe_likes(case.log, case.seed)
        compared = Comparison(traits, case.log.n_items)
        weights = np.ones(len(traits.items))
        for item in np.flatnonzero(self.suspects(compared)).tolist():
            own = weights[compared.likes_of(item)]
            for inside, usual in self._crowds(compared, item):
                accounted = own[~inside].sum() * usual / (1 - usual)
                own[inside] *= min(1, accounted / max(own[inside].sum(), 1e-12))
        return Screening(rows=traits.by_row(case.log, weights))

    def _crowds(self, compared: Comparison, item: int) -> Iterator[tuple[np.ndarray, float]]:
        """Masks of the item's likes that it has too many of, each with its share among peers."""
        if compared.distance[item] > self.distance:
            places = compared.along_its_oddity(item)
            yield from ((places > 1 - share, share) for share in TAILS)
        crowded = [
            (test.excess[item, tail], test, tail)
            for test in compared.tails
            for tail in np.flatnonzero(test.excess[item] > self.follow)
        ]
        for _, test, tail in sorted(crowded, key=lambda entry: -entry[0]):
            yield test.inside[compared.likes_of(item)] >> tail & 1 > 0, test.usual[item, tail]
