from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import shillscan
from shillscan import InputError
from shillscan.defences import DEFENCES, Screening
from shillscan.defences.choose import choose_defences
from shillscan.defences.screening import resample, screen
from shillscan.detectors import FAKE, UNKNOWN
from shillscan.log import log_table
from shillscan.models import ItemKNN, LightGCN


def chosen(choice, **given_settings):
    [defence] = choose_defences([choice], given_settings, {}).values()
    return defence


def screened(defence, attacked):
    return screen(defence, attacked.poisoned, attacked.clean.n_users, 0, 1)


@pytest.mark.parametrize("name", ["suspect-likes", "recommended", "rehearsal"])
def test_pushes_are_dropped_and_little_else(name, attacked):
    result = screened(chosen(name), attacked)
    assert result.kept[attacked.pushes].mean() < 0.3
    assert result.kept[attacked.poisoned.users < attacked.clean.n_users].mean() > 0.97
    assert (result.weights == 1).all()


def test_minimum_activity_counts_likes(attacked):
    weights = screened(chosen("min-activity", likes=7), attacked).weights
    np.testing.assert_array_equal(weights, attacked.poisoned.likes.sum(axis=1) >= 7)


def test_suspicion_weighs_in_the_order_of_the_detector(attacked):
    removed = screened(chosen("pca"), attacked).weights == 0
    weights = screened(chosen("suspicion", detector="pca", floor=0.1), attacked).weights
    np.testing.assert_allclose(weights[removed], 0.1)
    assert weights[~removed].min() > 0.1 and np.median(weights) == pytest.approx(1, abs=1e-3)


def test_a_defence_is_not_told_who_is_fake(attacked):
    cases = []

    def remove_the_pushers(case):
        cases.append(case)
        pushers = case.log.users[case.log.items == attacked.item]
        return ~np.isin(np.arange(case.log.n_users), pushers)

    read = replace(attacked.poisoned, reading=shillscan.read_log(log_table(attacked.clean)).reading)
    result = screen(chosen(remove_the_pushers), read, attacked.clean.n_users, 0, 1)
    assert not result.weights[attacked.clean.n_users :].any()
    [case] = cases
    assert (case.labels == UNKNOWN).all() and all(map(str.isdigit, case.log.user_ids))
    assert case.log.reading is None
    pushes = case.log.items == attacked.item
    assert abs(roc_auc_score(pushes, np.arange(len(pushes))) - 0.5) < 0.12
    assert abs(roc_auc_score(pushes, case.log.users) - 0.5) < 0.12


def test_known_fakes_are_true_ones_and_only_the_share_asked_for(attacked):
    class Informed:
        known_fakes = 0.1

        def screen(self, case):
            return Screening(accounts=case.labels != FAKE)

    removed = np.flatnonzero(screened(chosen(Informed), attacked).weights == 0)
    assert len(removed) == 6 and removed.min() >= attacked.clean.n_users


def test_row_weights_reach_the_rows_that_they_name(attacked):
    def halve_and_drop(case):
        return Screening(rows=np.where(case.log.items == attacked.item, 0, 0.5))

    kept, log = screened(chosen(halve_and_drop), attacked).kept, attacked.poisoned
    assert not kept[log.items == attacked.item].any()
    assert kept.mean() == pytest.approx(0.5, abs=0.02)
    clean = screen(chosen(halve_and_drop), attacked.clean, attacked.clean.n_users, 0, 1).kept
    np.testing.assert_array_equal(clean, kept[: len(clean)])


@pytest.mark.parametrize("answer", [np.ones(3), np.full(760, np.nan), np.full(760, 2.0), "all"])
def test_a_faulty_answer_is_refused(answer, attacked):
    with pytest.raises(InputError, match="weight from 0 to 1"):
        screened(chosen(lambda case: answer), attacked)


def test_a_defence_that_returns_nothing_is_refused(attacked):
    with pytest.raises(InputError, match="weight from 0 to 1"):
        screened(chosen(lambda case: None), attacked)


@settings(max_examples=15)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=5))
def test_whole_weights_copy_accounts(small_world, pattern):
    log = small_world[0]
    weights = np.resize(pattern, log.n_users).astype(float)
    copied = resample(log, weights, 0).likes
    np.testing.assert_array_equal(copied.sum(axis=0), weights @ log.likes)
    assert (copied[: log.n_users] != log.likes).nnz == 0


@pytest.mark.parametrize("name", ["apr", "pamacf", "interactions"])
def test_robust_training_changes_the_fit_and_needs_a_model_that_has_it(name, small_world):
    plain = LightGCN(steps=8, decay=1e-3)
    fits = [model.fit(small_world[0]) for model in (plain, DEFENCES[name]().harden(plain))]
    assert not np.allclose(fits[0].items, fits[1].items, atol=0.01)
    with pytest.raises(InputError, match=f"ease can't use the defence {name}"):
        shillscan.audit(small_world[0], model="ease", defence=name)


def test_defend_gives_a_pipeline_its_rows_and_settings(attacked):
    planted = shillscan.inject(attacked.clean, budget=60, fillers=5)
    defended = shillscan.defend(planted.log)
    [target] = planted.record["settings"]["targets"]
    assert (defended.dropped["item"] == target["item"]).sum() > 50
    assert len(defended.dropped) < 0.03 * len(planted.log)
    whole = pd.concat([defended.log, defended.dropped]).sort_index()
    pd.testing.assert_frame_equal(whole, log_table(shillscan.read_log(planted.log)))
    assert defended.settings == {"sampler": "interactions"}
    shuffled = shillscan.defend(planted.log.sample(frac=1, random_state=0)).dropped
    assert set(shuffled.itertuples(index=False)) == set(defended.dropped.itertuples(index=False))


class OtherModel:
    def harden(self, model):
        return ItemKNN()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"defence": ["none", "apr"]}, "one defence"),
        ({"defence": "fap"}, "fap needs known fakes"),
        ({"defence": OtherModel}, "replaces the model"),
        ({"defence": "min-activity", "settings": {"defence.likes": 9}}, "leaves no like"),
        ({"scale": (1, 9)}, "no likes"),
    ],
)
def test_defend_refuses_what_would_give_nothing_to_train_on(options, cause):
    table = pd.DataFrame({"user": [*"aabb"], "item": [*"xyxz"], "rating": [5, 4, 1, 2]})
    with pytest.raises(InputError, match=cause):
        shillscan.defend(table, **options)
