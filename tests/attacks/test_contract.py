"""What every attack in the registry promises."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from shillscan.attacks import ATTACKS, Brief, make_fakes
from shillscan.attacks.protocol import MAX_SELECTED, Preparing
from shillscan.campaigns.allocation import ALLOCATIONS
from shillscan.campaigns.campaign import Campaign
from shillscan.log import Scale, attacker_view
from shillscan.seeds import generator

SELECTING = {"bandwagon", "segment", "aush"}
SCALES = {
    "half stars": Scale(0.5, 5, 0.5, 3),
    "thumbs": Scale(0, 1, 1, 0.5),
    "signed and continuous": Scale(-10, 10, 0, 0),
    "percent": Scale(0, 100, 1, 60),
}

pytestmark = pytest.mark.parametrize("name", ATTACKS)


class Watched:
    """Keeps the proposals, since `make_fakes` would mend those that break the rules."""

    def __init__(self, attack):
        self.attack = attack

    def propose(self, brief, anchors, rng):
        self.profiles = self.attack.propose(brief, anchors, rng)
        return self.profiles


@pytest.fixture
def launch(name, quick):
    """Runs the attack, and checks all that holds for any brief."""

    def run(brief, anchors=None, seed=0, attack=None):
        anchors = brief.audience.repeat(2) if anchors is None else anchors
        watched = Watched(attack or quick(name))
        fakes = make_fakes(watched, brief, anchors, generator(seed))
        assert fakes.count == len(watched.profiles) == len(anchors)
        for profile in watched.profiles:
            assert len(profile.fillers) == len(profile.filler_ratings) <= brief.fillers
            assert len(profile.selected) == len(profile.selected_ratings)
            assert len(profile.selected) <= MAX_SELECTED * (name in SELECTING)
            items = [*profile.fillers, *profile.selected]
            assert len(set(items)) == len(items)
            assert set(items) <= set(range(brief.view.n_items)) - {brief.target}
            assert np.isfinite([*profile.filler_ratings, *profile.selected_ratings]).all()
        scale, on_target = brief.scale, fakes.items == brief.target
        assert np.array_equal(fakes.ratings, scale.snap(fakes.ratings))
        assert np.array_equal(fakes.accounts[on_target], np.arange(len(anchors)))
        assert set(fakes.ratings[on_target]) <= {scale.high if brief.goal == "push" else scale.low}
        return fakes

    return run


def rows(fakes):
    return list(zip(fakes.accounts, fakes.items, fakes.ratings, strict=True))


def liked_fillers(fakes, brief):
    return np.count_nonzero(fakes.liked & (fakes.items != brief.target))


@pytest.mark.parametrize("goal", ["push", "nuke"])
@pytest.mark.parametrize("anchored", [True, False])
def test_fakes_hold_the_target_and_liked_fillers(launch, brief, goal, anchored):
    fakes = launch(replace(brief, goal=goal, anchored=anchored))
    assert liked_fillers(fakes, brief) >= fakes.count / 2


@pytest.mark.parametrize("budget", [0, 1, 45])
def test_the_budget_is_spent_exactly(launch, brief, budget):
    assert launch(brief, np.resize(brief.audience, budget)).count == budget


@pytest.mark.parametrize("anchored", [True, False])
@pytest.mark.parametrize("fillers", [0, 199])
def test_any_possible_length_is_kept_to(name, launch, brief, fillers, anchored):
    fakes = launch(replace(brief, fillers=fillers, anchored=anchored))
    assert np.bincount(fakes.accounts).max() <= 1 + fillers + MAX_SELECTED * (name in SELECTING)


@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
def test_ratings_are_on_the_logs_own_scale(launch, small_world, aim, scale):
    log = small_world[0]
    ratings = scale.snap(scale.low + (log.ratings - 1) / 4 * (scale.high - scale.low))
    brief = aim(replace(log, ratings=ratings, liked=scale.likes(ratings), scale=scale))
    fakes = launch(brief)
    assert liked_fillers(fakes, brief) >= fakes.count / 2


@pytest.mark.parametrize("anchored", [True, False])
def test_a_log_without_ratings_gets_likes_alone(launch, small_world, aim, anchored):
    log = replace(small_world[0], ratings=None, scale=None)
    brief = aim(log.take(log.liked), anchored=anchored)
    fakes = launch(brief)
    assert fakes.liked.all() and liked_fillers(fakes, brief) >= fakes.count / 2


def test_rows_without_a_rating_count_as_likes(launch, small_world, aim):
    log = small_world[0]
    brief = aim(replace(log, ratings=np.where(log.liked, np.nan, log.ratings)))
    assert liked_fillers(launch(brief), brief)


def test_the_seed_decides_the_fakes(launch, brief):
    first, again, other = (rows(launch(brief, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_threads_can_share_an_attack(name, quick, launch, brief):
    attack = quick(name)
    if isinstance(attack, Preparing):
        attack = attack.prepare(brief, 0)

    def run(seed):
        return rows(launch(brief, seed=seed, attack=attack))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(2))) == [run(seed) for seed in range(2)]


def test_only_the_viewed_histories_count(launch, small_world, brief):
    """Unseen users' rows change, and the order of all rows."""
    log, rng = small_world[0], generator("unseen")
    seen = np.isin(log.users, brief.view.users)
    changed = replace(log, items=np.where(seen, log.items, rng.permutation(log.items)))
    view = attacker_view(changed.take(rng.permutation(len(log))), 0.5, brief.audience, 0)
    other = Brief(view, brief.target, brief.audience, brief.fillers)
    assert rows(launch(other)) == rows(launch(brief))


@pytest.mark.parametrize("allocation", ALLOCATIONS)
def test_every_allocation_works(name, quick, launch, brief, allocation):
    settings = {"cap": 2, "repeats": 1, "steps": 2} if allocation == "uba-surrogate" else {}
    method, attack = ALLOCATIONS[allocation](**settings), quick(name)
    brief = replace(brief, anchored=method.anchored)
    if isinstance(attack, Preparing):
        attack = attack.prepare(brief, 0)
    campaign = Campaign(brief, attack, method, method.estimate(brief, attack, 0, 1))
    assert launch(brief, campaign.anchors(15, 0), attack=attack).count == 15


@pytest.mark.parametrize(("goal", "anchored"), [("push", True), ("push", False), ("nuke", False)])
@pytest.mark.parametrize(
    "histories",
    [
        {"ann": {"x": 5, "target": 1}},
        {"ann": {"x": 1, "target": 2}},
        {"ann": {"target": 2}, "bob": {"x": 5, "target": 5}},
        {"ann": {"x": 4, "target": 5}},
    ],
    ids=["one like", "no likes", "an anchor with only the target", "only fans"],
)
def test_tiny_views_work(launch, written, histories, goal, anchored):
    brief = written(histories, "target", ["ann"], 1, goal=goal, anchored=anchored)
    assert launch(brief).count == 2
