"""The compiled step against the losses as the papers write them, differentiated numerically."""

import numpy as np
import pytest
from scipy import sparse

from shillscan.kernels.adversary import Adversary
from shillscan.models.engine import Engine
from shillscan.models.recipe import Recipe

USERS, ITEMS, DECAY, NEGATIVES = 9, 24, 0.03, 4.0


def make_likes():
    likes = np.random.default_rng(0).random((USERS, ITEMS)) < 0.25
    likes[0], likes[1], likes[2, :20], likes[:, -1] = False, True, True, False
    likes[1, -1] = True
    return likes


def recipe(quotas, rates=(0.0,), **changes):
    settings = {"dimensions": 16, "layers": 0, "biases": False, "bce_negatives": 0.0} | changes
    # With no momentum, Adam's first moment is the gradient.
    return Recipe(
        **settings,
        quotas=np.asarray(quotas, float),
        rates=np.array(rates),
        decay=DECAY,
        betas=(0.0, 0.9),
        initial_sd=0.5,
    )


def groups(engine):
    sample = engine.sample
    for group, user in enumerate(sample.users):
        liked, others = (
            sample.items[side, : sample.sizes[side]] for side in 2 * group + np.r_[0, 1]
        )
        if len(others):
            yield user, liked, others


def propagation(likes, layers):
    users, items = (np.zeros((size, size)) for size in likes.shape)
    adjacency = np.block([[users, likes], [likes.T, items]])
    roots = np.sqrt(np.maximum(adjacency.sum(axis=1), 1))
    normalised = adjacency / np.outer(roots, roots)
    powers = [np.linalg.matrix_power(normalised, layer) for layer in range(layers + 1)]
    return np.mean(powers, axis=0)


def ranking_loss(vectors, bce, sample):
    def softplus(x):
        return np.log(1 + np.exp(x))

    loss = 0
    for user, liked, others in sample:
        high, low = vectors[liked] @ vectors[user], vectors[others] @ vectors[user]
        if bce:
            loss += len(others) * (softplus(-high).mean() + NEGATIVES * softplus(low).mean())
        else:
            loss += len(others) * softplus(low[None] - high[:, None]).mean()
    return loss


def decay_loss(likes, weights, quotas):
    loss, squares = 0, (weights**2).sum(axis=1)
    for user, row in enumerate(likes):
        if row.any() and not row.all():
            drawn = squares[user] + squares[USERS:][row].mean() + squares[USERS:][~row].mean()
            loss += quotas[user] * DECAY / 2 * drawn
    return loss


def derivative(loss, point):
    """By complex steps, which have no rounding error."""
    slopes = np.zeros_like(point)
    for position in np.ndindex(point.shape):
        nudged = point.astype(complex)
        nudged[position] += 1e-20j
        slopes[position] = loss(nudged).imag / 1e-20
    return slopes


def assert_close(engine, expected):
    error = engine.adam.means[:, : expected.shape[1]] - expected
    # The kernels round to 8 significant bits between passes.
    assert np.linalg.norm(error) < 0.01 * np.linalg.norm(expected)
    assert np.abs(error).max() < 0.02 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("layers", "bce", "dimensions"),
    [(0, False, 16), (0, True, 14), (3, False, 64), (3, True, 10), (2, False, 12), (1, True, 16)],
)
def test_gradient_matches_the_reference(layers, bce, dimensions):
    likes, quotas = make_likes(), [5, 5, 40, 0.9, 3, 16, 17, 1, 8]
    biases = bce and not layers
    chosen = recipe(
        quotas, dimensions=dimensions, layers=layers, biases=biases, bce_negatives=NEGATIVES * bce
    )
    engine = Engine(sparse.csr_array(likes.astype(np.float32)), chosen, seed=3, threads=1)
    columns = dimensions + 2 * biases
    start = engine.adam.weights[:, :columns].astype(float)
    users, items = engine.run()
    sample = list(groups(engine))

    spread = propagation(likes, layers)

    def loss(weights):
        return ranking_loss(spread @ weights, bce, sample) + decay_loss(likes, weights, quotas)

    assert_close(engine, derivative(loss, start))
    np.testing.assert_allclose(np.vstack([users, items]), spread @ start, atol=0.01)


