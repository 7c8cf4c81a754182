"""NeuMF by autograd, with one set of weights for each trial of a batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shillscan.models.neural.batch import Batch, one_thread
from shillscan.models.neural.training import Trainer, dot
from shillscan.models.recipe import Fit
from shillscan.models.tower import Tower

_CPU_TILE, _GPU_TILE = 2**17, 2**26
"""Activations that are held at once while ranking."""


class Towers:
    def __init__(self, batch: Batch, tower: Tower) -> None:
        self._batch, self.dense_rate, self.dense_decay = batch, tower.rate, tower.decay
        self._columns = [batch.recipe.columns - tower.embedding, tower.embedding]
        starts = [tower.initial_weights(plan.seed) for plan in batch.plans]
        self.weights = [batch.tensor(np.stack(layer)) for layer in zip(*starts, strict=True)]
        self.biases = [torch.zeros_like(weights[:, :1]) for weights in self.weights]
        self.factor_weights = torch.ones(len(batch), 1, self._columns[0], device=batch.device)
        self.dense: Sequence[Tensor] = [
            tensor.requires_grad_() for tensor in (*self.weights, *self.biases, self.factor_weights)
        ]

    def vectors(self, table: Tensor) -> list[Tensor]:
        """Each row's factors, and its part of the first layer's sum."""
        batch = self._batch
        factors, embeddings = table.view(len(batch), batch.n_rows, -1).split(self._columns, -1)
        users, items = embeddings.split([batch.n_users, batch.n_items], 1)
        from_user, from_item = self.weights[0].chunk(2, 1)
        parts = torch.cat([users @ from_user, torch.baddbmm(self.biases[0], items, from_item)], 1)
        return [factors.flatten(0, 1).contiguous(), parts.flatten(0, 1)]

    def scores(self, users: Sequence[Tensor], items: Sequence[Tensor]) -> Tensor:
        (user_factors, user_parts), (item_factors, item_parts) = users, items
        hidden = (user_parts + item_parts).flatten(1, 2)
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            hidden = torch.baddbmm(biases, hidden.relu(), weights)
        products = dot(user_factors * self.factor_weights.unsqueeze(1), item_factors)
        return products + hidden.view_as(products)

    def scorers(self, factors: Tensor, parts: Tensor) -> Iterator["TowerScorer"]:
        """One for each trial, from the final vectors."""
        batch = self._batch
        layers = list(zip(self.weights[1:], self.biases[1:], strict=True))
        trials = zip(batch.unstack(factors), batch.unstack(parts), strict=True)
        for trial, ((user_factors, item_factors), (user_parts, item_parts)) in enumerate(trials):
            yield TowerScorer(
                user_factors * self.factor_weights[trial].detach(),
                user_parts.clone(),
                item_factors.T.contiguous(),
                item_parts.T.contiguous(),
                [(w[trial].detach().T, b[trial].detach().T) for w, b in layers],
                batch.plans[trial].degrees > 0,
            )


@dataclass(frozen=True, eq=False)
class TowerScorer:
    """Ranks on the device that trained. Items lie along the last axis, as layers are narrow."""

    user_factors: Tensor
    user_parts: Tensor
    item_factors: Tensor
    item_parts: Tensor
    layers: list[tuple[Tensor, Tensor]]
    known: np.ndarray
    """Which users have likes. The others get no ranking: all their scores are 0."""

    @one_thread()
    def score(self, users: np.ndarray) -> np.ndarray:
        device = self.item_parts.device
        rows = torch.tensor(users, dtype=torch.long, device=device)
        scores, user_parts = self.user_factors[rows] @ self.item_factors, self.user_parts[rows]
        pairs = (_CPU_TILE if device.type == "cpu" else _GPU_TILE) // len(self.item_parts)
        height = max(1, pairs // scores.shape[1])
        for strip, parts in zip(scores.split(height), user_parts.split(height), strict=True):
            tiles = zip(strip.split(pairs, 1), self.item_parts.split(pairs, 1), strict=True)
            for tile, item_parts in tiles:
                hidden = parts.unsqueeze(-1) + item_parts
                for weights, biases in self.layers:
                    hidden = torch.baddbmm(
                        biases, weights.expand(len(parts), -1, -1), hidden.relu_()
                    )
                tile += hidden.squeeze(1)
        result = scores.cpu().numpy()
        result[~self.known[users]] = 0
        return result


@one_thread()
def fit_neumf(fits: Sequence[Fit], device: str, tower: Tower) -> list[TowerScorer]:
    batch = Batch(fits, device)
    with batch.turn():
        network = Towers(batch, tower)
        return list(network.scorers(*Trainer(batch, network).run()))
