"""Leg-UP: a generator re-rates a template's items, trained through the surrogate."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from shillscan.attacks.neural.attackers import LegUP
from shillscan.attacks.neural.surrogate import Surrogate
from shillscan.attacks.neural.templates import (
    Templates,
    draw_templates,
    in_batches,
    to_strengths,
    viewed_users,
)
from shillscan.attacks.neural.tensors import (
    ItemOutputs,
    Perceptron,
    adam,
    descend,
    floats,
    surprise,
)
from shillscan.attacks.protocol import Brief, Profile

_WIDTH = 125
_MAX_LEVELS = 10
_LEAST_GAP = 1e-4


class _Generator(nn.Module):
    """An autoencoder, then each item's learned thresholds between the rating levels."""

    def __init__(self, n_items: int, levels: int, rng: np.random.Generator, device: str) -> None:
        super().__init__()
        self.encoder = Perceptron([n_items, _WIDTH], torch.relu, rng, device)
        self.decoder = ItemOutputs(_WIDTH, n_items, rng, device)
        self.gaps = nn.Parameter(torch.ones(n_items, levels - 1, device=device))
        self.levels = levels

    def preferences(self, templates: Templates) -> Tensor:
        """From 0 to the number of levels."""
        hidden = self.encoder(nn.functional.normalize(templates.strengths), templates.items)
        return self.levels / 2 * (1 + self.decoder(hidden.relu(), templates.items).tanh())

    def forward(self, templates: Templates) -> Tensor:
        """Profiles x slots x thresholds: 1 where one is passed, with the slope of tanh."""
        thresholds = (self.gaps[templates.items].relu() + _LEAST_GAP).cumsum(2)
        margins = self.preferences(templates)[:, :, None] - thresholds
        smooth = margins.tanh()
        return (margins > 0) + (smooth - smooth.detach())


class LegupNetworks:
    def __init__(self, settings: LegUP, brief: Brief, rng: np.random.Generator) -> None:
        self.settings, self.brief = settings, brief
        scale, n_items, device = brief.scale, brief.view.n_items, settings.device
        levels = np.unique(scale.snap(np.linspace(scale.low, scale.high, _MAX_LEVELS)))
        self._ratings = torch.tensor(levels, device=device)
        self._strengths = floats(to_strengths(brief, levels), device)
        self._likes = floats(scale.likes(levels), device)
        self.surrogate = Surrogate(settings, brief, rng)
        self.generator = _Generator(n_items, len(levels), rng, device)
        self.discriminator = Perceptron([n_items, 512, 128, 1], torch.relu, rng, device)
        self._viewed = viewed_users(brief)

    def draw(self, rng: np.random.Generator, anchors: bool = False) -> Templates:
        """A batch from the view, or from the users that the campaign's anchors will be."""
        users = self.brief.audience if anchors and self.brief.anchored else self._viewed
        settings = self.settings
        return draw_templates(self.brief, rng.choice(users, settings.batch), rng, settings.device)

    def _generate(self, templates: Templates, by_level: Tensor) -> Tensor:
        """Each slot's value of `by_level` at its generated rating, and 0 in the padding."""
        return (by_level[0] + self.generator(templates) @ by_level.diff()) * templates.used

    def reconstruction_loss(self, real: Templates) -> Tensor:
        levels = (real.strengths[:, :, None] - self._strengths).abs().argmin(2)
        errors = (self.generator.preferences(real) - (levels + 0.5)).square()
        return (errors * real.used).sum() / real.used.sum().clamp(min=1)

    def discriminator_loss(self, real: Templates) -> Tensor:
        with torch.no_grad():
            fake = self._generate(real, self._strengths)
        on_real, on_fake = (self.discriminator(s, real.items) for s in (real.strengths, fake))
        return surprise(on_real, real=True) + surprise(on_fake, real=False)

    def adversarial_loss(self, templates: Templates) -> Tensor:
        fake = self._generate(templates, self._strengths)
        return surprise(self.discriminator(fake, templates.items), real=True)

    def attack_loss(self, templates: Templates) -> Tensor:
        surrogate, likes = self.surrogate, self._generate(templates, self._likes)
        fakes, _ = surrogate.fold_in(templates.items, likes)
        weights = surrogate.weigh(likes.sum(1))
        poisoned = surrogate.poison(surrogate.clean, fakes, weights, templates.items, likes)
        return surrogate.attack_loss(surrogate.scores(poisoned))

    def train(self, rng: np.random.Generator) -> Self:
        settings = self.settings
        pretraining = adam(self.generator, settings.rate)
        for _ in range(settings.pretraining):
            descend(pretraining, self.reconstruction_loss(self.draw(rng)))
        # The losses differ in scale, so the moments of pretraining are left behind.
        generator = adam(self.generator, settings.rate)
        discriminator = adam(self.discriminator, settings.rate)
        for _ in range(settings.rounds):
            for _ in range(settings.discriminator_steps):
                descend(discriminator, self.discriminator_loss(self.draw(rng)))
            descend(generator, self.adversarial_loss(self.draw(rng, anchors=True)))
            for _ in range(settings.steps):
                descend(generator, self.attack_loss(self.draw(rng, anchors=True)))
        return self

    @torch.no_grad()
    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        profiles = []
        for users in in_batches(anchors):
            templates = draw_templates(brief, users, rng, self.settings.device)
            profiles += templates.profiles(self._ratings[self.generator(templates).sum(2).long()])
        return profiles
