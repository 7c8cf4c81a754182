"""The compiled kernels against the PyTorch engine, which shares none of their arithmetic."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from shillscan.log import generate_log
from shillscan.models import LightGCN, MatrixFactorisation, NeuMF
from shillscan.models.engine import Engine
from shillscan.models.neural.batch import Batch
from shillscan.models.neural.factors import Propagated
from shillscan.models.neural.neumf import Towers
from shillscan.models.neural.sampling import Sampler
from shillscan.models.neural.training import Trainer
from shillscan.models.recipe import Fit
from shillscan.models.schedule import Schedule
from shillscan.models.tower import TowerEngine

models = pytest.mark.parametrize("model", [MatrixFactorisation, LightGCN])
losses = pytest.mark.parametrize("loss", ["bpr", "bce"])
samplers = pytest.mark.parametrize("sampler", ["users", "interactions"])


@pytest.fixture(scope="module")
def log():
    log, _ = generate_log(120, 90, seed=1)
    return log.take((log.users != 7) & (log.items != 11))


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def compiled_sample(fit):
    """The likes and other items of each group in the fit's last step."""
    engine = Engine(*fit, 1)
    engine.run()
    sample = engine.sample
    sides = [items[:size].tolist() for items, size in zip(sample.items, sample.sizes, strict=True)]
    groups = zip(sample.users.tolist(), sides[::2], sides[1::2], strict=False)
    return sorted(group for group in groups if group[2])


def torch_sample(fit):
    batch, groups = Batch([fit], "cpu"), []
    for block in batch.blocks:
        draw = Sampler(batch).draw(block, len(fit.recipe.rates) - 1)
        columns = (tensor[0].tolist() for tensor in (block.users, *draw))
        for [user], items, [n_likes], [n_others] in zip(*columns, strict=True):
            if n_others:
                groups.append((user, items[:n_likes], items[block.slots :][:n_others]))
    return sorted(groups)


@samplers
@pytest.mark.parametrize("schedule", ["fast", "published"])
@pytest.mark.parametrize("cached_items", [0, 1000])
def test_engines_draw_the_same_sample(log, sampler, schedule, cached_items, monkeypatch):
    monkeypatch.setattr("shillscan.kernels.sampling._CACHED_ITEMS", cached_items)
    recipe = LightGCN(sampler=sampler, schedule=schedule).recipe(Schedule(5, 0.0), log)
    fit = Fit(log.likes, recipe, 3)
    sample = torch_sample(fit)
    assert len(sample) > 100
    assert sample == compiled_sample(fit)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 8), st.integers(1, 40), st.integers(1, 4), st.integers(0, 2**32))
def test_any_likes_and_quotas_give_the_same_valid_sample(log, users, items, steps, seed):
    rng = np.random.default_rng(seed)
    liked = rng.random((users, items)) < rng.choice([0, 0.1, 0.5, 0.9, 1], (users, 1))
    recipe = MatrixFactorisation().recipe(Schedule(steps, 0.0), log)
    recipe = replace(recipe, quotas=rng.lognormal(1, 1.5, users))
    fit = Fit(sparse.csr_array(liked.astype(np.float32)), recipe, seed)
    sample = torch_sample(fit)
    assert sample == compiled_sample(fit)
    for user, likes, others in sample:
        assert liked[user, np.subtract(likes, users)].all()
        assert not liked[user, np.subtract(others, users)].any()


@models
@losses
@samplers
@pytest.mark.parametrize("dimensions", [8, 50, 64])
def test_kernels_give_autograds_gradients(log, model, loss, sampler, dimensions):
    model = model(loss=loss, sampler=sampler, dimensions=dimensions)
    # Large weights reach the curved part of the loss.
    sd = (3 if model.layers else 1) / dimensions**0.25
    recipe = replace(model.recipe(Schedule(1, 0.003), log), initial_sd=sd)
    engine = Engine(log.likes, recipe, 5, 1)
    engine.run()
    # After one step, Adam's mean is a known share of the gradient.
    compiled = (engine.adam.means / (1 - recipe.betas[0]))[:, : recipe.columns]

    batch = Batch([Fit(log.likes, recipe, 5)], "cpu")
    trainer = Trainer(batch, Propagated(batch))
    trainer.differentiate(0)
    expected = trainer.table.grad.numpy() * batch.plans[0].triples
    for side, rows in enumerate((slice(log.n_users), slice(log.n_users, None))):
        assert relative_error(compiled[rows] * recipe.trainable()[side], expected[rows]) < 2**-7


