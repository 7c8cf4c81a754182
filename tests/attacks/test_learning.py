"""Every loss term reaches the parameters, and training improves each attacker's own objective."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from shillscan.attacks import ATTACKS, make_fakes
from shillscan.attacks.neural.aush import AushNetworks
from shillscan.attacks.neural.climbing import AiaSearch, DadaSearch
from shillscan.attacks.neural.legup import LegupNetworks
from shillscan.attacks.neural.templates import Templates, draw_templates
from shillscan.attacks.neural.wgan import WganNetworks
from shillscan.seeds import generator

CLIMBERS = {"aia": AiaSearch, "dada": DadaSearch, "dada-dict": DadaSearch, "dada-div": DadaSearch}


def unreached(loss, network):
    """The names of the parameters in which the loss has no finite slope."""
    named = dict(network.named_parameters())
    slopes = torch.autograd.grad(loss, list(named.values()), retain_graph=True, allow_unused=True)
    return {
        name
        for name, slope in zip(named, slopes, strict=True)
        if slope is None or not 0 < slope.abs().sum() < torch.inf
    }


def audience_templates(brief, **options):
    return draw_templates(brief, brief.audience.repeat(8), generator("held"), "cpu", **options)


def climb_from(name, brief, fakes, **settings):
    """A search, its loss for the first fakes, and what `fakes` do and which way they would move."""
    search = CLIMBERS[name](ATTACKS[name](dimensions=8, **settings), brief, generator(0))
    surrogate = search.surrogate
    loss = search.loss(brief.audience, surrogate.clean)
    table = surrogate.items[fakes.items]
    return search, loss, *search.differentiate(fakes, surrogate.clean, loss, fakes.items, table)


def as_templates(profiles):
    items, used = (
        torch.nn.utils.rnn.pad_sequence(list(map(column, profiles)), batch_first=True)
        for column in (lambda p: torch.tensor(p.fillers), lambda p: torch.ones(len(p.fillers)))
    )
    return Templates(items, used, used > 0)


@pytest.mark.parametrize("name", CLIMBERS)
def test_a_climbers_loss_reaches_every_like(name, brief):
    fakes = audience_templates(brief, likes=10)
    *_, slope = climb_from(name, brief, fakes)
    assert slope.isfinite().all() and slope[fakes.used].all()


def test_dada_moves_by_both_of_its_terms(brief):
    fakes = audience_templates(brief, likes=10)
    both, difficulty, diversity = (
        climb_from(name, brief, fakes)[-1] for name in ("dada", "dada-dict", "dada-div")
    )
    torch.testing.assert_close(both, difficulty + diversity)
    assert min(difficulty.norm(), diversity.norm()) > 0.02 * both.norm()


def test_dada_favours_near_users_by_one_term_and_unmoved_users_by_the_other(brief):
    search = DadaSearch(ATTACKS["dada"](dimensions=4), brief, generator(0))
    clean = search.surrogate.scores(search.surrogate.clean)
    moved = torch.linspace(0, 0.3, len(clean))
    scores = (clean + moved).requires_grad_()
    terms = search.terms(scores, scores.detach()[None], torch.ones(len(clean)))
    difficulty, diversity = (
        torch.autograd.grad(term, scores, retain_graph=True)[0] for term in terms.values()
    )
    assert (difficulty < 0).all() and torch.equal(difficulty.argsort(), (-scores).argsort())
    assert (diversity < 0).all() and torch.equal(diversity.argsort(), moved.argsort())


def test_dada_turns_to_the_users_not_yet_won(brief):
    search = DadaSearch(ATTACKS["dada"](dimensions=8, k=60), brief, generator(0))
    clean, anchors = search.surrogate.clean, np.r_[brief.audience, brief.audience[:6]]
    left = ~search.surrogate.won(clean)
    assert left.any() and not left.all()
    assert torch.equal(search.weights(anchors, clean), torch.tensor([2.0] * 6 + [1.0] * 6) * left)


@pytest.mark.parametrize("name", CLIMBERS)
@pytest.mark.parametrize(
    ("goal", "candidates"), [("push", "anchor"), ("push", "catalogue"), ("nuke", "anchor")]
)
def test_climbing_improves_on_its_start(name, brief, goal, candidates):
    brief = replace(brief, goal=goal)
    search, loss, *_ = climb_from(
        name, brief, audience_templates(brief), candidates=candidates, steps=15
    )
    trained = search.propose(brief, brief.audience, generator(1))
    search.settings = search.settings.model_copy(update={"steps": 0})
    start = search.propose(brief, brief.audience, generator(1))

    def scores(profiles):
        fakes, surrogate = as_templates(profiles), search.surrogate
        table = surrogate.items[fakes.items]
        return search.differentiate(fakes, surrogate.clean, loss, fakes.items, table)[0].scores

    pair = torch.stack([scores(trained), scores(start)])
    assert loss(pair[0], pair) < loss(pair[1], pair)
    assert (pair[0].mean() > pair[1].mean()) == (goal == "push")


def test_only_catalogue_candidates_leave_the_anchors_likes(brief):
    def strays(candidates):
        attack = ATTACKS["aia"](dimensions=8, steps=10, candidates=candidates)
        fakes = make_fakes(attack, brief, brief.audience, generator(0))
        own = brief.view.likes.toarray()[brief.audience[fakes.accounts], fakes.items]
        return np.count_nonzero((own == 0) & (fakes.items != brief.target))

    assert strays("anchor") == 0 < strays("catalogue")


def test_wgans_gap_reaches_generator_and_critic(brief):
    networks, real = WganNetworks(ATTACKS["wgan"](), brief, generator(0)), audience_templates(brief)
    gap = networks.gap(real, networks.generate(real.items, generator(1)))
    assert not unreached(gap, networks.generator)
    # A constant added to every verdict cancels.
    assert unreached(gap, networks.critic) <= {"biases.2"}


def test_wgan_nears_the_real_ratings_under_a_clipped_critic(brief):
    settings = ATTACKS["wgan"](steps=60, batch=32, critic_steps=2)
    networks, real = WganNetworks(settings, brief, generator(0)), audience_templates(brief)

    def distance():
        """Wasserstein's, between the two sets of single ratings."""
        fake = networks.generate(real.items, generator(1))[real.used]
        return (fake.sort().values - real.strengths[real.used].sort().values).abs().mean()

    before = distance()
    networks.train(generator(2))
    assert distance() < before / 2
    assert max(weights.abs().max() for weights in networks.critic.parameters()) <= settings.clip


