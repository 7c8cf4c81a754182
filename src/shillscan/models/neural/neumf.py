"""NeuMF's network, with one set of weights for each trial of a batch.

The tower's first layer is linear in the user and the item, so each one's part is computed once,
not once a pair.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from shillscan.models.neural.batch import Batch, one_thread
from shillscan.models.neural.training import Trainer, dot
from shillscan.models.recipe import Fit
from shillscan.seeds import generator

_CPU_TILE, _GPU_TILE = 2**17, 2**26
"""Activations that are held at once while ranking."""


class Towers:
    dense_decay = 1e-4

    def __init__(self, batch: Batch, tower: int, layers: int, dense_rate: float) -> None:
        self._batch, self.dense_rate = batch, dense_rate
        self._columns = [batch.recipe.columns - tower // 2, tower // 2]
        widths = [tower >> layer for layer in range(layers + 1)] + [1]
        self.weights = [self._xavier(*enumerated) for enumerated in enumerate(pairwise(widths))]
        self.biases = [torch.zeros(len(batch), 1, w, device=batch.device) for w in widths[1:]]
        # The output layer starts from a plain dot product, which learns from the first step.
        self.factor_weights = torch.ones(len(batch), 1, self._columns[0], device=batch.device)
        self.dense: Sequence[Tensor] = [
            tensor.requires_grad_() for tensor in (*self.weights, *self.biases, self.factor_weights)
        ]

    def _xavier(self, layer: int, shape: tuple[int, int]) -> Tensor:
        streams = (generator(plan.seed, "tower", layer) for plan in self._batch.plans)
        uniform = np.stack([stream.uniform(-1, 1, shape) for stream in streams])
        return self._batch.tensor(uniform * np.sqrt(6 / sum(shape)))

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
    """Ranks on the device that trained. Items lie along the last axis, so narrow layers are quick."""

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
def fit_neumf(
    fits: Sequence[Fit], device: str, tower: int, layers: int, dense_rate: float
) -> list[TowerScorer]:
    batch = Batch(fits, device)
    network = Towers(batch, tower, layers, dense_rate)
    return list(network.scorers(*Trainer(batch, network).run()))
