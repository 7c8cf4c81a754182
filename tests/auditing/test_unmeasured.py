"""What an audit couldn't measure or didn't try must not pass for a result."""

import numpy as np
import pandas as pd
import pytest

import shillscan
from shillscan import InputError
from shillscan.campaigns.targets import choose_items
from shillscan.models import ItemKNN

QUICK = {"model.neighbours": 30, "model.shrink": 10, "search.rounds": 0, "search.ceiling": 32}


@pytest.fixture(scope="module")
def audit(small_world):
    log = small_world[0]
    usual = {"model": "itemknn", "attack": "copy", "effort": "quick", "seeds": 2, "budget": 8}
    usual["item"] = log.item_ids[choose_items(log, 0)["unpopular"]]

    def run(settings=None, **options):
        return shillscan.audit(log, settings=QUICK | (settings or {}), **usual | options)

    return run


def test_a_removed_audience_has_no_exposure_and_no_breaking_point(audit, small_world):
    log = small_world[0]
    light = log.user_ids[np.isin(log.likes.sum(axis=1), (3, 4, 5))][:5]
    result = audit(attack="worst-case", defence="min-activity", audience=light)
    rates = result.results.set_index("audience")["hr"]
    assert rates["target"].isna().all() and rates["all"].notna().all()
    assert result.breaking_point.empty and "unknown" in result.findings[0]
    assert any("removes all" in warning for warning in result.warnings)


def test_an_account_thinned_to_nothing_counts_as_removed(audit):
    def nearly_remove(case):
        return np.where(case.log.likes.sum(axis=1) < 10, 1e-9, 1)

    rows = audit(defence=["min-activity", nearly_remove], fillers=3).results.set_index("defence")
    columns = ["hr", "quality", "genuine_removed", "fakes_removed", "audience_served"]
    np.testing.assert_array_equal(
        rows.loc["nearly_remove", columns], rows.loc["min-activity", columns]
    )


def test_removed_fakes_count_even_if_they_liked_nothing(audit):
    rows = audit(goal="nuke", fillers=0, defence="min-activity").results.query("budget > 0")
    assert (rows["likes_per_fake"] == 0).all() and (rows["fakes_removed"] == 8).all()


def test_the_price_of_a_defence_that_needs_known_fakes_is_given_under_attack(audit):
    result = audit(defence="fap", seeds=1)
    rows = result.results.groupby("attack")[["known_fakes", "genuine_removed"]].max()
    assert rows.loc["none"].tolist() == [0, 0] and rows.loc["copy", "known_fakes"] == 1
    assert f"up to {rows.loc['copy', 'genuine_removed']} of the genuine" in result.warnings[-1]


def test_a_budget_that_was_not_spent_was_not_tried(audit):
    settings = {"allocation.cap": 1, "audience.size": 3}
    result = audit(settings, allocation="uba-paths", fillers=0, breaking_point=True)
    [point] = result.breaking_point.itertuples()
    assert (point.reached, point.most_tried, point.low) == (0, 3, 4)
    assert result.curve["budget"].tolist() == result.curve["fakes_used"].tolist() == [0, 3]
    assert any("can spend only 3" in warning for warning in result.warnings)


def test_a_search_that_fails_at_a_further_budget_says_so(audit, small_world, monkeypatch):
    fit = ItemKNN.fit

    def fit_small(self, log, seed, threads):
        if log.n_users > small_world[0].n_users + 20:
            raise MemoryError
        return fit(self, log, seed, threads)

    monkeypatch.setattr(ItemKNN, "fit", fit_small)
    result = audit(attack="worst-case", view=1, fillers=0)
    assert result.breaking_point["most_tried"].tolist() == [16]
    assert result.failures and all("MemoryError" in failure for failure in result.failures)


def test_a_model_that_could_not_be_settled_draws_a_warning(audit):
    strangers = pd.DataFrame({"user": ["newcomer"], "item": ["new"], "rating": [5]})
    assert not audit(attack="none").warnings
    assert "no setting could be settled" in audit(attack="none", valid=strangers).warnings[-1]


def test_an_allocation_that_the_search_ignores_is_named(audit):
    result = audit(attack="worst-case", allocation="uba-paths", breaking_point=False)
    assert "--allocation wasn't used" in result.warnings[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": []}, "--budget"),
        ({"audience": []}, "audience is empty"),
        ({"settings": {"search.ceiling": 10**9}}, "search.ceiling"),
    ],
)
def test_impossible_requests(audit, options, cause):
    with pytest.raises(InputError, match=cause):
        audit(**options)