def test_each_of_aushs_terms_reaches_its_network(brief):
    networks = AushNetworks(ATTACKS["aush"](batch=32), brief, generator(0))
    batch = networks.draw(generator(1))
    losses = networks.generator_losses(*batch, generator(2))
    assert set(losses) == {"adversarial", "shilling", "reconstruction"}
    assert not any(unreached(loss, networks.generator) for loss in losses.values())
    assert not unreached(networks.discriminator_loss(*batch), networks.discriminator)


def test_aush_learns_to_like_the_selected_items(brief):
    networks = AushNetworks(ATTACKS["aush"](batch=32, steps=40), brief, generator(0))
    batch = networks.draw(generator(1))

    def measure():
        profiles = networks.propose(brief, brief.audience, generator(2))
        liked = brief.scale.likes(
            brief.scale.snap(np.array([p.selected_ratings for p in profiles]))
        )
        loss = sum(networks.generator_losses(*batch, generator(2)).values())
        return loss, networks.discriminator_loss(*batch), liked.mean()

    before = measure()
    networks.train(generator(3))
    after = measure()
    assert after[0] < 0.8 * before[0] and after[1] < before[1]
    assert before[2] < 0.2 and after[2] > 0.8


def legup(brief, **settings):
    short = {"dimensions": 8, "batch": 32, "rounds": 1, "discriminator_steps": 1, "steps": 1}
    return LegupNetworks(ATTACKS["legup"](**short | settings), brief, generator(0))


def test_each_of_legups_terms_reaches_its_network(brief):
    networks, batch = legup(brief), audience_templates(brief)
    assert not unreached(networks.attack_loss(batch), networks.generator)
    assert not unreached(networks.adversarial_loss(batch), networks.generator)
    # Pretraining comes before the thresholds.
    assert unreached(networks.reconstruction_loss(batch), networks.generator) == {"gaps"}
    assert not unreached(networks.discriminator_loss(batch), networks.discriminator)


@pytest.mark.parametrize(
    ("term", "settings"),
    [
        ("reconstruction_loss", {"pretraining": 20}),
        ("discriminator_loss", {"pretraining": 0, "discriminator_steps": 15}),
    ],
)
def test_legups_early_stages_lower_their_losses(brief, term, settings):
    networks, batch = legup(brief, **settings), audience_templates(brief)
    before = getattr(networks, term)(batch)
    assert getattr(networks.train(generator(1)), term)(batch) < 0.9 * before


@pytest.mark.parametrize("goal", ["push", "nuke"])
def test_legups_attack_steps_lower_the_attack_loss(brief, goal):
    brief = replace(brief, goal=goal)
    few, many = (legup(brief, pretraining=15, steps=steps).train(generator(1)) for steps in (1, 30))
    batch = audience_templates(brief)
    assert many.attack_loss(batch) < few.attack_loss(batch)
