"""The loss and the Adam steps that every PyTorch model shares.

No step reads a value back from the device, so a GPU never waits for Python.
"""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import embedding, softplus

from shillscan.models.neural.batch import Batch
from shillscan.models.neural.sampling import Draw, Sampler
from shillscan.models.recipe import EPSILON


class Network(Protocol):
    """The differentiable part of a model, for all trials of a batch."""

    dense: Sequence[Tensor]
    """Its parameters other than the table."""
    dense_rate: float
    """Their rate, as a share of the table's."""
    dense_decay: float

    def vectors(self, table: Tensor) -> Sequence[Tensor]:
        """One or more vectors for each row of the table: all work that is done once a row."""

    def scores(self, users: Sequence[Tensor], items: Sequence[Tensor]) -> Tensor:
        """Trials x groups x slots, from the vectors of each group's user and of its items."""


def dot(users: Tensor, items: Tensor) -> Tensor:
    return (users * items).sum(-1)


def losses(scores: Tensor, draw: Draw, bce_negatives: float) -> Tensor:
    """Each trial's loss, summed over the triples that its groups stand for."""
    likes, others = scores.chunk(2, -1)
    slots = torch.arange(likes.shape[-1], device=scores.device)
    like_shares = (slots < draw.n_likes) / draw.n_likes.clamp(min=1)
    is_other = slots < draw.n_others
    if bce_negatives:
        on_likes = softplus(-likes) * (like_shares * draw.n_others)
        return (on_likes + softplus(others) * (is_other * bce_negatives)).sum((1, 2))
    # Every like meets every other item.
    misranked = softplus(others.unsqueeze(-2) - likes.unsqueeze(-1))
    return (misranked * (like_shares.unsqueeze(-1) * is_other.unsqueeze(-2))).sum((1, 2, 3))


def _gather(tables: Sequence[Tensor], rows: Tensor) -> list[Tensor]:
    """Copies at which autograd stops, or it would make a whole table of zeros for every block."""
    return [embedding(rows, table.detach()).requires_grad_() for table in tables]


def _scatter(tables: Sequence[Tensor], rows: Tensor, gathered: Sequence[Tensor]) -> None:
    for table, copies in zip(tables, gathered, strict=True):
        assert copies.grad is not None
        table.index_add_(0, rows.flatten(), copies.grad.flatten(0, 2))


class Trainer:
    """The state of a batch of fits. Trials share no parameter, so none affects another."""

    def __init__(self, batch: Batch, network: Network) -> None:
        plans = batch.plans
        self._batch, self._network, self._sampler = batch, network, Sampler(batch)
        self.table = batch.tensor(batch.stack([plan.initial_weights() for plan in plans]))
        self.table.requires_grad_()
        self._decays = batch.tensor(batch.stack([p.decays() / p.triples for p in plans]))[:, None]
        self._triples = torch.tensor([plan.triples for plan in plans], device=batch.device)
        is_item = (torch.arange(batch.n_rows, device=batch.device) >= batch.n_users).long()
        self._trainable = batch.tensor(batch.recipe.trainable())[is_item]

    def differentiate(self, step: int) -> None:
        """Give every parameter the gradient of its trial's mean loss in this step."""
        vectors = self._network.vectors(self.table)
        slopes = [torch.zeros_like(rows) for rows in vectors]
        # Block by block, so that memory doesn't grow with the sample.
        for block in self._batch.blocks:
            draw = self._sampler.draw(block, step)
            users, items = _gather(vectors, block.users), _gather(vectors, draw.items)
            scores = self._network.scores(users, items)
            (
                losses(scores, draw, self._batch.recipe.bce_negatives) / self._triples
            ).sum().backward()
            _scatter(slopes, block.users, users)
            _scatter(slopes, draw.items, items)
        torch.autograd.backward(vectors, slopes)
        assert self.table.grad is not None
        self.table.grad.addcmul_(self._decays, self.table.detach())
        if self._batch.recipe.biases:
            self.table.grad.view(-1, *self._trainable.shape).mul_(self._trainable)

    def run(self) -> list[Tensor]:
        """Train, and return the final vectors."""
        recipe, network = self._batch.recipe, self._network
        optimiser = torch.optim.Adam(
            [
                {"params": [self.table], "share": 1.0},
                {
                    "params": network.dense,
                    "share": network.dense_rate,
                    "weight_decay": network.dense_decay,
                },
            ],
            betas=recipe.betas,
            eps=EPSILON,
            fused=True,
        )
        with torch.enable_grad():
            for step, rate in enumerate(recipe.rates):
                for group in optimiser.param_groups:
                    group["lr"] = float(rate) * group["share"]
                self.differentiate(step)
                optimiser.step()
                optimiser.zero_grad()
        with torch.no_grad():
            return [rows.detach() for rows in network.vectors(self.table)]
