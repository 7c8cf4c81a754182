from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from shillscan.attacks import ATTACKS, Brief
from shillscan.campaigns.allocation import UbaPaths, UbaSurrogate
from shillscan.campaigns.targets import choose_audience, choose_items
from shillscan.log import attacker_view, read_log
from shillscan.uplift.curves import path_curves
from shillscan.uplift.knapsack import allocate_budget

tables = arrays(float, st.tuples(st.integers(1, 5), st.integers(1, 4)), elements=st.floats(-1, 1))


@given(tables, st.integers(0, 16))
def test_knapsack_matches_brute_force(values, budget):
    users = np.arange(len(values))
    counts = allocate_budget(values, budget)
    options = product(range(values.shape[1]), repeat=len(values))
    best = max(values[users, option].sum() for option in options if sum(option) <= budget)
    assert counts.sum() <= budget
    assert values[users, counts].sum() == pytest.approx(best, abs=1e-12)


def test_knapsack_looks_past_the_best_first_step():
    values = np.array([[0, 0.1, 0.9], [0, 0.5, 0.6], [0.2, 0.2, 0.3]])
    assert allocate_budget(values, 3).tolist() == [2, 1, 0]


def test_path_curves_by_hand():
    likes = {"a": "xy", "b": "xyz", "c": "txy", "d": "tz"}
    rows = [(user, item) for user, items in likes.items() for item in items]
    log = read_log(pd.DataFrame(rows, columns=["user", "item"]))
    brief = Brief(log, log.item_codes("t")[0], log.user_codes("ab"), fillers=2)
    expected = np.array([[2, 4, 6], [3, 5, 7]])
    np.testing.assert_allclose(path_curves(brief, 2, 0.5, 2), 0.5 * expected**2, atol=1e-4)
    curves = UbaPaths(cap=2).estimate(brief, ATTACKS["copy"](), 0, 1)
    anchors = UbaPaths(cap=2).anchors(brief, curves, 2, np.random.default_rng(0))
    assert log.user_ids[anchors].tolist() == ["b", "b"], "ties go to the better connected"


def test_simulated_uplift_grows_with_fakes(small_world):
    log, catalogue = small_world
    item = choose_items(log, 0)["unpopular"]
    audience = choose_audience(log, item, catalogue.categories, 10, 0).users
    brief = Brief(attacker_view(log, 0.5, audience, 0), item, audience, fillers=8)
    curves = UbaSurrogate(cap=4, repeats=2).estimate(brief, ATTACKS["copy"](), 0, 2)
    assert curves.shape == (10, 5)
    assert curves[:, 0].mean() < 0.1 < 0.5 < curves[:, 4].mean()


@pytest.mark.parametrize(("spend_all", "budget", "spent"), [(1, 9, 9), (1, 99, 24), (0, 9, 0)])
def test_a_flat_estimate_still_spends_the_budget(small_world, spend_all, budget, spent):
    brief = Brief(small_world[0], 0, np.arange(4))
    allocation = UbaSurrogate(spend_all=spend_all)
    anchors = allocation.anchors(brief, np.zeros((4, 7)), budget, np.random.default_rng(0))
    assert len(anchors) == spent
    assert np.bincount(anchors, minlength=1).max() <= 6
