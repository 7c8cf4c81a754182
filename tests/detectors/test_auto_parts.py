"""The parts of the default detector, against plain calculations."""

from dataclasses import replace

import numpy as np
import pytest

from shillscan.detectors import FAKE, GENUINE, UNKNOWN
from shillscan.detectors.auto import AutoDetector
from shillscan.detectors.auto.blame import Blame
from shillscan.detectors.auto.circles import Circles
from shillscan.detectors.auto.graph import Graph, count_levels
from shillscan.detectors.auto.profiles import Profiles, match
from shillscan.detectors.auto.search import Finding
from shillscan.detectors.auto.simulate import FAMILIES, Simulator
from shillscan.detectors.auto.survey import Survey
from shillscan.detectors.auto.taught import learn
from shillscan.detectors.auto.thresholds import best_cut, fakes_only_cut
from shillscan.detectors.auto.verdicts import within_budget, without_floods
from shillscan.errors import InputError


def graph_of(log):
    return Graph(log.latest, count_levels(log), np.random.default_rng(0))


@pytest.fixture(scope="module")
def graph(genuine_log):
    return graph_of(genuine_log)


def test_matches_count_what_sets_count(graph):
    log, accounts = graph.log, np.arange(0, 400, 20)
    matches = match(graph, accounts)

    def rated(user):
        return set(zip(log.items[log.users == user], log.ratings[log.users == user], strict=True))

    for at, account in enumerate(accounts):
        assert account not in matches.neighbours[at]
        for slot, other in enumerate(matches.neighbours[at]):
            ours, theirs = rated(account), rated(other)
            assert matches.figures["same"][at, slot] == len(ours & theirs)
            assert matches.figures["shared"][at, slot] == len(dict(ours).keys() & dict(theirs))


@pytest.mark.parametrize("bare", [False, True])
def test_rehearsed_campaigns_could_be_real_rows(bare, genuine_log):
    log = genuine_log
    if bare:
        log = replace(log.take(log.liked), ratings=None, scale=None, times=None)
    campaigns = Simulator(graph_of(log), np.random.default_rng(0)).campaigns(120, ["copy"])
    assert {campaign.family for campaign in campaigns} == set(FAMILIES) - {"copy"}
    for campaign in campaigns:
        fakes = campaign.fakes
        assert len(set(zip(fakes.accounts, fakes.items, strict=True))) == len(fakes.items)
        assert np.sum(fakes.items == campaign.targets[0]) == fakes.count
        if not bare:
            assert set(fakes.ratings) <= {1, 2, 3, 4, 5}
            assert not np.isnat(campaign.times).any()


def test_some_family_must_be_rehearsed():
    with pytest.raises(InputError, match="at least one"):
        AutoDetector.parse({"leave_out": list(FAMILIES)}, "detector.")


def test_camouflage_that_gave_a_campaign_away_is_not_its_target(attack):
    hidden, target = attack(name="bandwagon", fillers=10)
    whole = Survey(graph_of(hidden.log), jobs=1)
    camouflage = np.flatnonzero(whole.cohorts.items == whole.graph.raters.argmax())[:1]
    members = whole.cohorts.take(camouflage).accounts(whole.graph)
    assert hidden.is_fake[members].sum() == 40
    finding = Finding(int(camouflage[0]), 0.001, members, 1.0 * hidden.is_fake[members], {})
    blame = Blame(whole, [finding], hidden.is_fake)
    assert blame.cohorts.items[blame.targets].tolist() == [target]


def test_an_item_that_would_accuse_most_accounts_gets_a_note_instead(graph):
    whole = Survey(graph, jobs=1)
    flood = Finding(0, 0.001, np.arange(300), np.ones(300), {})
    campaign = Finding(len(whole.cohorts) - 1, 0.001, np.arange(300, 330), np.ones(30), {})
    findings, notes = without_floods(whole, [flood, campaign])
    assert findings == [campaign]
    assert len(notes) == 1 and "300 of the 400 accounts" in notes[0]


def test_flags_stop_where_the_expected_false_share_passes_the_budget():
    chances = np.array([0.6, 0.99, 0.4, 0.9, 0.97])
    assert within_budget(chances, 0.025).tolist() == [False, True, False, False, True]
    assert within_budget(chances, 0.9).tolist() == [True, True, False, True, True]
    assert not within_budget(chances, 0.001).any()


@pytest.mark.parametrize("budget", [None, 0.02, 0.1])
def test_a_cut_from_labels_foresees_its_false_flags(budget):
    rng = np.random.default_rng(0)
    fake = rng.random(40_000) < 0.2
    scores = rng.normal(3 * fake)
    labels = np.where(rng.random(len(fake)) < 0.3, fake, UNKNOWN)
    cut = best_cut(scores, labels, budget)
    flags = (scores >= cut.score) & (labels == UNKNOWN)
    assert cut.expected_false == pytest.approx(np.sum(flags & ~fake), rel=0.35)
    if budget:
        assert np.mean(~fake[flags]) == pytest.approx(budget, rel=0.35)
    else:
        assert 1.7 < cut.score < 2.3


def test_labels_that_mean_nothing_flag_nobody(graph):
    """This would fail if an account's own label reached its features."""
    labels = np.random.default_rng(0).choice([UNKNOWN, GENUINE, FAKE], 400)
    scores = learn(Circles(Profiles(graph, graph.active)), labels, seed=0, jobs=1).scores
    assert abs(scores[labels == FAKE].mean() - scores[labels == GENUINE].mean()) < 0.06
    assert best_cut(scores, labels, None).score == np.inf
    assert fakes_only_cut(scores, np.where(labels == FAKE, FAKE, UNKNOWN), 0.1).score == np.inf
