"""Each unsupervised method against its definition."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shillscan.detectors import DETECTORS, FAKE
from shillscan.detectors.fap import Fap
from shillscan.detectors.fraudar import Fraudar, densest_block
from shillscan.detectors.pca import Pca
from shillscan.detectors.profiles import Profiles
from shillscan.errors import InputError


def test_pca_matches_a_dense_decomposition(genuine_log):
    profiles = Profiles(genuine_log)
    dense = profiles.matrix(profiles.stars).toarray()[:, profiles.popularity > 0]
    standard = (dense - dense.mean(1, keepdims=True)) / dense.std(1, keepdims=True)
    expected = np.square(np.linalg.svd(standard, full_matrices=False)[0][:, :3]).sum(1)
    assert Pca().loadings(profiles, np.random.default_rng(0))[0] == pytest.approx(expected)


def test_pca_flags_its_share_of_a_clean_log_and_says_so(genuine_log, unlabelled):
    detection = Pca(share=0.05).detect(unlabelled(genuine_log))
    assert detection.accounts.flagged.sum() == 20
    assert "fixed 5%" in detection.notes[0]


def test_fap_by_hand(log_of):
    # Equal ratings make all weights 1. The chain is a - x - b - y - c, and d stands apart.
    profiles = Profiles(log_of([(u, i, 5) for u, i in ("ax", "bx", "by", "cy", "dz")]))
    known = np.array([True, False, False, False])
    assert Fap(rounds=1).propagate(profiles, known) == pytest.approx([1, 1 / 4, 0, 0])
    assert Fap(rounds=2).propagate(profiles, known) == pytest.approx([1, 3 / 8, 1 / 8, 0])
    # Polished, a's edge weighs 1/2 and b's 1/4.
    assert Fap(rounds=1, polish=True).propagate(profiles, known)[1] == pytest.approx(1 / 3)


def test_fap_needs_known_fakes(genuine_log, unlabelled):
    with pytest.raises(InputError, match="needs known fakes"):
        Fap().detect(unlabelled(genuine_log))


def test_fap_finds_accomplices_without_being_told_how_many(attack, unlabelled):
    hidden, _ = attack(count=25)
    case = unlabelled(hidden.log)
    case.labels[np.flatnonzero(hidden.is_fake)[:10]] = FAKE
    flagged = Fap().detect(case).accounts.flagged
    assert np.sum(flagged & hidden.is_fake) >= 12


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sets(st.tuples(st.integers(0, 3), st.integers(4, 7)), min_size=1))
def test_fraudar_reaches_half_of_the_best_density(edges):
    users, items = np.array(list(edges)).T
    weights = 1 / np.log(np.bincount(items)[items] + 5)

    def density(nodes):
        return weights[np.isin(users, nodes) & np.isin(items, nodes)].sum() / len(nodes)

    best = max(density(nodes) for size in range(2, 9) for nodes in combinations(range(8), size))
    inside, found, _ = densest_block(users, items, 8, np.random.default_rng(0))
    assert found == pytest.approx(density(np.flatnonzero(inside)))
    assert found >= best / 2


def test_fraudar_finds_blocks_in_order_of_density(log_of, unlabelled):
    rows = [(f"a{u}", f"x{i}", 5) for u in range(9) for i in range(9)]
    rows += [(f"b{u}", f"y{i}", 5) for u in range(4) for i in range(4)]
    rows += [(f"c{u}", "x0", 5) for u in range(30)]
    case = unlabelled(log_of(rows))
    for blocks, expected in ((1, "a" * 9), (2, "a" * 9 + "b" * 4)):
        flagged = Fraudar(blocks=blocks).detect(case).accounts.flagged
        assert "".join(user[0] for user in case.log.user_ids[flagged]) == expected


@pytest.mark.parametrize("name", ["semi-sad", "codetector", "bay-sad"])
def test_all_pairs_methods_refuse_a_log_past_their_limit(name, genuine_log, unlabelled):
    users = np.arange(150_000, dtype=np.int32)
    log = replace(
        genuine_log.take(np.zeros(len(users), int)),
        user_ids=users.astype(str).astype(object),
        users=users,
    )
    with pytest.raises(InputError, match="limit"):
        DETECTORS[name]().detect(unlabelled(log))
