"""Filters, splits, views and the generator."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shillscan.errors import InputError
from shillscan.log import align, attacker_view, generate_log, k_core, read_log, split


@pytest.fixture(scope="module")
def log():
    """With repeated pairs."""
    log, _ = generate_log(300, 200, 6000)
    return log.take(np.r_[: len(log), :500])


def shuffled(log):
    return log.take(np.random.default_rng(0).permutation(len(log)))


def test_align(write, rows):
    logs = [read_log(write("u2,b\nu1,d\n")), read_log(write("u3,a\nu1,b\n"))]
    for before, after in zip(logs, align(logs, ["c"]), strict=True):
        assert rows(after) == rows(before)
        assert after.user_ids.tolist() == ["u1", "u2", "u3"]
        assert after.item_ids.tolist() == ["a", "b", "c", "d"]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_k_core_matches_plain_peeling(rows, seed, k):
    log, _ = generate_log(40, 30, 260, seed)
    likes = {row[:2] for row in rows(log.take(log.liked))}
    while weak := {
        pair for pair in likes for side in (0, 1) if sum(p[side] == pair[side] for p in likes) < k
    }:
        likes -= weak
    if not likes:
        with pytest.raises(InputError, match="Lower k"):
            k_core(log, k)
        return
    core = k_core(log, k)
    assert {row[:2] for row in rows(core.take(core.liked))} == likes
    assert core.user_ids.tolist() == sorted({user for user, _ in likes})


@pytest.mark.parametrize("how", ["random", "time"])
def test_a_split_shares_no_pair_and_ignores_row_order(how, log):
    rest, held = split(log, 0.2, how, 1)
    assert len(rest) + len(held) == len(log)
    assert len(held) / len(log) == pytest.approx(0.2, abs=0.02)
    assert not np.isin(held.pair_keys(), rest.pair_keys()).any()
    assert set(split(shuffled(log), 0.2, how, 1)[1].pair_keys()) == set(held.pair_keys())


def test_a_random_split_is_even_and_leaves_each_user_a_like(log):
    pairs = np.bincount(log.latest.users)
    held = split(log, 0.3, "random", 0)[1]
    assert np.abs(np.bincount(held.latest.users, minlength=300) - 0.3 * pairs).max() < 2
    assert set(split(log, 0.3, "random", 1)[1].pair_keys()) != set(held.pair_keys())
    rest = split(log, 0.99, "random", 0)[0]
    assert ((rest.likes.sum(axis=1) > 0) == (log.likes.sum(axis=1) > 0)).all()


def test_a_time_split_keeps_the_future_out(rows):
    days = pd.to_datetime(["2024-01-01", None, "2024-01-02", "2024-01-09", "2024-01-09"])
    log = read_log(pd.DataFrame({"user": "u", "item": list("abcad"), "time": days}))
    rest, held = split(log, 0.4, "time", 0)
    assert [[row[1] for row in rows(part)] for part in (rest, held)] == [["a", "b", "c"], ["d"]]
    with pytest.raises(InputError, match="needs times"):
        split(generate_log(5, 5, times=False)[0], 0.2, "time", 0)


def test_the_view_has_whole_histories(log):
    active = log.take(log.users >= 100)
    view = attacker_view(active, 0.2, np.array([150, 299]), 0)
    seen = np.unique(view.users)
    assert len(seen) == 40
    assert {150, 299} <= set(seen)
    assert len(view) == np.isin(log.users, seen).sum()
    assert set(attacker_view(shuffled(active), 0.2, [150, 299], 0).users) == set(seen)
    assert set(attacker_view(log, 0.001, [1, 2], 0).users) == {1, 2}


@pytest.mark.parametrize("size", [(1, 1, 1), (3, 2, 3), (20, 10, 120), (50, 5000, 50)])
def test_the_generator_gives_exactly_what_was_asked(size):
    log, catalogue = generate_log(*size)
    assert (len(np.unique(log.users)), len(catalogue.ids), len(log.latest)) == size
    assert log.fingerprint() == generate_log(*size)[0].fingerprint()


def test_generated_logs_are_realistic():
    log, catalogue = generate_log(1000, 1000, 30_000)
    popularity = np.sort(np.bincount(log.items))
    assert popularity[-200:].sum() > 0.55 * len(log)
    assert np.bincount(log.users).max() > 5 * np.median(np.bincount(log.users))
    stars = np.bincount(log.ratings.astype(int))
    assert stars[2] < stars[1] < stars[4] < stars[5]
    order = np.lexsort((log.times, log.users))
    assert np.median(np.abs(np.diff(log.times[order]))) < np.timedelta64(10, "m")
    assert len(set(catalogue.titles.values())) == 1000
    assert max(map(len, catalogue.categories.values())) == 3


def test_taste_in_generated_logs_can_be_learnt():
    rest, held = split(generate_log(1000, 500, 30_000)[0], 0.2, "random", 0)
    likes = rest.likes.toarray()
    popularity = likes.sum(axis=0)
    together = likes.T @ likes / np.sqrt(np.outer(popularity + 1, popularity + 1))

    def hits(scores):
        top = np.argsort(np.where(likes > 0, np.inf, -scores), axis=1)[:, :10]
        return np.take_along_axis(held.likes.toarray(), top, axis=1).sum()

    assert hits(likes @ together) > 1.3 * hits(popularity)
