import numpy as np
import pandas as pd
import pytest

import shillscan
from shillscan.attacks import ATTACKS
from shillscan.log import log_table, split
from shillscan.models import LightGCN

QUICK = {"model.steps": 40, "model.decay": 1e-3}
CONTRACT = [
    *("model", "attack", "allocation", "defence", "item", "budget", "seed", "audience", "k"),
    *("hr", "ndcg", "mrr", "quality", "fillers", "view", "goal", "loss", "campaign"),
    *("fakes_used", "likes_per_fake", "fakes_removed", "genuine_removed"),
]


def audit(log, **options):
    return shillscan.audit(log, **{"attack": "copy", "seeds": 2, "settings": QUICK} | options)


def pairs(log):
    return set(zip(log.user_ids[log.users], log.item_ids[log.items], strict=True))


@pytest.fixture(scope="module")
def grid(small_world):
    log, catalogue = small_world
    return {
        "log": log,
        "items": catalogue,
        "model": ["lightgcn", "mf"],
        "allocation": ["all", "target", "uba-paths", "uba-surrogate"],
        "settings": QUICK | {"allocation.repeats": 1, "allocation.cap": 2, "audience.size": 20},
        "budget": 40,
    }


@pytest.fixture(scope="module")
def result(grid):
    return audit(**grid, jobs=1)


def test_results_follow_the_contract(result):
    rows = result.results
    assert list(rows.columns[: len(CONTRACT)]) == CONTRACT
    assert len(rows) == 2 * 2 * 5 * 2 * 2 * 2, "models, items, campaigns, seeds, audiences, Ks"
    assert not rows.duplicated(CONTRACT[:9]).any()
    clean = rows[rows["attack"] == "none"]
    assert set(clean["allocation"]) == {"none"} and set(clean["budget"]) == {0}
    assert (rows["hr"] / rows["k"] <= rows["mrr"] + 1e-12).all()
    assert ((rows["mrr"] <= rows["ndcg"]) & (rows["ndcg"] <= rows["hr"])).all()


def test_copies_expose_an_unpopular_item(result):
    item = result.record["settings"]["targets"][0]["item"]
    rows = result.summary.query("audience == 'target' and k == 10 and model == 'lightgcn'")
    rates = rows[rows["item"] == item].set_index("allocation")["hr"]
    assert rates["none"] < 0.1 < 0.4 < rates["target"]
    assert f"{rates.max():.0%}" in result.findings[0]


def test_jobs_change_nothing(grid, result):
    pd.testing.assert_frame_equal(audit(**grid, jobs=2).results, result.results, check_exact=True)


def test_row_order_changes_nothing(small_world):
    table = log_table(small_world[0])
    shuffled = table.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(audit(table).results, audit(shuffled).results)


def test_no_held_out_row_reaches_a_model_or_an_attacker(small_world, monkeypatch):
    rest, test = split(small_world[0], 0.2, "random", 0)
    train, valid = split(rest, 0.2, "random", 0)
    seen, views = set(), []
    fit, propose = LightGCN._fit_one, ATTACKS["copy"].propose

    def spy_on_fit(self, schedule, log, *arguments):
        seen.update(pairs(log))
        return fit(self, schedule, log, *arguments)

    def spy_on_attack(self, brief, *arguments):
        views.append(brief.view)
        return propose(self, brief, *arguments)

    monkeypatch.setattr(LightGCN, "_fit_one", spy_on_fit)
    monkeypatch.setattr(ATTACKS["copy"], "propose", spy_on_attack)
    tables = {"test": log_table(test), "valid": log_table(valid)}
    audit(log_table(train), **tables, settings={"model.steps": 10})
    assert pairs(train) <= seen
    assert not seen & (pairs(test) | pairs(valid))
    assert views
    for view in views:
        assert pairs(view) <= pairs(train)
        assert len(set(view.users)) == 60


def test_test_rows_that_repeat_training_rows_are_not_measured(small_world):
    train, test = map(log_table, split(small_world[0], 0.2, "random", 0))
    honest = audit(train, test=test, attack="none")
    leaky = audit(train, test=pd.concat([test, train.head(500)]), attack="none")
    pd.testing.assert_frame_equal(honest.results, leaky.results)
    assert "500 test rows repeat" in leaky.warnings[-1]


def test_an_item_known_only_from_the_catalogue_can_be_pushed(small_world):
    items = pd.DataFrame({"item": ["new"], "title": ["Brand new"]})
    result = audit(small_world[0], items=items, item="new", fillers=5, attack="cover")
    rates = result.summary.query("audience == 'target' and k == 10")["hr"].tolist()
    assert rates[0] == 0 and rates[1] > 0.4
    assert "new (Brand new)" in result.findings[0]


def test_audience_by_attribute(small_world):
    log, _ = small_world
    users = pd.DataFrame({"user": log.user_ids, "Plan": np.resize(["free", "paid"], log.n_users)})
    result = audit(log, attack="none", users=users, where={"plan": "paid"}, seeds=1)
    audience = result.record["settings"]["targets"][0]["audience"]
    assert len(audience) == 50
    assert set(audience) <= set(log.user_ids[1::2])


@pytest.mark.parametrize("model", ["lightgcn", "mf"])
def test_a_user_with_every_item_in_a_tiny_log(model):
    rows = [("all", item) for item in "abcde"] + [("u", "a"), ("u", "b"), ("v", "c"), ("w", "a")]
    table = pd.DataFrame(rows, columns=["user", "item"])
    result = shillscan.audit(table, model=model, attack=["copy", "segment"], item="e", budget=3)
    assert result.results["hr"].between(0, 1).all()


def test_split_by_time_and_core(small_world):
    whole = audit(small_world[0], split="time", attack="none", seeds=1)
    core = audit(small_world[0], attack="none", seeds=1, settings=QUICK | {"data.core": 10})
    assert 0 < whole.results["quality"].iloc[0] < 1
    assert core.record["data"]["train_likes"] < 0.9 * small_world[0].likes.nnz
