from types import SimpleNamespace

import numpy as np
import pytest

from shillscan.attacks import ATTACKS, Brief, make_fakes
from shillscan.attacks.poison import append_fakes
from shillscan.campaigns.targets import choose_audience, choose_items
from shillscan.campaigns.timing import fake_times
from shillscan.log import generate_log


@pytest.fixture(scope="package")
def attacked():
    """A generated log, and the same with 60 short copies that push an unpopular item."""
    log, _ = generate_log(users=700, items=400, rows=25_000, seed=2)
    item = choose_items(log, 0)["unpopular"]
    brief = Brief(log, item, choose_audience(log, item, {}, 40, 0).users, fillers=5)
    rng = np.random.default_rng(0)
    fakes = make_fakes(ATTACKS["copy"](), brief, rng.choice(brief.audience, 60), rng)
    poisoned = append_fakes(log, fakes, fake_times(log, fakes, "borrowed", rng))
    pushes = (poisoned.users >= log.n_users) & (poisoned.items == item)
    return SimpleNamespace(clean=log, poisoned=poisoned, item=item, pushes=pushes)
