import numpy as np

from shillscan.campaigns.targets import Audience, choose_audience, choose_items


def test_items_come_from_the_outer_fifths(small_world):
    log, _ = small_world
    counts = log.likes.sum(axis=0)
    low, high = np.quantile(counts[counts > 0], [0.2, 0.8])
    drawn = [choose_items(log, seed) for seed in range(20)]
    assert all(0 < counts[items["unpopular"]] <= low for items in drawn)
    assert all(counts[items["popular"]] >= high for items in drawn)
    assert len({items["popular"] for items in drawn}) > 5


def test_audience_by_category(small_world):
    log, catalogue = small_world
    item = choose_items(log, 0)["popular"]
    own = set(catalogue.categories[log.item_ids[item]])
    in_category = np.array([bool(own & set(catalogue.categories[id_])) for id_ in log.item_ids])
    users = choose_audience(log, item, catalogue.categories, 20, 0).users
    familiar = log.likes[users] @ in_category.astype(int)
    assert len(set(users)) == 20
    assert familiar.min() >= 1 and familiar.max() <= 9
    assert not np.isin(users, log.users[log.items == item]).any()


def test_audience_by_neighbours(small_world):
    log, _ = small_world
    item = choose_items(log, 0)["unpopular"]
    audience = choose_audience(log, item, {}, 20, 0)
    likes = log.likes.toarray()
    assert "most often liked with it" in audience.rule
    assert (likes[audience.users] @ (likes.T @ likes[:, item]) > 0).all()


def test_audience_among_given_users(small_world):
    log, _ = small_world
    among = Audience(np.arange(0, log.n_users, 3), "every third")
    users = choose_audience(log, 0, {}, 20, 0, among).users
    assert len(users) == 20
    assert not (users % 3).any()
