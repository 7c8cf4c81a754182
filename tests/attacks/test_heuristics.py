"""The attacks without learning, on a log small enough to check by hand."""

import numpy as np
import pytest

from shillscan.attacks import ATTACKS, make_fakes
from shillscan.seeds import generator

HISTORIES = {
    "ann": {"hit": 5, "niche": 4, "flop": 1},
    "bob": {"hit": 5, "niche": 5, "flop": 1, "mixed": 2},
    "cat": {"hit": 5, "flop": 1, "mixed": 4},
    "dan": {"hit": 5, "lone": 4, "target": 2},
}
RATINGS = [rating for history in HISTORIES.values() for rating in history.values()]
OTHERS = {"hit", "niche", "flop", "mixed", "lone"}


@pytest.fixture
def aimed(written):
    def build(fillers, audience=("ann", "bob"), **options):
        return written(HISTORIES, "target", audience, fillers, **options)

    return build


def profiles(name, brief, anchors, **settings):
    """Each fake as {item: rating}."""
    codes = brief.view.user_codes(anchors)
    fakes = make_fakes(ATTACKS[name](**settings), brief, codes, generator(name))
    found = [{} for _ in anchors]
    for account, item, rating in zip(fakes.accounts, fakes.items, fakes.ratings, strict=True):
        found[account][brief.view.item_ids[item]] = rating
    return found


def unrounded(name, brief, item):
    """The item's rating in each of many proposals."""
    [code] = brief.view.item_codes([item])
    proposed = ATTACKS[name]().propose(brief, brief.audience.repeat(500), generator(name))
    return np.concatenate([p.filler_ratings[p.fillers == code] for p in proposed])


@pytest.mark.parametrize("name", ["random", "bandwagon"])
def test_fillers_follow_all_ratings_whatever_the_item(name, written):
    many = HISTORIES | {f"u{n}": {f"top{k}": 4 for k in range(11)} for n in range(5)}
    ratings = RATINGS + [4] * 55
    drawn = unrounded(name, written(many, "target", ["ann", "bob"], 16, anchored=False), "flop")
    assert drawn.mean() == pytest.approx(np.mean(ratings), abs=0.1)
    assert drawn.std() == pytest.approx(np.std(ratings), abs=0.1)


@pytest.mark.parametrize(
    ("item", "mean", "deviation"),
    [("hit", 5, 0), ("flop", 1, 0), ("mixed", 3, 1), ("lone", 4, np.std(RATINGS))],
)
def test_average_follows_each_items_ratings(aimed, item, mean, deviation):
    drawn = unrounded("average", aimed(5, anchored=False), item)
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, deviation), abs=0.15)


@pytest.mark.parametrize("name", ["random", "average"])
def test_fillers_come_from_anywhere_or_from_the_anchors_likes(name, aimed):
    plain = profiles(name, aimed(2, anchored=False), ["ann"] * 40)
    assert {len(fake) for fake in plain} == {3} and set().union(*plain) == OTHERS | {"target"}
    anchored = profiles(name, aimed(3), ["ann", "cat"])
    assert list(map(set, anchored)) == [{"hit", "niche", "target"}, {"hit", "mixed", "target"}]


def test_filler_share_keeps_to_the_most_rated_items(written):
    histories = {f"u{n}": {f"i{k}": 4 for k in range(n + 1)} for n in range(41)}
    brief = written(histories, "i40", ["u0"], 5, anchored=False)
    used = set().union(*profiles("average", brief, ["u0"] * 60, filler_share=0.5))
    assert used == {f"i{k}" for k in [*range(20), 40]}


def test_bandwagon_joins_the_most_rated_items(aimed):
    [fake] = profiles("bandwagon", aimed(0, anchored=False), ["cat"], selected=2)
    assert fake == {"hit": 5, "flop": 5, "target": 5}


def test_anchored_bandwagon_joins_the_anchors_most_rated_likes(aimed):
    [fake] = profiles("bandwagon", aimed(0), ["cat"], selected=2)
    assert fake == {"hit": 5, "mixed": 5, "target": 5}


def test_reverse_bandwagon_joins_the_most_disliked_item(aimed):
    [fake] = profiles("bandwagon", aimed(0, goal="nuke"), ["ann"], selected=1)
    assert fake == {"flop": 1, "target": 1}


@pytest.mark.parametrize(("goal", "target", "filler"), [("push", 5, 1), ("nuke", 1, 5)])
def test_segment_likes_the_audiences_favourites(aimed, goal, target, filler):
    [fake] = profiles("segment", aimed(3, goal=goal, anchored=False), ["cat"], selected=2)
    fillers = dict.fromkeys(["flop", "mixed", "lone"], filler)
    assert fake == {"hit": 5, "niche": 5, "target": target} | fillers


def test_copy_keeps_the_anchors_ratings_but_for_the_target(aimed):
    copies = profiles("copy", aimed(5), ["ann", "dan"])
    assert copies == [HISTORIES[user] | {"target": 5} for user in ("ann", "dan")]


def test_each_copy_of_a_long_history_is_a_fresh_sample(aimed):
    copies = profiles("copy", aimed(2), ["bob"] * 60)
    assert all(copy.items() <= (HISTORIES["bob"] | {"target": 5}).items() for copy in copies)
    assert {len(copy) for copy in copies} == {3}
    assert len({frozenset(copy) for copy in copies}) == 6


def test_cover_prefers_the_shared_like_that_few_others_have(aimed):
    fakes = profiles("cover", aimed(1), ["ann", "bob"], variety=0)
    assert list(map(set, fakes)) == [{"niche", "target"}] * 2