@losses
@pytest.mark.parametrize(("dimensions", "tower", "layers"), [(64, 32, 2), (5, 22, 3), (8, 2, 1)])
def test_neumfs_kernels_give_autograds_gradients(log, loss, dimensions, tower, layers):
    shape = {"dimensions": dimensions, "tower": tower, "layers": layers}
    model = NeuMF(loss=loss, sampler="interactions", **shape)
    fit = Fit(log.likes, replace(model.recipe(Schedule(1, 0.0), log), initial_sd=0.4), 5)
    engine = TowerEngine(fit, model.shared_weights())
    engine.differentiate(0)
    factor_weights, first, later = engine.split(engine.shared_gradients)

    batch = Batch([fit], "cpu")
    network = Towers(batch, model.shared_weights())
    trainer = Trainer(batch, network)
    trainer.differentiate(0)
    by_unit = [
        np.vstack([weights.grad[0], biases.grad[0]]).T
        for weights, biases in zip(network.weights, network.biases, strict=True)
    ]
    table, embedding = trainer.table.grad.numpy(), slice(dimensions, fit.recipe.columns)
    for compiled, expected in (
        (engine.gradients[:, :dimensions], table[:, :dimensions]),
        (engine.gradients[:, embedding], table[:, embedding]),
        (factor_weights[:dimensions], network.factor_weights.grad.numpy().ravel()),
        (first, by_unit[0]),
        (later, np.concatenate([layer.ravel() for layer in by_unit[1:]])),
    ):
        assert relative_error(compiled, expected * batch.plans[0].triples) < 2**-7


def test_neumf_ranks_by_its_formula(log):
    model = NeuMF(rate=0.3)
    engine = TowerEngine(
        Fit(log.likes, model.recipe(Schedule(9, 0.0), log), 1), model.shared_weights()
    )
    scorer = engine.run()
    factor_weights, first, later = engine.split(engine.shared.weights)
    users, items = np.split(engine.adam.weights, [log.n_users])
    hidden = np.hstack([np.tile(users[3, 64:], (log.n_items, 1)), items[:, 64:]])
    for layer in (first, later[:-9].reshape(8, 17)):
        hidden = np.maximum(hidden @ layer[:, :-1].T + layer[:, -1], 0)
    tower = hidden @ later[-9:-1] + later[-1]
    assert tower.std() > 0.05
    expected = items[:, :64] @ (users[3] * factor_weights)[:64] + tower
    np.testing.assert_allclose(scorer.score(np.array([3]))[0], expected, atol=1e-4)


@pytest.mark.parametrize("model", [MatrixFactorisation, LightGCN, NeuMF])
@losses
@pytest.mark.parametrize("schedule", ["fast", "published"])
def test_short_fits_agree(log, model, loss, schedule):
    rate = 0.05 if schedule == "fast" else 0.005
    shared = {"loss": loss, "schedule": schedule, "steps": 20, "decay": 0.01, "rate": rate}
    users = np.arange(log.n_users)
    expected = model(**shared, engine="torch").fit(log, 2).score(users)
    assert relative_error(model(**shared).fit(log, 2).score(users), expected) < 0.03
    assert relative_error(model(**shared).fit(log, 3).score(users), expected) > 0.06


def test_propagation_and_its_derivative_are_the_dense_formula(log):
    batch = Batch([Fit(log.likes, LightGCN().recipe(Schedule(1, 0.0), log), 0)], "cpu")
    adjacency = sparse.block_array([[None, log.likes], [log.likes.T, None]]).toarray()
    scale = np.maximum(adjacency.sum(1), 1) ** -0.5
    layer = scale[:, None] * adjacency * scale
    mean = np.mean([np.linalg.matrix_power(layer, power) for power in range(4)], 0)
    values, slopes = np.random.default_rng(0).normal(size=(2, len(mean), 5))
    table = batch.tensor(values).requires_grad_()
    [vectors] = Propagated(batch).vectors(table)
    vectors.backward(batch.tensor(slopes))
    np.testing.assert_allclose(vectors.detach(), mean @ values, atol=1e-5)
    np.testing.assert_allclose(table.grad, mean.T @ slopes, atol=1e-5)
