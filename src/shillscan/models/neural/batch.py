"""Many trials as one set of tensors on a device."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shillscan.models.recipe import Fit, Plan

_CPU_BLOCK, _GPU_BLOCK = 2**19, 2**25
"""Floats that a trial gathers for one block. A CPU wants them cached; a GPU wants few launches."""
_TABLE_COPIES, _BLOCK_COPIES, _BYTES_PER_LIKE = 12, 8, 48
_MAX_TRIALS = 64
_GPU_TURN = threading.Lock()


class Block(NamedTuple):
    """Groups with similar quotas. Each tensor is trials x groups x 1; padding has a quota of 0."""

    slots: int
    """The most triples that one of these groups can draw."""
    users: Tensor
    """Rows of the batch's table."""
    keys: Tensor
    """What tells a group's draws from all others of its trial."""
    quotas: Tensor


class Batch:
    """One table holds every trial's rows: its users, padding up to `n_users`, then its items."""

    def __init__(self, fits: Sequence[Fit], device: str) -> None:
        self.plans = [Plan(*fit) for fit in fits]
        self.recipe, self.device = fits[0].recipe, torch.device(device)
        self.n_users = max(plan.n_users for plan in self.plans)
        self.n_items = self.plans[0].n_items
        if any(plan.n_items != self.n_items for plan in self.plans):
            raise ValueError("The logs of a batch must share their items.")
        self.n_rows = self.n_users + self.n_items
        self.blocks = list(self._blocks())

    def __len__(self) -> int:
        return len(self.plans)

    def turn(self) -> AbstractContextManager[object]:
        """A batch is sized for the whole GPU, so threads take turns there."""
        return nullcontext() if self.device.type == "cpu" else _GPU_TURN

    def tensor(self, values: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.tensor(values, dtype=dtype, device=self.device)

    def stack(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        """One table from those of the plans. Padding is zero."""
        stacked = np.zeros((len(self), self.n_rows, *tables[0].shape[1:]), tables[0].dtype)
        for rows, table, plan in zip(stacked, tables, self.plans, strict=True):
            rows[: plan.n_users], rows[self.n_users :] = np.split(table, [plan.n_users])
        return stacked.reshape(-1, *stacked.shape[2:])

    def unstack(self, table: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each trial's user rows and item rows."""
        return [
            (rows[: plan.n_users], rows[self.n_users :])
            for rows, plan in zip(table.split(self.n_rows), self.plans, strict=True)
        ]

    def _blocks(self) -> Iterator[Block]:
        groups = [plan.groups() for plan in self.plans]
        users = _pad([users.astype(np.int64) for users, _ in groups])
        keys = (users << 32) + _pad([np.arange(len(u)) - np.searchsorted(u, u) for u, _ in groups])
        quotas = _pad([quotas for _, quotas in groups])
        users += self.n_rows * np.arange(len(self))[:, None]
        # Sorting groups by size spares the small ones the work of the largest.
        sizes = np.where(quotas > 0, np.frexp(np.maximum(np.ceil(quotas) - 1, 0))[1], -1)
        floats = _CPU_BLOCK if self.device.type == "cpu" else _GPU_BLOCK
        for size in np.unique(sizes[sizes >= 0]):
            places = _pad([np.flatnonzero(row == size) + 1 for row in sizes])
            chosen = [
                np.take_along_axis(np.pad(column, ((0, 0), (1, 0))), places, 1)[..., None]
                for column in (users, keys, quotas)
            ]
            slots = int(np.ceil(chosen[2].max()))
            length = max(1, floats // ((1 + 2 * slots) * self.recipe.columns))
            for first in range(0, places.shape[1], length):
                parts = [np.ascontiguousarray(c[:, first : first + length]) for c in chosen]
                yield Block(slots, *(torch.tensor(part, device=self.device) for part in parts))


def _pad(rows: Sequence[np.ndarray]) -> np.ndarray:
    longest = max(map(len, rows))
    return np.stack([np.pad(row, (0, longest - len(row))) for row in rows])


def trials_that_fit(fit: Fit, device: str) -> int:
    """How many trials like this one fill half of a GPU's free memory."""
    free, _ = torch.cuda.mem_get_info(device)
    # PyTorch keeps what earlier batches gave back.
    free += torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    quotas, columns = fit.recipe.quotas, fit.recipe.columns
    block = min(_GPU_BLOCK, (len(quotas) + 2 * np.ceil(quotas).sum()) * columns)
    floats = _TABLE_COPIES * sum(fit.likes.shape) * columns + _BLOCK_COPIES * block
    return int(np.clip(free / 2 // (4 * floats + _BYTES_PER_LIKE * fit.likes.nnz), 1, _MAX_TRIALS))


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep this thread's PyTorch work on one core, so that no sum depends on the core count."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
