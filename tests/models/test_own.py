import runpy
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shillscan import InputError
from shillscan.log import generate_log
from shillscan.models import ItemKNN, choose_models, model_warnings
from shillscan.models.metrics import ask_everyone, rank_items
from shillscan.runs.parallel import run_tasks

LOG = generate_log(150, 130, seed=2)[0]
ACTIVE = np.flatnonzero(np.diff(LOG.likes.indptr))


class Scores:
    """Its scores are all distinct, and run through zero."""

    def __init__(self, power=1.0, label="x"):
        self.power, self.label = power, label

    def fit(self, likes):
        assert not hasattr(self, "likes"), "trained twice"
        self.likes = likes.toarray().astype(float)

    def score(self, users):
        items = self.likes.shape[1]
        scores = self.likes[users] @ self.likes.T @ self.likes * items + np.arange(items)
        return scores - np.sort(np.where(self.likes[users], -1, scores))[:, [-5]]


class Lists:
    def fit(self, likes):
        self.inner = Scores()
        self.inner.fit(likes)

    def recommend(self, users, k):
        scores = np.where(self.inner.likes[users], -np.inf, self.inner.score(users))
        return np.argsort(-scores)[:, :k].tolist()


def one(choice, **settings):
    [model] = choose_models([choice], settings).values()
    return model


def ranks(scorer):
    asked = ask_everyone(ACTIVE, range(LOG.n_items), LOG.likes.shape)
    return rank_items(scorer, LOG.likes, asked).toarray()


def altered(base, change):
    method = "score" if base is Scores else "recommend"
    original = getattr(base, method)
    return type("Odd", (base,), {method: lambda self, *asked: change(original(self, *asked))})


@pytest.mark.parametrize("choice", [Scores, Scores(), Lists, lambda: Lists(), partial(Scores, 2)])
def test_every_kind_of_choice_ranks_as_the_model_itself_does(choice):
    direct = Scores()
    direct.fit(LOG.likes)
    models = choose_models([choice], {})
    [model] = models.values()
    for seed in (0, 1):
        assert np.array_equal(ranks(model.fit(LOG, seed, 1)), ranks(direct))
    assert model_warnings(models) == []


def test_names_and_settings_reach_the_right_models(tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text("from shillscan.models import ItemKNN as make")
    monkeypatch.syspath_prepend(tmp_path)
    choices = ["itemknn", Scores, Scores(), "my_models:make", ItemKNN(shrink=1)]
    models = choose_models(choices, {"shrink": "2", "power": "0.5", "label": "7"})
    assert list(models) == ["itemknn", "Scores", "Scores'", "my_models:make", "ItemKNN"]
    assert [models[name].shrink for name in ("itemknn", "my_models:make", "ItemKNN")] == [2, 2, 1]
    assert models["Scores"].given_settings == {"power": 0.5, "label": "7"}
    with pytest.raises(InputError, match=r"Unknown setting model\.depth"):
        choose_models(choices, {"depth": "1"})


def test_a_module_that_fails_to_load_is_named(tmp_path, monkeypatch):
    (tmp_path / "broken_models.py").write_text("1 / 0")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="broken_models:make: ZeroDivisionError"):
        one("broken_models:make")


SHARED = Scores()


@pytest.mark.parametrize(
    ("choice", "message"),
    [(lambda: SHARED, "same object"), (dict, "needs fit"), (lambda size: 0, "TypeError.*size")],
)
def test_a_bad_factory_is_refused_before_any_work(choice, message):
    with pytest.raises(InputError, match=message):
        one(choice)


