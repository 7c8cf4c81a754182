"""The surrogate's closed forms, against plain least squares and automatic differentiation."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from shillscan.attacks import ATTACKS
from shillscan.attacks.neural.climbing import AiaSearch
from shillscan.attacks.neural.surrogate import Surrogate
from shillscan.attacks.neural.templates import Templates
from shillscan.seeds import generator


def add(surrogate, items, likes):
    factors, _ = surrogate.fold_in(items, likes)
    weights = surrogate.weigh(likes.sum(1))
    return surrogate.poison(surrogate.clean, factors, weights, items, likes)


def build(brief, **settings):
    return Surrogate(ATTACKS["aia"](dimensions=6, **settings), brief, generator(0))


@pytest.mark.parametrize("goal", ["push", "nuke"])
def test_a_fakes_factors_minimise_the_weighted_error(brief, goal):
    surrogate = build(replace(brief, goal=goal), weight=5)
    [factors], _ = surrogate.fold_in(torch.tensor([[3, 7, 9]]), torch.tensor([[1.0, 0.0, 1.0]]))

    items = surrogate.items
    row, weights = torch.zeros(len(items)), torch.ones(len(items))
    row[[3, 9]], row[brief.target] = 1, goal == "push"
    weights[[3, 9, brief.target]] = 5
    # At a ridge regression's minimum, the error's slope is the penalty times the factors.
    slope = items.T @ (weights * (row - items @ factors))
    penalty = slope @ factors / (factors @ factors)
    strongest = np.linalg.norm(brief.view.likes.toarray(), 2)
    torch.testing.assert_close(slope, penalty * factors, atol=1e-4, rtol=1e-3)
    assert penalty == pytest.approx(ATTACKS["aia"]().regularisation * strongest, rel=0.05)


@pytest.mark.parametrize("goal", ["push", "nuke"])
def test_the_closed_form_gradient_is_the_true_one(brief, goal):
    settings = ATTACKS["aia"](dimensions=6, weight=3)
    search = AiaSearch(settings, replace(brief, goal=goal), generator(0))
    surrogate, rng = search.surrogate, generator("likes")
    items = torch.tensor(np.array([rng.permutation(200)[:30] for _ in range(5)]))
    likes = torch.tensor(rng.random(items.shape) < 0.3).float().requires_grad_()

    loss = surrogate.attack_loss(surrogate.scores(add(surrogate, items, likes)))
    [expected] = torch.autograd.grad(loss, likes)
    _, found = search.differentiate(
        Templates(items, likes, likes > 0),
        surrogate.clean,
        search.loss(brief.audience, surrogate.clean),
        items,
        surrogate.items[items],
    )
    assert expected.abs().min() > 0
    torch.testing.assert_close(found / expected.norm(), expected / expected.norm())


def test_paths_reach_only_the_fillers_fans_and_only_in_a_push(brief):
    fans = brief.view.likes[brief.audience].toarray() > 0
    filler = np.abs(fans.mean(axis=0) - 0.3).argmin()

    def added_by_paths(brief):
        without, counted = (
            surrogate.scores(add(surrogate, torch.tensor([[filler]]), torch.ones(1, 1)))
            for surrogate in (build(brief, paths=0), build(brief))
        )
        return (counted - without).numpy()

    assert np.array_equal(np.sign(added_by_paths(brief)), fans[:, filler])
    assert not added_by_paths(replace(brief, goal="nuke")).any()


def test_brevity_decides_whether_accounts_or_likes_weigh_alike(brief):
    lengths = torch.tensor([1.0, 19.0])
    by_account, by_like = (build(brief, brevity=value).weigh(lengths)[:, 0] for value in (1, 0))
    torch.testing.assert_close(by_account[0] * 2, by_account[1] * 20)
    torch.testing.assert_close(by_like, torch.full((2,), 0.2))
