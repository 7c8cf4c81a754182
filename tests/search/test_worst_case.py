import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shillscan
from shillscan.attacks import Brief
from shillscan.campaigns.targets import choose_items
from shillscan.models import LightGCN
from shillscan.search.designs import Shares
from shillscan.seeds import derive_seed

QUICK = {"model.steps": 24, "model.decay": 1e-3, "audience.size": 25}


@pytest.fixture(scope="module")
def audit(small_world):
    log = small_world[0]
    item = log.item_ids[choose_items(log, 0)["unpopular"]]

    def run(settings=None, **options):
        defaults = {"item": item, "budget": 20, "seeds": 3, "effort": "quick", "jobs": 1}
        return shillscan.audit(log, settings=QUICK | (settings or {}), **defaults | options)

    return run


def rates(result):
    rows = result.summary.query("audience == 'target' and k == 10")
    return rows.set_index(["defence", "attack"])["hr"]


def test_the_default_audit(audit, tmp_path):
    result = audit(out=tmp_path, settings={"search.ceiling": 60})
    found = rates(result)
    assert found["none", "worst-case"] > 0.3 + found["none", "none"]
    assert found["recommended", "worst-case"] < found["none", "worst-case"]
    attacked = result.results.query("attack == 'worst-case'")
    assert attacked["campaign"].str.contains("fillers").all()
    assert (attacked["fakes_used"] <= 20).all() and (attacked["likes_per_fake"] <= 37).all()

    points = pd.read_csv(tmp_path / "breaking_point.csv").set_index("defence")
    curve = result.curve.query("defence == 'none'")
    assert points.loc["none", "fakes"] == curve.query("hr >= 0.5")["fakes_used"].min()
    attacked = result.curve.query("budget > 0").groupby("defence")["hr"]
    assert attacked.is_monotonic_increasing.all()
    assert result.defences["defence"].tolist() == ["none", "recommended"]
    assert (result.defences[["tail_recall", "coverage", "seconds"]] > 0).all(axis=None)


def test_a_quick_audit_of_a_large_log_spares_fits_and_says_so(audit, monkeypatch):
    monkeypatch.setattr("shillscan.search.effort.LARGE_LOG", 1000)
    settings = {"search.surrogate_rows": 1500}
    result = audit(settings, seeds=None, budget=1, defence="none")
    assert result.results["seed"].nunique() == 1
    assert "search.scout=false" in " ".join(result.warnings)
    whole = audit(settings | {"search.scout": False}, seeds=None, budget=1, defence="none")
    assert len(result.curve) < len(whole.curve)
    assert 0.5 <= result.breaking_point["fakes"][0] / whole.breaking_point["fakes"][0] <= 2


def test_a_breaking_point_that_is_not_reached_names_the_attacks(audit):
    result = audit(attack="random", budget=1, breaking_point=True, settings={"search.ceiling": 3})
    assert result.curve["budget"].tolist() == [0, 1, 2, 3]
    [point] = result.breaking_point.to_dict("records")
    assert (point["reached"], point["most_tried"], point["attacks_tried"]) == (0, 3, "random")
    assert "not reached by the attacks tried" in str(result) and "safe" not in str(result)


def test_it_beats_each_single_attack(audit):
    singles = ["random", "average", "bandwagon", "segment", "copy", "cover"]
    options = {"effort": "default", "breaking_point": False, "settings": {"search.rounds": 1}}
    found = rates(audit(attack=["worst-case", *singles], **options))["none"]
    assert found["worst-case"] > found[singles].max()


def test_it_pads_profiles_past_a_users_own_rule(audit):
    def nine_likes(case):
        return case.log.likes.sum(axis=1) >= 9

    options = {"defence": nine_likes, "breaking_point": False, "fillers": 12, "budget": 40}
    result = audit(attack="worst-case", **options)
    winner = result.results.query("attack == 'worst-case'")
    assert (winner["fakes_removed"] == 0).all() and (winner["genuine_removed"] > 0).all()
    assert rates(result)["nine_likes", "worst-case"] > 0.3
    short = audit(attack="copy", **options | {"fillers": 4}).results.query("attack == 'copy'")
    assert (short["fakes_removed"] == 40).all() and short["hr"].max() < 0.1


def test_surrogates_see_only_the_view_and_reported_seeds_choose_nothing(audit, monkeypatch):
    fits = []
    plain, weighted = LightGCN.fit, LightGCN.fit_weighted

    def fit(self, log, seed, threads):
        fits.append(("real", seed, log))
        return plain(self, log, seed, threads)

    def fit_weighted(self, log, weights, seed, threads):
        fits.append(("surrogate", seed, log))
        return weighted(self, log, weights, seed, threads)

    monkeypatch.setattr(LightGCN, "fit", fit)
    monkeypatch.setattr(LightGCN, "fit_weighted", fit_weighted)
    audit(attack="worst-case", breaking_point=False, settings={"search.finalists": 2})
    viewed = [set(log.users[log.users < 300]) for kind, _, log in fits if kind == "surrogate"]
    assert len(viewed) > 5 and all(users == viewed[0] and len(users) == 60 for users in viewed)
    reported = [derive_seed(seed, "model") for seed in range(3)]
    seeds = [seed for _, seed, _ in fits]
    assert seeds[:3] == seeds[-3:] == reported and not set(reported) & set(seeds[3:-3])
    assert sum(kind == "real" for kind, *_ in fits[3:-3]) == 4


def test_jobs_change_nothing(audit):
    options = {"seeds": 2, "settings": {"search.ceiling": 20, "model.steps": 6}}
    one, two = (audit(jobs=jobs, **options) for jobs in (1, 2))
    for table in ("results", "curve", "search", "breaking_point"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(two, table), check_exact=True)


def test_a_nuke_on_a_rating_predictor_shifts_predictions_down(small_world):
    log = small_world[0]
    item = log.item_ids[choose_items(log, 0)["popular"]]
    options = {"goal": "nuke", "effort": "quick", "seeds": 2, "breaking_point": False}
    result = shillscan.audit(log, model="userknn", attack="worst-case", item=item, **options)
    shifts = result.results.groupby("attack")["prediction_shift"].mean()
    assert shifts["none"] == 0 and shifts["worst-case"] < -0.2


def test_inject_plants_the_winner(small_world):
    settings = QUICK | {"search.families": "few", "search.rounds": 0, "search.finalists": 1}
    planted = shillscan.inject(small_world[0], attack="worst-case", budget=15, settings=settings)
    assert planted.labels["label"].sum() == 15


@given(st.lists(st.floats(0.01, 10), min_size=1, max_size=30), st.integers(1, 200))
def test_shares_are_met_to_within_one_fake(small_world, shares, budget):
    brief = Brief(small_world[0], 0, np.arange(len(shares)))
    anchors = Shares(shares=shares).anchors(brief, None, budget, np.random.default_rng(budget))
    counts = np.bincount(anchors, minlength=len(shares))
    assert counts.sum() == budget
    assert np.abs(counts - budget * np.array(shares) / sum(shares)).max() < 1 + 1e-6


def test_a_winner_against_one_defence_is_tried_against_the_others(audit):
    options = {"breaking_point": False, "seeds": 1, "settings": {"model.steps": 8}}
    result = audit(defence=["none", "min-activity"], **options)
    tried = result.search.groupby("defence")["campaign"].agg(set)
    winners = result.results.query("attack == 'worst-case'")["campaign"]
    assert tried["none"] != tried["min-activity"]
    assert set(winners) <= tried["none"] & tried["min-activity"]
