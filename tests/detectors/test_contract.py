"""What every detector in the registry promises."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from shillscan.campaigns.disguise import disguise
from shillscan.detectors import DETECTORS, FAKE, UNKNOWN, Case
from shillscan.errors import InputError
from shillscan.log import generate_log

NEEDS_RATINGS = {"semi-sad"}
ATTACK = {"codetector": "segment"}
"""Its vectors follow the level of an account's ratings, which a random attack gets right."""
QUICK = {"auto": {"campaigns": 60}}
LEAST_AUC = {"bay-sad": 0.75, "fraudar": 0.75}

pytestmark = pytest.mark.parametrize("name", DETECTORS)


def detect(name, case):
    detection = DETECTORS[name](**QUICK.get(name, {})).detect(case)
    for verdicts, size in (
        (detection.accounts, case.log.n_users),
        (detection.items, case.log.n_items),
    ):
        if verdicts is not None:
            assert verdicts.scores.shape == verdicts.flagged.shape == (size,)
            assert np.isfinite(verdicts.scores).all() and verdicts.flagged.dtype == bool
            for code in np.flatnonzero(verdicts.flagged):
                assert (
                    verdicts.reasons[code].strip() and "nan" not in verdicts.reasons[code].split()
                )
    assert 0 <= (detection.expected_false or 0) <= detection.accounts.flagged.sum()
    return detection


def first_is_fake(log):
    labels = np.full(log.n_users, UNKNOWN, np.int8)
    labels[0] = FAKE
    return Case(log, labels)


@pytest.fixture(scope="module")
def run(attack):
    """A case with half of its accounts judged, the truth, and the detector's verdicts."""

    @cache
    def first_run(name):
        hidden, _ = attack(name=ATTACK.get(name, "random"))
        judged = np.random.default_rng(0).random(len(hidden.is_fake)) < 0.5
        case = Case(hidden.log, np.where(judged, hidden.is_fake, UNKNOWN).astype(np.int8))
        return case, hidden.is_fake, detect(name, case).accounts

    return first_run


def test_a_blatant_campaign_ranks_high_with_numbers_in_its_reasons(name, run):
    case, truth, accounts = run(name)
    unjudged = case.labels == UNKNOWN
    assert roc_auc_score(truth[unjudged], accounts.scores[unjudged]) >= LEAST_AUC.get(name, 0.9)
    found = np.flatnonzero(accounts.flagged & truth & unjudged)
    assert len(found) and all(any(map(str.isdigit, accounts.reasons[code])) for code in found)


def test_the_number_of_jobs_changes_nothing(name, run):
    case, _, first = run(name)
    again = detect(name, replace(case, jobs=2)).accounts
    assert np.array_equal(again.scores, first.scores)
    assert again.reasons == first.reasons


def test_shuffled_ids_and_rows_change_the_result_only_by_noise(name, run):
    case, truth, before = run(name)
    moved = disguise(case.log, case.log.n_users, seed=5)
    log = moved.log.with_ids(moved.log.user_ids, moved.log.item_ids[::-1])
    log = replace(log, user_ids=case.log.user_ids)
    after = detect(name, Case(log, case.labels[moved.origin])).accounts
    back = np.argsort(moved.origin)
    unjudged = case.labels == UNKNOWN
    aucs = [
        roc_auc_score(truth[unjudged], s[unjudged]) for s in (before.scores, after.scores[back])
    ]
    assert aucs[0] == pytest.approx(aucs[1], abs=0.1)
    assert np.mean(before.flagged != after.flagged[back]) <= 0.1


def test_a_log_without_ratings_or_times(name):
    case = first_is_fake(generate_log(120, 80, seed=2, ratings=False, times=False)[0])
    if name in NEEDS_RATINGS:
        with pytest.raises(InputError, match="needs ratings"):
            detect(name, case)
    else:
        assert not detect(name, case).accounts.flagged.all()


def test_missing_values_repeats_and_ids_without_rows(name):
    log, rng = generate_log(120, 80, seed=3)[0], np.random.default_rng(0)
    log = log.take(rng.choice(np.flatnonzero((log.users < 110) & (log.items != 5)), len(log)))
    holes = (rng.random(len(log)) < 0.2) | (log.users == 3)
    log = replace(
        log,
        ratings=np.where(holes, np.nan, log.ratings),
        liked=log.liked | holes,
        times=np.where(holes, np.datetime64("NaT"), log.times),
    )
    assert not detect(name, first_is_fake(log)).accounts.flagged[110:].any()


DEGENERATE = {
    "one row": [("a", "x", 5, 0)],
    "one account": [("a", f"i{n}", 1 + n % 5, n) for n in range(30)],
    "one item": [(f"u{n}", "x", 1 + n % 5, n) for n in range(30)],
    "nothing shared": [(f"u{n}", f"i{n}", 4, n) for n in range(30)],
    "all alike": [(f"u{n}", f"i{k}", 5, 0) for n in range(30) for k in range(6)],
    "no likes": [(f"u{n}", f"i{(n + k) % 9}", 1, n) for n in range(30) for k in range(3)],
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("shape", DEGENERATE)
def test_a_degenerate_log_gets_a_result_or_a_refusal(name, shape, log_of):
    try:
        detect(name, first_is_fake(log_of(DEGENERATE[shape])))
    except InputError as refusal:
        assert "need" in str(refusal)


def test_unknown_settings_are_refused(name):
    with pytest.raises(InputError, match=r"Unknown setting detector\.colour"):
        DETECTORS[name].parse({"colour": "red"}, "detector.")
