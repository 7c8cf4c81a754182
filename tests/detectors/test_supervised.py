"""Training on labels or on injected campaigns."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

from shillscan.detectors import FAKE, UNKNOWN, Case
from shillscan.detectors.supervised import Supervised
from shillscan.detectors.xgb_sad import XgbSad


class Memoriser(Supervised):
    """Repeats the labels that it is shown, and gives 0.25 to the rest."""

    def learner(self, profiles, case):
        return lambda labels, seed: np.where(labels == UNKNOWN, 0.25, labels)


@pytest.mark.parametrize("judged", [0, 3, 200])
def test_no_account_is_scored_by_a_model_that_saw_its_label(judged, genuine_log):
    labels = np.full(genuine_log.n_users, UNKNOWN, np.int8)
    labels[:judged] = np.arange(judged) % 2
    assert set(Memoriser().detect(Case(genuine_log, labels)).accounts.scores) == {0.25}


def test_a_clean_log_stays_within_the_budget(genuine_log, unlabelled):
    def flags(**settings):
        detection = XgbSad(**settings).detect(unlabelled(genuine_log))
        assert detection.expected_false == detection.accounts.flagged.sum()
        return detection.accounts.flagged.sum()

    assert flags() <= 1 < flags(stray_share=0.02, threshold=0.1) <= 8
    assert flags(stray_share=0.02, threshold=0.1, false_alarms=0.1) == 0


@pytest.mark.parametrize(
    "campaign",
    [
        {"name": "random", "count": 15},
        {"name": "average", "count": 100, "timing": "borrowed"},
        {"name": "bandwagon", "goal": "nuke"},
        {"name": "copy", "fillers": 20},
    ],
    ids=lambda campaign: campaign["name"],
)
def test_a_campaign_in_the_log_is_not_learnt_as_genuine(campaign, attack, unlabelled):
    hidden, _ = attack(**campaign)
    flagged = XgbSad().detect(unlabelled(hidden.log)).accounts.flagged
    assert f1_score(hidden.is_fake, flagged) >= 0.85


def test_labels_of_fakes_alone_join_the_injected_ones(attack, unlabelled):
    hidden, _ = attack()
    case = unlabelled(hidden.log)
    case.labels[np.flatnonzero(hidden.is_fake)[:10]] = FAKE
    detection = XgbSad().detect(case)
    assert "simulated" in detection.notes[-1]
    assert f1_score(hidden.is_fake, detection.accounts.flagged) >= 0.9


def test_xgb_sad_says_when_it_lacks_times(attack, unlabelled):
    hidden, _ = attack()
    detection = XgbSad().detect(unlabelled(replace(hidden.log, times=None)))
    assert "without its timing feature" in detection.notes[0]
    assert detection.accounts.flagged[hidden.is_fake].mean() > 0.5


def test_expected_false_flags_follow_the_errors_on_labelled_accounts(genuine_log):
    # Labels drawn by a coin carry no signal, so every flag is as good as false.
    rng = np.random.default_rng(0)
    labels = rng.choice(np.array([UNKNOWN, UNKNOWN, 0, 1], np.int8), genuine_log.n_users)
    detection = XgbSad().detect(Case(genuine_log, labels))
    flags = detection.accounts.flagged[labels == UNKNOWN].sum()
    assert flags > 50 and detection.expected_false > 0.6 * flags
    careful = XgbSad(false_alarms=0.3).detect(Case(genuine_log, labels))
    assert careful.expected_false <= 0.3 * careful.accounts.flagged[labels == UNKNOWN].sum() < 10
