"""AUSH: a copied template, plus generated ratings of the audience's favourite items."""

from dataclasses import replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from shillscan.attacks.neural.attackers import AUSH
from shillscan.attacks.neural.templates import (
    Templates,
    draw_templates,
    in_batches,
    to_ratings,
    to_strengths,
    viewed_users,
)
from shillscan.attacks.neural.tensors import Perceptron, adam, descend, floats, surprise
from shillscan.attacks.protocol import Brief, Profile


class AushNetworks:
    def __init__(self, settings: AUSH, brief: Brief, rng: np.random.Generator) -> None:
        self.settings, self.brief = settings, brief
        n_items, device = brief.view.n_items, settings.device
        merit = brief.view.likes[brief.audience].sum(axis=0)
        order = np.lexsort((rng.random(n_items), -merit))
        self.selected = order[order != brief.target][: settings.selected]
        self.generator = Perceptron([n_items, 128, len(self.selected)], torch.sigmoid, rng, device)
        self.discriminator = Perceptron([n_items, 150, 150, 150, 1], torch.sigmoid, rng, device)

        self._on_selected = brief.ratings[:, self.selected]
        self._on_selected.data = to_strengths(brief, self._on_selected.data)
        viewed = viewed_users(brief)
        others = np.diff(brief.ratings.indptr) - np.diff(self._on_selected.indptr)
        long_enough = viewed[others[viewed] >= brief.fillers]
        self._users = long_enough if len(long_enough) >= settings.batch else viewed

    def draw(self, rng: np.random.Generator) -> tuple[Templates, Tensor]:
        """A batch of templates, and their users' real strengths on the selected items."""
        users, device = rng.choice(self._users, self.settings.batch), self.settings.device
        templates = draw_templates(self.brief, users, rng, device, without=self.selected)
        return templates, floats(self._on_selected[users].toarray(), device)

    def generate(self, templates: Templates) -> Tensor:
        return self.generator(templates.strengths, templates.items).sigmoid()

    def judge(self, templates: Templates, on_selected: Tensor) -> Tensor:
        selected = torch.as_tensor(self.selected, device=on_selected.device).expand_as(on_selected)
        return self.discriminator(
            torch.cat([templates.strengths, on_selected], 1),
            torch.cat([templates.items, selected], 1),
        )

    def discriminator_loss(self, templates: Templates, real: Tensor) -> Tensor:
        fake = self.judge(templates, self.generate(templates).detach())
        return surprise(self.judge(templates, real), real=True) + surprise(fake, real=False)

    def generator_losses(
        self, templates: Templates, real: Tensor, rng: np.random.Generator
    ) -> dict[str, Tensor]:
        fake = self.generate(templates)
        sampled = floats(rng.random(real.shape) < self.settings.unrated_share, real.device)
        checked = torch.where(real > 0, 1, sampled)
        # Errors are in stars of a five-star scale, where the published weights are equal.
        return {
            "adversarial": surprise(self.judge(templates, fake), real=True),
            "shilling": (5 * (fake - 1)).square().mean(),
            "reconstruction": (checked * (5 * (fake - real)).square()).sum()
            / checked.sum().clamp(min=1),
        }

    def train(self, rng: np.random.Generator) -> Self:
        generator = adam(self.generator, self.settings.rate)
        discriminator = adam(self.discriminator, self.settings.rate / 10)
        for _ in range(self.settings.steps):
            templates, real = self.draw(rng)
            descend(discriminator, self.discriminator_loss(templates, real))
            losses = self.generator_losses(templates, real, rng)
            descend(generator, torch.stack([*losses.values()]).sum())
        return self

    @torch.no_grad()
    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        profiles = []
        for users in in_batches(anchors):
            drawn = draw_templates(brief, users, rng, self.settings.device, without=self.selected)
            copies = drawn.profiles(to_ratings(brief, drawn.strengths))
            generated = to_ratings(brief, self.generate(drawn)).cpu().numpy()
            profiles += [
                replace(copy, selected=self.selected, selected_ratings=ratings)
                for copy, ratings in zip(copies, generated, strict=True)
            ]
        return profiles
