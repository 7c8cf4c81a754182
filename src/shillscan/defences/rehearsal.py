"""Rounds of training against simulated campaigns.

Each round plants campaigns in the log and teaches a classifier to tell their likes from real ones.
The campaigns that best slipped past it are varied and planted in the next round. In the end, each
real like counts as much as the classifier believes in it.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.special import expit

from shillscan.attacks import Brief, make_fakes
from shillscan.attacks.cover import CoverAttack
from shillscan.attacks.poison import append_fakes
from shillscan.campaigns.targets import choose_audience, choose_items
from shillscan.defences.comparison import Comparison
from shillscan.defences.likes import SuspectLikes
from shillscan.defences.protocol import Screen, Screening
from shillscan.defences.traits import describe_likes
from shillscan.detectors import Case
from shillscan.log import Log

_GENUINE_EXAMPLES = 30_000
_MOST_PLANTED = 0.15
"""Of the accounts, in one round. More would change what is usual."""
_FAKES, _FILLERS = (10, 150), (2, 60)


@dataclass(frozen=True, eq=False)
class _Drill:
    """Five numbers from 0 to 1: size, length, and the cover attack's three disguises."""

    genes: np.ndarray

    def varied(self, rng: np.random.Generator) -> "_Drill":
        return _Drill((self.genes + rng.normal(0, 0.15, len(self.genes))).clip(0, 1))

    def plant(
        self, log: Log, poisoned: Log, most: int, rng: np.random.Generator
    ) -> tuple[Log, int]:
        size, length, grouped, camouflage, ragged = self.genes.tolist()
        seed = int(rng.integers(2**31))
        item = choose_items(log, seed)[rng.choice(["unpopular", "popular"])]
        audience = choose_audience(log, item, {}, 50, seed).users
        brief = Brief(log, item, audience, min(_between(_FILLERS, length), log.n_items // 2))
        attack = CoverAttack(grouped=grouped, camouflage=0.6 * camouflage, ragged=ragged)
        anchors = rng.choice(audience, min(_between(_FAKES, size), most))
        return append_fakes(poisoned, make_fakes(attack, brief, anchors, rng)), item


def _between(ends: tuple[int, int], place: float) -> int:
    return round(ends[0] * (ends[1] / ends[0]) ** place)


def _features(log: Log, seed: int) -> tuple[Comparison, np.ndarray]:
    """The likes, and a row of features for each."""
    traits = describe_likes(log, seed)
    compared = Comparison(traits, log.n_items)
    columns = [np.bincount(traits.items)[traits.items], compared.distance[traits.items]]
    for values, test in zip(traits.values.values(), compared.tails, strict=True):
        # The excess of the most crowded tail that the like itself lies in.
        crowding = np.zeros(len(traits.items), np.float32)
        for tail, excess in enumerate(test.excess.T):
            np.maximum(crowding, excess[traits.items] * (test.inside >> tail & 1), out=crowding)
        columns += [values, crowding]
    return compared, np.stack(columns, axis=1, dtype=np.float32)


class Rehearsal(Screen):
    rounds: int = Field(3, ge=1, le=100)
    campaigns: int = Field(12, ge=2, le=1000)
    """In each round."""

    def screen(self, case: Case) -> Screening:
        # XGBoost is slow to import.
        from shillscan.detectors.auto.boosting import boost, examples

        log, rng = case.log, np.random.default_rng(case.seed)
        compared, features = _features(log, case.seed)
        likes = compared.traits
        # A campaign already in the log must not pass for an example of the genuine.
        usual = np.flatnonzero(~SuspectLikes().suspects(compared)[likes.items])
        genuine, fake = [features[rng.permutation(usual)[:_GENUINE_EXAMPLES]]], []
        drills = [_Drill(genes) for genes in rng.random((self.campaigns, 5))]
        most = max(_FAKES[0], int(_MOST_PLANTED * log.n_users / self.campaigns))
        for _ in range(self.rounds):
            poisoned, planted = log, []
            for drill in drills:
                first = poisoned.n_users
                poisoned, item = drill.plant(log, poisoned, most, rng)
                planted.append((item, first, poisoned.n_users))
            drilled, rows = _features(poisoned, case.seed)
            seen = drilled.traits
            pushes = [
                rows[(seen.items == item) & (seen.users >= first) & (seen.users < last)]
                for item, first, last in planted
            ]
            targeted = np.isin(seen.items, [item for item, *_ in planted])
            genuine.append(rows[targeted & (seen.users < log.n_users)])
            fake += pushes
            log_odds = boost(*examples(np.concatenate(genuine), np.concatenate(fake)))
            escaped = [expit(-log_odds(push)).sum() for push in pushes]
            best = np.argsort(escaped, kind="stable")[::-1][: (len(drills) + 1) // 2]
            drills = [drills[place].varied(rng) for place in np.resize(best, len(drills))]
        suspect = compared.excess[likes.items] > SuspectLikes().follow
        weights = np.ones(len(features))
        if suspect.any():
            weights[suspect] = np.minimum(1, 2 * expit(-log_odds(features[suspect])))
        return Screening(rows=likes.by_row(log, weights))
