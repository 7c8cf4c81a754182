"""WGAN: a generator of ratings that a critic can't tell from real ones. It has no attack loss."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from shillscan.attacks.neural.attackers import WGAN
from shillscan.attacks.neural.templates import (
    Templates,
    draw_templates,
    in_batches,
    random_templates,
    to_ratings,
    viewed_users,
)
from shillscan.attacks.neural.tensors import ItemOutputs, Perceptron, descend, floats
from shillscan.attacks.protocol import Brief, Profile

_NOISE, _WIDTH = 100, 64


class WganNetworks:
    def __init__(self, settings: WGAN, brief: Brief, rng: np.random.Generator) -> None:
        self.settings, self.brief = settings, brief
        n_items, device = brief.view.n_items, settings.device
        self._body = Perceptron([_NOISE, _WIDTH, _WIDTH], torch.relu, rng, device)
        self._head = ItemOutputs(_WIDTH, n_items, rng, device)
        self.generator = nn.ModuleList([self._body, self._head])
        self.critic = Perceptron(
            [n_items, _WIDTH, _WIDTH, 1], nn.functional.leaky_relu, rng, device
        )
        self._users = viewed_users(brief)

    def generate(self, items: Tensor, rng: np.random.Generator) -> Tensor:
        """A strength for each item."""
        noise = floats(rng.standard_normal((len(items), _NOISE)), items.device)
        return (1 + self._head(self._body(noise).relu(), items).tanh()) / 2

    def gap(self, real: Templates, fake: Tensor) -> Tensor:
        """The critic's estimate of the Wasserstein distance, on the items that `real` rates."""
        real_verdicts, fake_verdicts = (
            self.critic((2 * strengths - 1) * real.used, real.items)
            for strengths in (real.strengths, fake)
        )
        return (real_verdicts - fake_verdicts).mean()

    def train(self, rng: np.random.Generator) -> Self:
        settings = self.settings
        generator = torch.optim.RMSprop(self.generator.parameters(), settings.rate)
        critic = torch.optim.RMSprop(self.critic.parameters(), settings.rate)
        for _ in range(settings.steps):
            users = rng.choice(self._users, settings.batch)
            real = draw_templates(self.brief, users, rng, settings.device)
            for _ in range(settings.critic_steps):
                with torch.no_grad():
                    fake = self.generate(real.items, rng)
                descend(critic, -self.gap(real, fake))
                for weights in self.critic.parameters():
                    weights.detach().clamp_(-settings.clip, settings.clip)
            descend(generator, self.gap(real, self.generate(real.items, rng)))
        return self

    @torch.no_grad()
    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        draw = draw_templates if brief.anchored else random_templates
        profiles = []
        for users in in_batches(anchors):
            mask = draw(brief, users, rng, self.settings.device)
            profiles += mask.profiles(to_ratings(brief, self.generate(mask.items, rng)))
        return profiles
