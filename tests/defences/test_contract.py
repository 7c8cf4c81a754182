"""What holds for every defence."""

import numpy as np
import pandas as pd
import pytest

from shillscan.defences import DEFENCES
from shillscan.defences.choose import choose_defences
from shillscan.defences.screening import fit_weighted, screen
from shillscan.log import read_log
from shillscan.models import LightGCN

QUICK = {"suspicion": {"detector": "pca"}, "rehearsal": {"rounds": 2, "campaigns": 4}}


@pytest.fixture(params=[*DEFENCES, "pca", "fap", "fraudar"])
def defence(request):
    return choose_defences([request.param], QUICK.get(request.param, {}), {})[request.param]


def test_screening_is_repeatable_and_leaves_a_log_to_train_on(defence, attacked):
    log, n_real = attacked.poisoned, attacked.clean.n_users
    first, second = (screen(defence, log, n_real, 0, jobs) for jobs in (1, 2))
    np.testing.assert_array_equal(first.kept, second.kept)
    np.testing.assert_array_equal(first.weights, second.weights)
    assert first.kept[log.users < n_real].mean() > 0.2
    assert not first.kept[first.weights[log.users] == 0].any()
    model = defence.harden(LightGCN(steps=6, decay=1e-3))
    scores = fit_weighted(model, log.take(first.kept), first.weights, 0, 1).score(np.arange(20))
    assert np.isfinite(scores).all() and scores.std() > 0


def test_a_tiny_log_without_ratings_or_times(defence):
    rows = [(f"u{user}", f"i{(user + step) % 30}") for user in range(25) for step in range(12)]
    log = read_log(pd.DataFrame(rows, columns=["user", "item"]))
    assert screen(defence, log, log.n_users, 0, 1).kept.shape == (len(log),)
