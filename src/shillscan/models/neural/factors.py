"""MF and LightGCN by autograd: the GPU path, and the reference for the compiled kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from shillscan.models.neural.batch import Batch, one_thread
from shillscan.models.neural.training import Trainer, dot
from shillscan.models.recipe import Fit


class _Layer(torch.autograd.Function):
    """A product with the normalised adjacency, which is symmetric and so its own derivative."""

    @staticmethod
    def forward(context: Any, table: Tensor, graph: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        context.graph = starts, neighbours, weights = graph
        return embedding_bag(
            neighbours, table.detach(), starts, mode="sum", per_sample_weights=weights
        )

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None]:
        return _Layer.apply(slopes[0], context.graph), None


def _graph(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The adjacency of all trials, as the blocks of one sparse matrix."""
    neighbours, degrees = [], []
    for trial, plan in enumerate(batch.plans):
        likers, first = sparse.csc_array(plan.likes), np.int64(trial * batch.n_rows)
        neighbours += [plan.likes.indices + (first + batch.n_users), likers.indices + first]
        degrees.append(np.concatenate([plan.degrees, np.diff(likers.indptr)]))
    columns = batch.tensor(np.concatenate(neighbours), torch.long)
    counts = batch.tensor(batch.stack(degrees), torch.long)
    scale = counts.rsqrt()
    weights = scale.repeat_interleave(counts, output_size=len(columns)) * scale[columns]
    return counts.cumsum(0) - counts, columns, weights


class Propagated:
    """Scores are dot products of the mean of layers 0 to `layers`."""

    dense: Sequence[Tensor] = ()
    dense_rate = dense_decay = 0.0

    def __init__(self, batch: Batch) -> None:
        self._layers = batch.recipe.layers
        self._graph = _graph(batch) if self._layers else None

    def vectors(self, table: Tensor) -> list[Tensor]:
        total = layer = table
        for _ in range(self._layers):
            layer = _Layer.apply(layer, self._graph)
            total = total + layer
        return [total / (self._layers + 1) if self._layers else table]

    def scores(self, users: Sequence[Tensor], items: Sequence[Tensor]) -> Tensor:
        return dot(users[0], items[0])


@one_thread()
def fit_factors(fits: Sequence[Fit], device: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each fit's final user and item vectors."""
    batch = Batch(fits, device)
    with batch.turn():
        vectors = Trainer(batch, Propagated(batch)).run()[0].cpu()
    return [(users.numpy(), items.numpy()) for users, items in batch.unstack(vectors)]
