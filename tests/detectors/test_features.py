"""The features, on examples worked by hand and against dense references."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shillscan.detectors import classic
from shillscan.detectors.codetector import CoDetector
from shillscan.detectors.degree_sad import degree_features
from shillscan.detectors.profiles import Profiles
from shillscan.detectors.xgb_sad import miub_and_riub, riut

#        w  x  y  z
# a      5  3  1  5
# b      4  1  4
# c      3  5
# d      4
# mean   4  3 2.5 5
# count  4  3  2  1
ROWS = [
    ("a", "w", 5, 0),
    ("a", "x", 3, 10),
    ("a", "y", 1, 20),
    ("a", "z", 5, 40),
    ("b", "w", 4, 100),
    ("b", "x", 1, 160),
    ("b", "y", 4, 130),
    ("c", "w", 3, 0),
    ("c", "x", 5, 100),
    ("d", "w", 4, 7),
]
BY_HAND = {
    classic.wda: [1 / 4 + 1.5 / 2, 2 / 3 + 1.5 / 2, 1 / 4 + 2 / 3, 0],
    classic.rdma: [1 / 4, 17 / 36, 11 / 24, 0],
    classic.wdma: [(1 / 16 + 1.5 / 4) / 4, (2 / 9 + 1.5 / 4) / 3, (1 / 16 + 2 / 9) / 2, 0],
    classic.mean_var: [2.25 / 3, 4 / 2, 1, 0],
    classic.fmv: [2.25 / 2, 4, 1, 0],
    classic.fmtd: [3, 3, 2, 0],
    classic.length_var: [0.3, 0.1, 0.1, 0.3],
    classic.entropy: [1.5, np.log2(3) - 2 / 3, 1, 0],
}
NUKE_BY_HAND = {
    classic.mean_var: [1 / 3, 2.25 / 2, 4, 0],
    classic.fmv: [1 / 3, 2.25 / 2, 4, 0],
    classic.fmtd: [13 / 3 - 1, 3, 2, 0],
}
RATINGS = st.dictionaries(
    st.tuples(st.sampled_from("abcdefg"), st.sampled_from("uvwxyz")), st.integers(1, 5), min_size=8
)


@pytest.fixture
def profiles(log_of):
    return Profiles(log_of(ROWS))


@pytest.mark.parametrize("feature", BY_HAND)
def test_classic_features(feature, profiles):
    assert feature(profiles) == pytest.approx(BY_HAND[feature])


@pytest.mark.parametrize("feature", NUKE_BY_HAND)
def test_classic_features_for_a_nuke(feature, profiles):
    assert feature(profiles, "nuke") == pytest.approx(NUKE_BY_HAND[feature])


def test_deg_sim(log_of):
    rows = {"a": (1, 2, 3), "b": (1, 3, 5), "c": (3, 2, 1), "d": (1, 3, 2)}
    profiles = Profiles(log_of([(u, f"i{i}", r) for u in rows for i, r in enumerate(rows[u])]))
    assert classic.deg_sim(profiles, 1) == pytest.approx([1, 1, -0.5, 0.5])
    assert classic.deg_sim(profiles, 2) == pytest.approx([0.75, 0.75, -0.75, 0.5])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(ratings=RATINGS, neighbours=st.integers(1, 8))
def test_deg_sim_matches_all_pairs(log_of, ratings, neighbours):
    profiles = Profiles(log_of([(*pair, rating) for pair, rating in ratings.items()]))
    dense = profiles.matrix(profiles.stars).toarray()

    def pearson(x, y):
        x, y = x[x * y > 0], y[x * y > 0]
        return np.corrcoef(x, y)[0, 1] if len(set(x)) > 1 and len(set(y)) > 1 else 0

    expected = [
        np.mean(sorted(pearson(x, y) for y in np.delete(dense, user, 0))[-neighbours:])
        for user, x in enumerate(dense)
    ]
    assert classic.deg_sim(profiles, neighbours) == pytest.approx(expected)


def test_xgb_sad_features(profiles):
    # The spans are 40, 60, 100 and 0 s: 20 s for each of the 10 ratings.
    assert riut(profiles.log) == pytest.approx([0.5, 1, 2.5, 0])
    miub, riub = miub_and_riub(profiles)
    assert miub == pytest.approx([2.5, 3, 3.5, 4])
    assert riub == pytest.approx([3 - 2, 0, 0, 0])


def test_a_trusted_snapshot_supplies_the_counts_and_its_zeros_are_dropped(profiles):
    trusted = profiles.log.take(profiles.log.users > 0)
    miub, riub = miub_and_riub(profiles, trusted)
    assert miub == pytest.approx([2, 2, 2.5, 3])
    assert not riub.any()


def test_degree_features(profiles):
    mean, spread, quartile = degree_features(profiles)
    assert (list(mean), list(spread)) == ([2.5, 3, 3.5, 4], [3, 2, 1, 0])
    assert list(quartile) == [2, 2, 3, 4]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(ratings=RATINGS, least=st.integers(1, 3), shift=st.sampled_from([1.01, 1.33]))
def test_ties_match_the_dense_formula(log_of, ratings, least, shift):
    profiles = Profiles(log_of([(*pair, rating) for pair, rating in ratings.items()]))
    rated = profiles.matrix(np.ones(len(ratings))).toarray()
    shared = rated @ rated.T * (1 - np.eye(len(rated)))
    shared[shared < least] = 0
    chance = np.maximum(np.outer(shared.sum(1), shared.sum(1)), 1)
    expected = np.log(np.maximum(shared * shared.sum() / chance / shift, 1))
    left, right, strength = CoDetector(min_shared=least, shift=shift).ties(profiles)
    found = np.zeros_like(shared)
    found[left, right] = strength
    assert found == pytest.approx(expected / (expected.max() or 1))
