"""Lays out one MF or LightGCN fit for the kernels, and runs it on a team of threads."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shillscan.kernels.barrier import new_barrier, release
from shillscan.kernels.propagation import LOOKAHEAD, Graph
from shillscan.kernels.sampling import Sample
from shillscan.kernels.training import Adam, Shares, Tables, train
from shillscan.kernels.vectors import LANES, new_table, width_for
from shillscan.seeds import derive_seed, generator

_WORK_PER_THREAD = 30_000
"""Row visits in a step, below which another thread costs more than it saves."""
_WORK_PER_CALL = 50_000_000
"""Row visits between returns to Python, where Ctrl-C is noticed."""
_ROW_COST = 12
"""What finishing a propagated row costs, in edges."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """Everything about a fit but its data and seed."""

    dimensions: int
    layers: int
    biases: bool
    bce_negatives: float
    """0 means BPR."""
    quotas: np.ndarray
    """Each user's triples in a step, on average."""
    rates: np.ndarray
    decay: float
    betas: tuple[float, float]
    initial_sd: float


class Engine:
    """The state of one fit."""

    def __init__(self, likes: sparse.csr_array, recipe: Recipe, seed: int, threads: int) -> None:
        self._recipe = recipe
        self._seed = derive_seed(seed, "draws")
        self._width = width_for(recipe.dimensions + 2 * recipe.biases)
        n_users, n_items = likes.shape
        degrees = np.diff(likes.indptr)
        # Without both a liked and an unliked item, a user has nothing to compare.
        quotas = np.where((degrees > 0) & (degrees < n_items), recipe.quotas, 0.0)
        as_like, as_other = _expected_draws(likes, quotas)
        self.graph = _graph(likes, recipe.layers)
        self.sample = _sample(quotas)
        self.adam = self._adam(degrees, quotas, as_like + as_other, seed)
        inputs, gradients, scratch, result = (
            new_table(n_users + n_items, self._width, packed=True) for _ in range(4)
        )
        self._tables = Tables(inputs, gradients, scratch, result, new_table(n_items, self._width))
        self._work = int(4 * (recipe.layers * likes.nnz + quotas.sum()) + n_users + n_items)
        self._threads = min(threads, 1 + self._work // _WORK_PER_THREAD)
        self._shares = self._share_out(as_like + as_other)

    def _adam(self, degrees: np.ndarray, quotas: np.ndarray, draws: np.ndarray, seed: int) -> Adam:
        recipe, n_users, columns = self._recipe, len(quotas), self._recipe.dimensions
        weights, means, squares = (new_table(n_users + len(draws), self._width) for _ in range(3))
        trainable = new_table(2, self._width)
        trainable[:, :columns] = 1
        for side, table in enumerate((weights[:n_users], weights[n_users:])):
            # A stream for each side: fakes appended to the users leave all other rows as they were.
            uniform = generator(seed, "start", side).random((len(table), columns), np.float32)
            table[:, :columns] = (uniform - 0.5) * (recipe.initial_sd * 12**0.5)
            if recipe.biases:
                # Each side learns one column against a fixed column of ones on the other.
                trainable[side, columns + side] = 1
                table[:, columns + 1 - side] = 1
        weights[:n_users][degrees == 0] = 0
        decays = recipe.decay * np.concatenate([quotas, draws])
        decays[:n_users][degrees == 0] = -1
        # The kernels sum the loss over a step's triples, where the usual epsilon is for the mean.
        epsilon = 1e-8 * max(1.0, float(quotas.sum()))
        return Adam(
            weights,
            means,
            squares,
            decays.astype(np.float32),
            trainable,
            recipe.rates.astype(np.float64),
            *recipe.betas,
            epsilon,
        )

    def _share_out(self, draws: np.ndarray) -> Shares:
        def cut(costs: np.ndarray) -> np.ndarray:
            before = np.cumsum(costs) - costs
            bounds = np.searchsorted(before, np.linspace(0, costs.sum(), self._threads + 1))
            bounds[-1] = len(costs)
            return bounds

        groups = np.bincount(self.sample.users, minlength=self.graph.n_users)
        return Shares(
            rows=cut(np.diff(self.graph.starts).astype(np.int64) + _ROW_COST),
            groups=np.r_[0, np.cumsum(groups)][cut(groups)],
            items=self.graph.n_users + cut(draws + 2),
            updates=cut((self.adam.decays >= 0).astype(np.int64)),
        )

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Train, and return the final user and item vectors."""
        barrier = new_barrier()
        passes = len(self._recipe.rates) + 1
        stride = 1 + _WORK_PER_CALL // self._work
        state = (self.graph, self.sample, self.adam, self._tables, self._shares, barrier)
        failed = False

        def work(thread: int) -> None:
            nonlocal failed
            try:
                for first in range(0, passes, stride):
                    if failed:
                        return
                    steps = first, min(first + stride, passes)
                    loss = float(self._recipe.bce_negatives)
                    train(*state, loss, self._seed, *steps, thread, self._width)
            except BaseException:
                failed = True
                release(barrier)
                raise

        with ThreadPoolExecutor(self._threads) as pool:
            others = pool.map(work, range(1, self._threads))
            work(0)
            list(others)
        columns = self._recipe.dimensions + 2 * self._recipe.biases
        vectors = self.adam.weights[:, :columns]
        # Packing stores zero as a tiny number, which would give users without likes a ranking.
        vectors[self.adam.decays < 0] = 0
        return vectors[: self.graph.n_users], vectors[self.graph.n_users :]


def _graph(likes: sparse.csr_array, layers: int) -> Graph:
    n_users, n_items = likes.shape
    likers = likes.tocsc() if layers else sparse.csc_array((n_users, n_items))
    starts = np.concatenate([likes.indptr, likes.nnz + likers.indptr[1:].astype(np.int64)])
    neighbours = np.concatenate(
        [likes.indices + n_users, likers.indices, np.zeros(LOOKAHEAD, np.int32)],
        dtype=np.uint32,
        casting="unsafe",
    )
    scale = np.maximum(np.diff(starts), 1) ** (-0.5 if layers else 0.0)
    return Graph(n_users, starts.astype(np.uint64), neighbours, layers, scale.astype(np.float32))


def _sample(quotas: np.ndarray) -> Sample:
    groups = np.ceil(quotas / LANES).astype(np.int64)
    users = np.repeat(np.arange(len(quotas), dtype=np.uint32), groups)
    sides = 2 * len(users) + 2  # One spare group, since each prefetches for the next.
    return Sample(
        users=users,
        quotas=quotas[users] / groups[users],
        sizes=np.zeros(sides, np.uint8),
        items=np.zeros((sides, LANES), np.uint32),
        slopes=np.zeros((sides, LANES), np.float32),
    )


def _expected_draws(likes: sparse.csr_array, quotas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How often a step draws each item as a like, and as an unliked item."""
    degrees = np.diff(likes.indptr)
    per_like = quotas / np.maximum(degrees, 1)
    per_other = quotas / np.maximum(likes.shape[1] - degrees, 1)
    return per_like @ likes, np.maximum(per_other.sum() - per_other @ likes, 0)
