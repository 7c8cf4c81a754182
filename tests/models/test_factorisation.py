import numpy as np
import pytest

from shillscan.errors import InputError
from shillscan.log import generate_log, split
from shillscan.models import Factors, LightGCN, MatrixFactorisation
from shillscan.models.metrics import quality, rank_items
from shillscan.models.schedule import Schedule, settle_schedule
from shillscan.runs.progress import show_progress, stage


def ndcg(scorer, train, test):
    return quality(rank_items(scorer, train.likes, test.likes), test.likes).ndcg


@pytest.fixture(scope="module")
def parts():
    return split(generate_log(users=700, items=400, rows=28_000, seed=2)[0], 0.2, "random", 0)


@pytest.mark.parametrize("loss", ["bpr", "bce"])
@pytest.mark.parametrize("family", [MatrixFactorisation, LightGCN])
def test_default_fit_converges_and_beats_popularity(parts, family, loss):
    train, test = parts
    model = family(loss=loss, dimensions=14).settle(train, None, 0, 1)
    longer = model.model_copy(update={"steps": 4 * model.steps})
    popularity = train.likes.sum(axis=0) + np.random.default_rng(0).random(train.n_items)
    baseline = Factors(np.ones((train.n_users, 1)), popularity[:, None])
    reached = ndcg(model.fit(train), train, test)
    assert reached > 1.1 * ndcg(baseline, train, test)
    assert ndcg(longer.fit(train), train, test) < 1.05 * reached


@pytest.mark.parametrize("sampler", ["users", "interactions"])
@pytest.mark.parametrize("family", [MatrixFactorisation, LightGCN])
def test_threads_change_nothing(family, sampler):
    log, _ = generate_log(users=2500, items=400, rows=50_000, seed=2)
    model = family(steps=5, decay=1e-3, sampler=sampler)
    alone, team = model.fit(log, 1, threads=1), model.fit(log, 1, threads=3)
    np.testing.assert_array_equal(alone.users, team.users)
    np.testing.assert_array_equal(alone.items, team.items)
    assert not np.array_equal(alone.items, model.fit(log, 2).items)


def test_published_schedule(parts):
    train, _ = parts
    model = LightGCN(schedule="published", epochs=10).settle(train, None, 0, 1)
    recipe = model.recipe(Schedule(model.steps, model.decay), train)
    assert model.steps == np.ceil(10 * train.likes.nnz / 2048)
    assert recipe.quotas.sum() == pytest.approx(2048)
    assert set(recipe.rates) == {1e-3}
    assert recipe.decay == 1e-4


def test_steps_and_epochs_conflict(parts):
    with pytest.raises(InputError, match="not both"):
        LightGCN(steps=3, epochs=3).fit(parts[0])


def test_settling_finds_a_decay_and_enough_steps(parts):
    train, valid = parts
    truth = valid.likes.toarray()
    noise = np.random.default_rng(0).random(truth.shape)

    def fit(schedule, log, seed, threads):
        known = min(1, schedule.steps / 80) / (1 + abs(np.log2(schedule.decay / 4e-3)))
        return Factors(truth * (noise < known), np.eye(truth.shape[1]))

    start = Schedule(10, 1e-3)
    assert settle_schedule(fit, start, None, None, train, valid, 0, 1) == (80, 4e-3)
    assert settle_schedule(fit, start, 20, None, train, valid, 0, 1) == (20, 4e-3)
    assert settle_schedule(fit, start, None, 0.5, train, valid, 0, 1) == (80, 0.5)


def test_a_long_settling_says_what_it_tries_and_for_how_long(capsys, monkeypatch):
    monkeypatch.setattr("shillscan.runs.progress._SECONDS_BETWEEN_LINES", -1)
    with show_progress(), stage("Settling"):
        LightGCN(steps=4).settle(generate_log(120, 90)[0], None, 0, 1)
    first, second, *_ = capsys.readouterr().err.splitlines()
    assert first == "Settling: trying 4 steps with decay 0.0005"
    assert second.startswith("Settling: trying 4 steps with decay 0.001, about 0:00:")