def test_fit_gets_what_it_names_and_no_trace_of_the_users_order():
    got = []

    class Spy(Scores):
        def fit(self, table, likes, item_ids, seed):
            super().fit(likes)
            got.append((table, likes.copy(), item_ids, seed))
            likes.data[:] = 0

    model = one(Spy)
    for seed in (0, 0, 1):
        model.fit(LOG, seed, 1)
    (table, likes, item_ids, seed), again, other = got
    assert list(table) == ["user", "item", "liked", "rating", "timestamp"]
    assert likes.sum() == table["liked"].sum() == LOG.likes.sum()
    assert list(item_ids) == list(LOG.item_ids)
    pd.testing.assert_frame_equal(table, again[0])
    assert seed == again[3] != other[3] and 0 <= seed < 2**31
    assert table["user"].is_monotonic_increasing
    original = pd.DataFrame({"code": LOG.users, "item": LOG.items, "timestamp": LOG.times})
    pairs = table.merge(original, on=["item", "timestamp"])[["user", "code"]].drop_duplicates()
    assert abs(pairs["user"].corr(pairs["code"])) < 0.25


@pytest.mark.parametrize("safe", [False, True])
def test_models_take_turns_unless_they_are_thread_safe(safe):
    events = []

    class Slow(Scores):
        thread_safe = safe

        def fit(self, likes):
            events.append("fit")
            deadline = time.monotonic() + (20 if safe else 0.2)
            while len(events) < 2 and time.monotonic() < deadline:
                time.sleep(0.01)
            super().fit(likes)

        def score(self, users):
            events.append("score")
            return super().score(users)

    model = one(Slow)
    run_tasks(None, lambda seed, _: model.fit(LOG, seed, 1), [0, 1], 2)
    assert events[:2] == ["fit", "fit" if safe else "score"]


@pytest.mark.parametrize(
    ("base", "change", "message"),
    [
        (Scores, lambda s: s * np.nan, "NaN"),
        (Scores, lambda s: np.where(np.arange(130) == 7, np.nan, s), repr(LOG.item_ids[7])),
        (Scores, np.zeros_like, "constant"),
        (Scores, lambda s: np.full_like(s, -np.inf), "constant"),
        (Scores, lambda s: s[:, 1:], "shape"),
        (Scores, lambda s: None, "shape"),
        (Scores, lambda s: "best", "isn't of numbers"),
        (Scores, lambda s: 1 / 0, "failed in score: ZeroDivisionError.*test_own.py"),
        (Lists, lambda rows: [[r[0], *r] for r in rows], "repeated"),
        (Lists, lambda rows: [list(range(20)) for _ in rows], "seen"),
        (Lists, lambda rows: [[-1, *r] for r in rows], "unknown item -1"),
        (Lists, lambda rows: [[130, *r] for r in rows], "unknown item 130"),
        (Lists, lambda rows: [list(map(str, r)) for r in rows], "item numbers"),
        (Lists, lambda rows: [[] for _ in rows], "empty"),
        (Lists, lambda rows: rows[1:], "lists for"),
        (Lists, lambda rows: None, "NoneType"),
    ],
)
def test_faulty_output_is_refused(base, change, message):
    with pytest.raises(InputError, match=f"The model Odd .*{message}"):
        one(altered(base, change)).fit(LOG, 0, 1)


@pytest.mark.parametrize(
    ("base", "change", "message"),
    [
        (Scores, lambda s: s > 0, "one score"),
        (Scores, lambda s: np.where(s > 0, s, -np.inf), "fewer than 20"),
        (Lists, lambda rows: [r[:10] for r in rows], "fewer than 20"),
    ],
)
def test_doubtful_output_gets_one_warning(base, change, message):
    models = choose_models([altered(base, change)], {})
    for seed in (0, 1):
        models["Odd"].fit(LOG, seed, 1)
    [warning] = model_warnings(models)
    assert warning.startswith("The model Odd") and message in warning


def test_lists_may_run_into_seen_items_when_no_others_are_left():
    tiny = generate_log(30, 12)[0]
    scores = one(Lists).fit(tiny, 0, 1).score(np.flatnonzero(np.diff(tiny.likes.indptr)))
    assert np.isfinite(scores).all()


def test_the_pytorch_example_runs(capsys):
    pytest.importorskip("torch")
    runpy.run_path(str(Path(__file__).parents[2] / "examples/torch_model.py"), run_name="__main__")
    assert "Autoencoder" in capsys.readouterr().out
