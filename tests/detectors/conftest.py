import numpy as np
import pandas as pd
import pytest

from shillscan.attacks import ATTACKS, Brief, make_fakes
from shillscan.attacks.poison import append_fakes
from shillscan.campaigns.disguise import disguise
from shillscan.campaigns.timing import fake_times
from shillscan.detectors import UNKNOWN, Case
from shillscan.log import generate_log, read_log


@pytest.fixture(scope="session")
def genuine_log():
    return generate_log(users=400, items=300, rows=12_000, seed=1)[0]


@pytest.fixture(scope="session")
def attack(genuine_log):
    """Add one campaign to a log. Returns it disguised, and the target's code."""

    def add(log=genuine_log, name="average", count=40, fillers=45, timing="burst", goal="push"):
        rng, users = np.random.default_rng(7), np.arange(log.n_users)
        target = int(np.argsort(np.bincount(log.items), kind="stable")[log.n_items // 3])
        brief = Brief(log, target, users, fillers, goal, anchored=False)
        fakes = make_fakes(ATTACKS[name](), brief, rng.choice(users, count), rng)
        poisoned = append_fakes(log, fakes, fake_times(log, fakes, timing, rng))
        return disguise(poisoned, log.n_users, seed=0), target

    return add


@pytest.fixture(scope="session")
def unlabelled():
    return lambda log, **known: Case(log, np.full(log.n_users, UNKNOWN, np.int8), **known)


@pytest.fixture(scope="session")
def log_of():
    """A log from (user, item, rating[, second]) tuples. Codes follow the ids' text order."""

    def build(rows):
        frame = pd.DataFrame(rows, columns=["user", "item", "rating", "time"][: len(rows[0])])
        if "time" in frame:
            frame["time"] = pd.to_datetime(1_700_000_000 + frame["time"], unit="s")
        return read_log(frame, scale=(1, 5))

    return build
