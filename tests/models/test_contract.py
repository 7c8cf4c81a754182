import numpy as np
import pytest

from shillscan import InputError
from shillscan.log import generate_log, split
from shillscan.models import MODELS
from shillscan.testing import check_model

# The searches for these settings are slow, and have tests of their own.
QUICK = {"steps": 100, "decay": 1e-3}


def quick(name):
    return {key: value for key, value in QUICK.items() if key in MODELS[name].model_fields}


@pytest.mark.parametrize("name", MODELS)
def test_built_in_models_keep_the_contract(name):
    check_model(name, **quick(name))


@pytest.mark.parametrize("name", MODELS)
def test_users_and_items_without_likes_get_scores(name):
    log, _ = generate_log(40, 30)
    train, valid = split(log.take((log.users != 39) & (log.items != 29)), 0.2, "random", 0)
    scorer = MODELS[name](**quick(name)).settle(train, valid, 0, 1).fit(train, 0, 1)
    users = np.array([39, 0, 39])
    scores = scorer.score(users)
    assert scores.shape == (3, 30)
    assert np.isfinite(scores).all()
    expected = scores.copy()
    scores[:] = 0
    assert np.array_equal(scorer.score(users), expected)


class Popular:
    def fit(self, likes):
        self.counts = np.asarray(likes.sum(axis=0)).ravel()

    def score(self, users):
        return np.tile(self.counts, (len(users), 1))


class Backwards(Popular):
    def score(self, users):
        return -super().score(users) + np.linspace(0, 0.5, len(self.counts))


class Unseeded(Popular):
    noise = np.random.default_rng(0)

    def score(self, users):
        return super().score(users) + self.noise.random(len(self.counts))


def test_the_check_passes_a_sound_model():
    check_model(Popular)


@pytest.mark.parametrize(
    ("model", "message"), [(Backwards, "better than chance"), (Unseeded, "same log and seed")]
)
def test_the_check_names_the_fault(model, message):
    with pytest.raises(InputError, match=f"{model.__name__} .*{message}"):
        check_model(model)


def test_the_check_finds_a_model_that_never_retrains():
    cache = {}

    class Cached(Popular):
        def fit(self, likes):
            super().fit(likes)
            self.counts = cache.setdefault("counts", self.counts)

    with pytest.raises(InputError, match="same output with fake accounts"):
        check_model(Cached)
