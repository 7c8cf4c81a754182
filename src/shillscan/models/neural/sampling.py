"""The draws of `shillscan.kernels.sampling`, bit for bit, as tensor arithmetic on the device.

PyTorch has no arithmetic on uint64. int64 wraps to the same bits, if right shifts are masked.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shillscan.kernels.sampling import GOLDEN, sweep_for
from shillscan.models.neural.batch import Batch, Block


class Draw(NamedTuple):
    """A block's sample in one step. Slots past a group's count hold rows that don't count."""

    items: Tensor
    """Rows of the batch's table, trials x groups x (slots of likes, then slots of others)."""
    n_likes: Tensor
    n_others: Tensor


def _signed(word: int) -> int:
    return (word + 2**63) % 2**64 - 2**63


def _shift(bits: Tensor, places: int) -> Tensor:
    return (bits >> places) & (2 ** (64 - places) - 1)


def _scramble(counter: Tensor) -> Tensor:
    """SplitMix64's output function."""
    bits = (counter ^ _shift(counter, 30)) * _signed(0xBF58476D1CE4E5B9)
    bits = (bits ^ _shift(bits, 27)) * _signed(0x94D049BB133111EB)
    return bits ^ _shift(bits, 31)


def _evenly_spaced(start: Tensor, population: Tensor, count: Tensor, slots: Tensor) -> Tensor:
    """`count` positions below `population`, from a `start` of 32 random bits."""
    stride = (population << 32) // count.clamp(min=1)
    first = (start.double() / 2**32 * stride).long()
    return (first + torch.where(slots < count, slots, 0) * stride) >> 32


class Sampler:
    def __init__(self, batch: Batch) -> None:
        plans, n_items = batch.plans, batch.n_items
        degrees = batch.stack([np.pad(plan.degrees, (0, n_items)) for plan in plans])
        starts = np.cumsum(degrees) - degrees
        self._n_items = n_items
        self._degrees, self._starts = (batch.tensor(v, torch.long) for v in (degrees, starts))
        # A spare like at the end is there for padding to point at.
        likes = np.concatenate([*(plan.likes.indices for plan in plans), [0]], dtype=np.int64)
        self._likes = batch.tensor(likes, torch.long)
        rows = torch.repeat_interleave(self._degrees, output_size=len(likes) - 1)
        place = torch.arange(len(rows), device=batch.device) - self._starts[rows]
        self._unliked_below = rows * n_items + self._likes[:-1] - place
        """For each like, the unliked items below it, offset by its row so that all ascend."""
        seeds = np.array([plan.draw_seed for plan in plans])
        first_items = np.arange(len(plans)) * batch.n_rows + batch.n_users
        self._seeds = batch.tensor(seeds, torch.long).view(-1, 1, 1)
        self._first_items = batch.tensor(first_items, torch.long).view(-1, 1, 1)

    def draw(self, block: Block, step: int) -> Draw:
        stream = _scramble(self._seeds + _signed(GOLDEN * (step + 1)))
        bits = _scramble(stream + _signed(GOLDEN) * block.keys)
        n_others = (block.quotas + _shift(bits, 32).double() / 2**32).long()
        starts, degrees = self._starts[block.users], self._degrees[block.users]
        n_likes = torch.minimum(n_others, degrees)
        bits, slots = _scramble(bits), torch.arange(block.slots, device=bits.device)
        likes = self._likes[starts + _evenly_spaced(_shift(bits, 32), degrees, n_likes, slots)]

        if sweep := sweep_for(self._n_items):
            bits = stream + _shift(block.keys, 32) * sweep + block.keys * (GOLDEN >> 32)
        # The r-th unliked item is r plus the likes that have at most r unliked items below them.
        ranks = _evenly_spaced(bits & (2**32 - 1), self._n_items - degrees, n_others, slots)
        below = torch.searchsorted(
            self._unliked_below, block.users * self._n_items + ranks, right=True
        )
        others = torch.where(slots < n_others, ranks + below - starts, 0)
        return Draw(torch.cat([likes, others], -1) + self._first_items, n_likes, n_others)
