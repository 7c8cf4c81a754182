from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

from shillscan import InputError, read_log
from shillscan.log import generate_log, log_table, split
from shillscan.models import ALS, EASE, ItemKNN, UserKNN, ease
from shillscan.models.metrics import quality, rank_items
from shillscan.models.neighbours import nearest_rows
from shillscan.models.protocol import Predictor
from shillscan.seeds import generator

LOG = generate_log(120, 70, seed=3)[0]
EVERYONE = np.arange(LOG.n_users)


def cosines(vectors, shrink=0.0):
    norms = np.linalg.norm(vectors, axis=1)
    result = vectors @ vectors.T / (np.outer(norms, norms) + shrink + 1e-30)
    np.fill_diagonal(result, 0)
    return np.maximum(result, 0)


@given(
    rows=st.integers(1, 150),
    density=st.sampled_from([0.01, 0.1, 0.7]),
    k=st.integers(1, 12),
    shrink=st.sampled_from([0, 3]),
    seed=st.integers(0, 99),
)
def test_nearest_rows_are_the_best_by_cosine(rows, density, k, shrink, seed):
    rng = np.random.default_rng(seed)
    vectors = rng.integers(-2, 3, (rows, 20)) * (rng.random((rows, 20)) < density)
    among = rng.random(rows) < 0.7
    matrix = sparse.csr_array(vectors.astype(np.float32))
    found = nearest_rows(matrix, k, 1, shrink=shrink, among=among).toarray()
    expected = cosines(vectors, shrink) * among
    assert np.allclose(found[found > 0], expected[found > 0])
    assert np.allclose(np.sort(found)[:, -k:], np.sort(expected)[:, -k:])
    assert (np.count_nonzero(found, axis=1) <= k).all()


def test_neighbours_dont_depend_on_threads():
    likes = generate_log(2500, 100, 10_000)[0].likes
    assert (nearest_rows(likes, 5, 1) != nearest_rows(likes, 5, 2)).nnz == 0


def test_ease_matches_its_closed_form():
    log = LOG.take(LOG.items != 5)
    likes = log.likes.toarray().astype(float)
    inverse = np.linalg.inv(likes.T @ likes + 7 * np.eye(log.n_items))
    weights = np.eye(log.n_items) - inverse / np.diag(inverse)
    scores = EASE(regularisation=7).fit(log).score(EVERYONE)
    assert np.allclose(scores, likes @ weights, atol=1e-5)


def test_ease_refuses_a_matrix_that_would_not_fit(monkeypatch):
    model = EASE(regularisation=10)
    monkeypatch.setattr(ease, "free_memory", lambda: 1000)
    with pytest.raises(InputError, match="Use fewer items"):
        model.fit(LOG)


def test_ease_refuses_a_singular_matrix():
    twins = read_log(pd.DataFrame({"user": ["a", "a"], "item": ["x", "y"]}))
    with pytest.raises(InputError, match="Raise it"):
        EASE(regularisation=1e-12).fit(twins)


def test_als_reaches_a_stationary_point():
    model = ALS(dimensions=4, confidence=3, regularisation=2, iterations=150).fit(LOG)
    likes = LOG.likes.toarray()
    errors = (1 + 2 * likes) * (model.score(EVERYONE) - likes)
    assert np.abs(errors @ model.items + 2 * model.users).max() < 0.02
    assert np.abs(model.users).max() > 0.2


@pytest.mark.parametrize("threads", [1, 3])
def test_als_takes_the_steps_that_implicit_does(threads):
    solver = pytest.importorskip("implicit.cpu.als").AlternatingLeastSquares
    log = LOG.take((LOG.users != 119) & (LOG.items != 0))
    with threadpool_limits(1):
        theirs = solver(factors=12, regularization=2, alpha=3, iterations=2, num_threads=1)
        theirs.user_factors = np.zeros((log.n_users, 12), np.float32)
        theirs.item_factors = np.float32(generator(7, "als").normal(0, 0.1, (log.n_items, 12)))
        theirs.fit(sparse.csr_matrix(log.likes, copy=True), show_progress=False)
    ours = ALS(dimensions=12, regularisation=2, confidence=3, iterations=2).fit(log, 7, threads)
    assert np.allclose(ours.users, theirs.user_factors, atol=1e-4)
    assert np.allclose(ours.items, theirs.item_factors, atol=1e-4)


