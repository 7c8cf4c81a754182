"""AIA and DADA: projected gradient descent on the fakes' likes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shillscan.attacks.neural.attackers import DADA, Climber
from shillscan.attacks.neural.surrogate import MAX_CELLS, State, Surrogate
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
    state: State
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

    def loss(self, anchors: np.ndarray, state: State) -> Loss:
        """What the next group of fakes minimises, given those so far."""
        return lambda scores, _: self.surrogate.attack_loss(scores)

    def propose(self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator) -> list[Profile]:
        state = self.surrogate.clean
        length = _CANDIDATES_PER_FILLER * brief.fillers
        profiles: dict[int, Profile] = {}
        for group in in_batches(rng.permutation(len(anchors)), self.group):
            pool = draw_templates(brief, anchors[group], rng, self.settings.device, likes=length)
            loss = self.loss(anchors, state)
            fakes, state, _ = self._climb(pool, brief.fillers, state, loss)
            ratings = torch.full_like(fakes.items, brief.scale.high, dtype=torch.float64)
            profiles.update(zip(group, fakes.profiles(ratings), strict=True))
        return [profiles[fake] for fake in range(len(anchors))]

    def _climb(self, pool: Templates, fillers: int, before: State, loss: Loss) -> _Iterate:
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
            items = candidates.expand_as(entries).gather(1, places)
            fakes = Templates(items, values, values > settings.threshold)
            current, gradient = self.differentiate(fakes, before, loss, candidates, table)
            pair = torch.stack([current.scores, (best or current).scores])
            if best is None or loss(pair[0], pair) < loss(pair[1], pair):
                best = current
            gradient = torch.nn.functional.normalize(gradient * allowed, eps=1e-20)
            velocity = settings.momentum * velocity + gradient
            entries = entries.clamp(0, 1) - settings.rate * velocity
        assert best is not None
        return best

    def differentiate(
        self, fakes: Templates, before: State, loss: Loss, candidates: Tensor, table: Tensor
    ) -> tuple[_Iterate, Tensor]:
        """What these fakes do, and the loss's slope in each one's like of each candidate.

        `table` holds the candidates' factors. A like acts through the fake's factors, through its
        length, and through the paths that it opens.
        """
        surrogate, likes = self.surrogate, fakes.used.float()
        factors, roots = surrogate.fold_in(fakes.items, likes)
        lengths = likes.sum(1).requires_grad_()
        weights = surrogate.weigh(lengths)
        after = surrogate.poison(before, factors.requires_grad_(), weights, fakes.items, likes)
        scores = surrogate.scores(after)
        by_factors, by_length, by_supply = torch.autograd.grad(
            loss(scores, scores.detach()[None]), (factors, lengths, after.supply)
        )
        with torch.no_grad():
            gradient = surrogate.like_gradient(table, factors, roots, by_factors)
            gradient += by_length[:, None] + weights * by_supply[candidates]
        return _Iterate(fakes, State(*map(Tensor.detach, after)), scores.detach()), gradient


class DadaSearch(AiaSearch):
    """Fakes are added in small groups, each aimed at the users that the earlier ones left."""

    settings: DADA

    def __init__(self, settings: DADA, brief: Brief, rng: np.random.Generator) -> None:
        super().__init__(settings, brief, rng, settings.k)
        self.group = min(self.group, settings.group)
        self._clean_scores = self.surrogate.scores(self.surrogate.clean)

    def loss(self, anchors: np.ndarray, state: State) -> Loss:
        weights = self.weights(anchors, state)

        def total(scores: Tensor, iterates: Tensor) -> Tensor:
            terms = self.terms(scores, iterates, weights)
            return torch.stack([terms[name] for name in self.settings.terms]).sum()

        return total

    def weights(self, anchors: np.ndarray, state: State) -> Tensor:
        """Users not yet won count by their fakes. Once all are won, all count again."""
        surrogate = self.surrogate
        left = ~surrogate.won(state)
        shares = torch.ones_like(self._clean_scores)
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
