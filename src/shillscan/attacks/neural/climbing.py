"""AIA and DADA: projected gradient descent on the fakes' likes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shillscan.attacks.neural.attackers import DADA, Climber
from shillscan.attacks.neural.surrogate import MAX_CELLS, Equations, Surrogate
from shillscan.attacks.neural.templates import Templates, draw_templates, in_batches
from shillscan.attacks.neural.tensors import floats
from shillscan.attacks.protocol import Brief, Profile

Loss = Callable[[Tensor, Tensor], Tensor]
"""Of the target's scores, and of a stack of iterates' scores that fixes the loss's constants."""

_CANDIDATES_PER_FILLER = 4
_MARGIN = 0.1
"""Keeps the difficulty term's logarithm finite."""


class _Iterate(NamedTuple):
    fakes: Templates
    equations: Equations
    scores: Tensor


class AiaSearch:
    """All fakes move together, or as many as fit in one dense block."""

    def __init__(
        self, settings: Climber, brief: Brief, rng: np.random.Generator, k: int = 10
    ) -> None:
        self.settings = settings
        self.surrogate = Surrogate(settings, brief, rng, k)
        width = max(settings.dimensions, _CANDIDATES_PER_FILLER * brief.fillers)
        catalogue = brief.view.n_items if settings.candidates == "catalogue" else 0
        self.group = MAX_CELLS // max(settings.dimensions * width, catalogue)

    def loss(self, anchors: np.ndarray, equations: Equations) -> Loss:
        """What the next group of fakes minimises, given those so far."""
        return lambda scores, _: self.surrogate.attack_loss(scores)

    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        equations = self.surrogate.clean
        length = _CANDIDATES_PER_FILLER * brief.fillers
        profiles: dict[int, Profile] = {}
        for group in in_batches(rng.permutation(len(anchors)), self.group):
            pool = draw_templates(brief, anchors[group], rng, self.settings.device, likes=length)
            loss = self.loss(anchors, equations)
            fakes, equations, _ = self._climb(pool, brief.fillers, equations, loss)
            ratings = torch.full(fakes.items.shape, brief.scale.high, dtype=torch.float64)
            profiles.update(zip(group, fakes.profiles(ratings), strict=True))
        return [profiles[fake] for fake in range(len(anchors))]

    def _climb(self, pool: Templates, fillers: int, before: Equations, loss: Loss) -> _Iterate:
        """The best iterate on the way from each fake's first `fillers` items in the pool."""
        surrogate, settings = self.surrogate, self.settings
        candidates, allowed, entries = pool.items, pool.used, pool.used.float()
        entries[:, fillers:] = 0
        if settings.candidates == "catalogue":
            candidates = torch.arange(len(surrogate.items), device=settings.device)
            allowed = candidates != surrogate.target
            rows = entries.new_zeros(len(entries), len(candidates))
            entries = rows.scatter_add(1, pool.items, entries)
        table = surrogate.items[candidates]
        velocity = torch.zeros_like(entries)
        best = None
        for _ in range(settings.steps + 1):
            values, places = entries.topk(min(fillers, entries.shape[1]), sorted=False)
            items, used = (
                candidates.expand_as(entries).gather(1, places),
                values > settings.threshold,
            )
            factors, roots = surrogate.fold_in(items, used.float())
            lengths = used.sum(1).float().requires_grad_()
            scores = surrogate.scores(surrogate.poison(before, factors.requires_grad_(), lengths))
            pull, cost = torch.autograd.grad(
                loss(scores, scores.detach()[None]), (factors, lengths)
            )
            with torch.no_grad():
                pair = torch.stack([scores, best.scores if best else scores])
                if best is None or loss(pair[0], pair) < loss(pair[1], pair):
                    after = surrogate.poison(before, factors, lengths)
                    best = _Iterate(Templates(items, values, used), after, pair[0])
                gradient = surrogate.like_gradient(table, factors, roots, pull) + cost[:, None]
                gradient = torch.nn.functional.normalize(gradient * allowed, eps=1e-20)
                velocity = settings.momentum * velocity + gradient
                entries = entries.clamp(0, 1) - settings.rate * velocity
        assert best is not None
        return best


class DadaSearch(AiaSearch):
    """Fakes are added in small groups, each aimed at the users that the earlier ones left."""

    settings: DADA

    def __init__(self, settings: DADA, brief: Brief, rng: np.random.Generator) -> None:
        super().__init__(settings, brief, rng, settings.k)
        self.group = min(self.group, settings.group)
        self._clean_scores = self.surrogate.scores(self.surrogate.clean)

    def loss(self, anchors: np.ndarray, equations: Equations) -> Loss:
        weights = self.weights(anchors, equations)

        def total(scores: Tensor, iterates: Tensor) -> Tensor:
            terms = self.terms(scores, iterates, weights)
            return torch.stack([terms[name] for name in self.settings.terms]).sum()

        return total

    def weights(self, anchors: np.ndarray, equations: Equations) -> Tensor:
        """Users not yet won count by their fakes. Once all are won, all count again."""
        surrogate = self.surrogate
        left = (surrogate.scores(equations) > surrogate.cutoffs) != surrogate.push
        shares = torch.ones_like(surrogate.cutoffs)
        if surrogate.anchored:
            counts = np.bincount(anchors, minlength=1 + surrogate.audience.max(initial=0))
            shares = floats(counts[surrogate.audience], self.settings.device)
        return shares * left if (shares * left).any() else shares

    def terms(self, scores: Tensor, iterates: Tensor, weights: Tensor) -> dict[str, Tensor]:
        """The negated objectives. One favours users near a hit, the other those moved least."""
        settings, counted = self.settings, weights > 0
        if not counted.any():
            return dict.fromkeys(DADA.terms, 0 * scores.sum())
        sign = 1 if self.surrogate.push else -1
        scores, iterates = sign * scores[counted], sign * iterates[:, counted]
        clean, weights = sign * self._clean_scores[counted], weights[counted]
        nearness = scores / (iterates.max().clamp(min=0) + _MARGIN)
        moved = scores - clean - (iterates - clean).min()
        return {
            "difficulty": weights @ torch.log1p(-nearness),
            "diversity": -settings.diversity * weights @ torch.sigmoid(settings.sharpness * moved),
        }