def test_itemknn_sums_the_cosines_of_liked_items():
    likes = LOG.likes.toarray()
    scores = ItemKNN(neighbours=70, shrink=4).fit(LOG).score(EVERYONE)
    assert np.allclose(scores, likes @ cosines(likes.T, 4), atol=1e-5)


def test_userknn_predicts_by_resnicks_formula():
    ratings = np.full((LOG.n_users, LOG.n_items), np.nan)
    ratings[LOG.users, LOG.items] = LOG.ratings
    means = np.nanmean(ratings, axis=1)
    deviations = np.nan_to_num(ratings - means[:, None])
    weights = cosines(deviations) * ~np.isnan(ratings[:, 9])
    weights[weights < 1e-6] = 0
    expected = means + weights @ deviations[:, 9] / (weights.sum(axis=1) + 1e-30)
    scorer = UserKNN(neighbours=10, raters=120).fit(LOG)
    assert isinstance(scorer, Predictor)
    assert np.allclose(scorer.predict(EVERYONE, 9), np.clip(expected, 1, 5), atol=1e-4)


def test_a_nuke_lowers_userknns_predictions_and_scores():
    table = log_table(LOG)[["user", "item", "rating"]]
    target = table["item"].mode()[0]
    copies = table[table["item"] != target].assign(user=lambda rows: "~" + rows["user"])
    nukes = pd.DataFrame({"user": copies["user"].unique(), "item": target, "rating": 1})
    logs = read_log(table), read_log(pd.concat([table, copies, nukes]))
    clean, nuked = (UserKNN(neighbours=10).fit(log) for log in logs)
    [item] = logs[0].item_codes([target])
    assert np.mean(nuked.predict(EVERYONE, item) - clean.predict(EVERYONE, item)) < -1
    assert nuked.score(EVERYONE)[:, item].mean() < 0.5 * clean.score(EVERYONE)[:, item].mean()


def test_userknn_has_lists_for_people_who_only_give_top_marks():
    fives = replace(LOG, ratings=np.full(len(LOG), 5.0), liked=np.ones(len(LOG), bool))
    assert (UserKNN(neighbours=10).fit(fives).score(EVERYONE).max(axis=1) > 0).all()


def test_userknn_needs_ratings():
    with pytest.raises(InputError, match="userknn predicts ratings"):
        UserKNN(neighbours=5).settle(generate_log(30, 20, ratings=False)[0], None, 0, 1)


def test_settling_fills_open_settings_and_keeps_given_ones(small_world):
    train, valid = split(small_world[0], 0.2, "random", 0)

    def ndcg(model):
        return quality(rank_items(model.fit(train), train.likes, valid.likes), valid.likes).ndcg

    settled = ItemKNN(shrink=0).settle(train, valid, 0, 1)
    assert settled.shrink == 0
    assert ItemKNN.parse(settled.model_dump()) == settled == settled.settle(train, None, 1, 2)
    for neighbours in (settled.neighbours // 2, 2 * settled.neighbours, 50):
        assert ndcg(ItemKNN(shrink=0, neighbours=neighbours)) <= 1.003 * ndcg(settled)
    assert settled.neighbours != 50


def test_a_vast_column_leads_to_the_same_nearest_without_all_pairs(monkeypatch):
    rng = np.random.default_rng(0)
    # Rows share the first column alone, and differ in length by a column of their own.
    vectors = sparse.csr_array(np.c_[rng.choice([-1, 1], 200), np.diag(rng.random(200))])
    exact = nearest_rows(vectors, 5, 1).toarray()
    monkeypatch.setattr("shillscan.models.neighbours._VAST", 100)
    np.testing.assert_allclose(nearest_rows(vectors, 5, 1).toarray(), exact, atol=1e-6)
    assert (np.count_nonzero(exact, axis=1) == 5).all()
