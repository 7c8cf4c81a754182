import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from shillscan.kernels.ranking import UNRANKED
from shillscan.models.metrics import DEPTH, exposure, quality, rank_items


class Fixed:
    def __init__(self, scores):
        self.scores = np.asarray(scores, np.float32)

    def score(self, users):
        return self.scores[users]


def matrix(rows):
    return sparse.csr_array(np.asarray(rows, np.float32))


@given(st.integers(0, 10**6), st.integers(1, 90), st.sampled_from([2, 8, 10**6]))
def test_ranks_match_counting(seed, items, levels):
    rng = np.random.default_rng(seed)
    scores = rng.integers(levels, size=(6, items)).astype(float)
    scores[rng.random(scores.shape) < 0.1] = np.nan
    seen = rng.random(scores.shape) < 0.3
    ranks = rank_items(Fixed(scores), matrix(seen), matrix(np.ones_like(scores))).toarray()
    for user, item in np.ndindex(scores.shape):
        rank = np.sum(scores[user, ~seen[user]] >= scores[user, item])
        ranked = not seen[user, item] and 0 < rank <= DEPTH
        assert ranks[user, item] == (rank if ranked else UNRANKED)


def test_exposure_by_hand():
    ranks = np.array([1, 3, 10, 11, UNRANKED])
    assert exposure(ranks, 10) == pytest.approx(
        (3 / 5, (1 + 1 / 2 + 1 / np.log2(11)) / 5, (1 + 1 / 3 + 1 / 10) / 5)
    )


def test_quality_by_hand():
    scores = np.tile(-np.arange(30.0), (3, 1))
    seen, held_out = np.zeros((2, 3, 30))
    seen[0, 0] = 1
    held_out[0, [1, 3]] = held_out[1, [2, 29]] = 1
    ranks = rank_items(Fixed(scores), matrix(seen), matrix(np.ones((3, 30))))
    ideal = 1 + 1 / np.log2(3)
    assert quality(ranks, matrix(held_out)) == pytest.approx(((1.5 + 0.5) / ideal / 2, 0.75))
