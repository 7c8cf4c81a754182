import numpy as np
import pandas as pd
import pytest

from shillscan.attacks import ATTACKS, Brief
from shillscan.log import attacker_view, read_log

QUICK = {
    "steps": 2,
    "batch": 8,
    "dimensions": 4,
    "pretraining": 2,
    "rounds": 1,
    "discriminator_steps": 1,
    "critic_steps": 1,
}


@pytest.fixture(scope="session")
def quick():
    """A registered attack that hardly trains."""

    def build(name, **settings):
        known = ATTACKS[name].model_fields
        chosen = {key: QUICK[key] for key in QUICK if key in known}
        # Untrained, WGAN rates everything in the middle, so it takes its two steps boldly.
        return ATTACKS[name](**chosen | ({"rate": 0.02} if name == "wgan" else {}) | settings)

    return build


@pytest.fixture(scope="session")
def aim():
    """A brief on half of a log, for an item of middling popularity and users who lack it."""

    def build(log, fillers=10, **options):
        target = int(np.argsort(log.likes.sum(axis=0), kind="stable")[log.n_items // 2])
        audience = np.setdiff1d(log.users[log.liked], log.users[log.items == target])[:12]
        return Brief(attacker_view(log, 0.5, audience, 0), target, audience, fillers, **options)

    return build


@pytest.fixture(scope="session")
def brief(small_world, aim):
    return aim(small_world[0])


@pytest.fixture(scope="session")
def written():
    """A brief from {user: {item: rating}}, in which the attacker sees everyone."""

    def build(histories, target, audience, fillers, **options):
        rows = [(user, *pair) for user, rated in histories.items() for pair in rated.items()]
        log = read_log(pd.DataFrame(rows, columns=["user", "item", "rating"]), scale=(1, 5))
        [code] = log.item_codes([target])
        return Brief(log, int(code), np.sort(log.user_codes(audience)), fillers, **options)

    return build
