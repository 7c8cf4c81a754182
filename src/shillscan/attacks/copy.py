"""Copy a real account and add the target.

The nearest match to the AIA and AUSH rows of Wang et al., "Uplift Modeling for Target User
Attacks on Recommender Systems" (WWW 2024), whose generators leave their templates unchanged.
"""

import numpy as np

from shillscan.attacks.protocol import Brief, Profile
from shillscan.settings import Settings


class CopyAttack(Settings):
    """A fresh random sample of the anchor's ratings for each fake. Short ones aren't padded."""

    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        profiles = []
        for anchor in anchors:
            items, ratings = brief.history(anchor)
            kept = rng.permutation(len(items))[: brief.fillers]
            profiles.append(Profile(items[kept], ratings[kept]))
        return profiles