@pytest.mark.parametrize("personal", [0.0, 2.0])
def test_adversarial_gradient_matches_the_reference(personal):
    likes, quotas, radius = make_likes(), [8] * USERS, 0.4
    chosen = recipe(quotas, layers=2, adversary=Adversary(0, radius, personal))
    engine = Engine(sparse.csr_array(likes.astype(np.float32)), chosen, seed=3, threads=1)
    start = engine.adam.weights[:, :16].astype(float)
    engine.run()
    sample, spread = list(groups(engine)), propagation(likes, 2)

    vectors, radii = spread @ start, np.full((USERS + ITEMS, 1), radius)
    if personal:
        squares = (vectors[:USERS] ** 2).sum(axis=1)
        relative = np.r_[squares / squares[likes.any(axis=1)].mean(), np.ones(ITEMS)]
        radii *= personal / (1 + np.exp(1 - relative[:, None]))
    uphill = derivative(lambda point: ranking_loss(point, False, sample), vectors)
    push = radii * uphill / np.maximum(np.linalg.norm(uphill, axis=1, keepdims=True), 1e-12)

    def loss(weights):
        both = (ranking_loss(spread @ weights + shift, False, sample) for shift in (0, push))
        return sum(both) + decay_loss(likes, weights, quotas)

    assert_close(engine, derivative(loss, start))


def test_an_account_that_weighs_three_spreads_as_three_copies_do():
    likes = make_likes()
    weights = np.where(np.arange(USERS) == 4, 3.0, 1.0)
    chosen = recipe([4] * USERS, layers=3, influence=weights)
    engine = Engine(sparse.csr_array(likes.astype(np.float32)), chosen, seed=3, threads=1)
    start = engine.adam.weights[:, :16].astype(float)
    rows = np.r_[4, 4, np.arange(USERS + ITEMS)]
    expected = propagation(likes[rows[: USERS + 2]], 3) @ start[rows]
    np.testing.assert_allclose(np.vstack(engine.run()), expected[2:], atol=0.01)


@pytest.mark.parametrize("cached_items", [0, 100])
def test_draws_are_uniform_over_likes_and_over_the_rest(cached_items, monkeypatch):
    monkeypatch.setattr("shillscan.kernels.sampling._CACHED_ITEMS", cached_items)
    likes, quotas, draws = make_likes(), np.full(USERS, 10.5), 300
    counts = np.zeros((2, USERS, ITEMS))
    for seed in range(draws):
        engine = Engine(sparse.csr_array(likes.astype(np.float32)), recipe(quotas), seed, 1)
        engine.run()
        for user, liked, others in groups(engine):
            np.add.at(counts[0, user], liked - USERS, len(others) / len(liked))
            np.add.at(counts[1, user], others - USERS, 1)
    assert not counts[:, :2].any(), "users with no item, or every item, have nothing to compare"
    for side, allowed in enumerate((likes[2:], ~likes[2:])):
        expected = draws * 10.5 * allowed / allowed.sum(axis=1, keepdims=True)
        assert (np.abs(counts[side, 2:] - expected) <= 4.5 * np.sqrt(expected)).all()


def test_fakes_leave_real_users_draws_and_start_unchanged():
    likes = make_likes()
    poisoned = np.vstack([likes, likes[3:6]])
    clean, attacked = (
        Engine(sparse.csr_array(rows.astype(np.float32)), recipe([20] * len(rows)), 7, 1)
        for rows in (likes, poisoned)
    )
    np.testing.assert_array_equal(clean.adam.weights[:USERS], attacked.adam.weights[:USERS])
    np.testing.assert_array_equal(clean.adam.weights[USERS:], attacked.adam.weights[-ITEMS:])
    clean.run(), attacked.run()
    for before, after in zip(groups(clean), groups(attacked), strict=False):
        assert before[0] == after[0]
        np.testing.assert_array_equal(np.r_[before[1:]] + 3, np.r_[after[1:]])


def test_tiles_change_only_the_rounding(monkeypatch):
    likes = sparse.csr_array(np.random.default_rng(0).random((90, 30)) < np.linspace(0, 0.8, 30))
    chosen = recipe([8] * 90, layers=3)
    whole = np.vstack(Engine(likes.astype(np.float32), chosen, seed=3, threads=1).run())
    monkeypatch.setattr("shillscan.models.graph.TILE_BYTES", 20 * 32)
    monkeypatch.setattr("shillscan.models.engine._WORK_PER_THREAD", 100)
    engines = [Engine(likes.astype(np.float32), chosen, seed=3, threads=n) for n in (1, 3)]
    assert 10 < np.count_nonzero(engines[0].graph.hubs) < 28
    alone, shared = (np.vstack(engine.run()) for engine in engines)
    np.testing.assert_allclose(alone, whole, atol=0.01)
    np.testing.assert_array_equal(alone, shared)
