"""Lays out one MF or LightGCN fit for the kernels, and runs it on a team of threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from shillscan.kernels.adversary import Adversary
from shillscan.kernels.barrier import new_barrier, release
from shillscan.kernels.sampling import Sample, sweep_for
from shillscan.kernels.training import Adam, Shares, Tables, train
from shillscan.kernels.vectors import LANES, new_table, width_for
from shillscan.models.graph import lay_out, propagation_costs
from shillscan.models.recipe import EPSILON, Plan, Recipe

_WORK_PER_THREAD = 30_000
"""Row visits in a step, below which another thread costs more than it saves."""
_WORK_PER_CALL = 50_000_000
"""Row visits between returns to Python, where Ctrl-C is noticed."""


class Engine:
    """The state of one fit."""

    def __init__(self, likes: sparse.csr_array, recipe: Recipe, seed: int, threads: int) -> None:
        plan, rows = Plan(likes, recipe, seed), sum(likes.shape)
        self._recipe, self._seed, self._width = recipe, plan.draw_seed, width_for(recipe.columns)
        self.graph = lay_out(likes, recipe.layers, plan.influence, self._width)
        self.sample = _sample(*plan.groups(), plan.n_items)
        self.adam = self._adam(plan)
        inputs, gradients, scratch, result = (
            new_table(rows, self._width, packed=True) for _ in range(4)
        )
        item_sums = new_table(plan.n_items, self._width)
        self._tables = Tables(inputs, gradients, scratch, result, item_sums)
        self._work = int(4 * (recipe.layers * likes.nnz + plan.quotas.sum()) + rows)
        self._threads = min(threads, 1 + self._work // _WORK_PER_THREAD)
        self._shares = self._share_out(plan.item_draws)

    def _adam(self, plan: Plan) -> Adam:
        recipe, decays = self._recipe, plan.decays()
        weights, means, squares = (new_table(len(decays), self._width) for _ in range(3))
        weights[:, : recipe.columns] = plan.initial_weights()
        trainable = new_table(2, self._width)
        trainable[:, : recipe.columns] = recipe.trainable()
        decays[: plan.n_users][plan.degrees == 0] = -1
        return Adam(
            weights,
            means,
            squares,
            decays.astype(np.float32),
            trainable,
            recipe.rates.astype(np.float64),
            *recipe.betas,
            # The kernels sum the loss over a step's triples.
            EPSILON * plan.triples,
        )

    def _share_out(self, draws: np.ndarray) -> Shares:
        def cut(costs: np.ndarray) -> np.ndarray:
            before = np.cumsum(costs) - costs
            bounds = np.searchsorted(before, np.linspace(0, costs.sum(), self._threads + 1))
            bounds[-1] = len(costs)
            return bounds

        groups = np.bincount(self.sample.users, minlength=self.graph.n_users)
        return Shares(
            rows=np.column_stack([cut(costs) for costs in propagation_costs(self.graph)]),
            groups=np.r_[0, np.cumsum(groups)][cut(groups)],
            items=self.graph.n_users + cut(draws + 2),
            updates=cut((self.adam.decays >= 0).astype(np.int64)),
        )

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Train, and return the final user and item vectors."""
        barrier = new_barrier()
        passes = len(self._recipe.rates) + 1
        stride = 1 + _WORK_PER_CALL // self._work
        adversary = self._recipe.adversary or Adversary(passes, 0.0, 0.0)
        state = (self.graph, self.sample, self.adam, adversary, self._tables, self._shares, barrier)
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
        vectors = self.adam.weights[:, : self._recipe.columns]
        # Packing stores zero as a tiny number, which would give users without likes a ranking.
        vectors[self.adam.decays < 0] = 0
        return vectors[: self.graph.n_users], vectors[self.graph.n_users :]


def _sample(users: np.ndarray, quotas: np.ndarray, n_items: int) -> Sample:
    sides = 2 * len(users) + 2  # One spare group, since each prefetches for the next.
    return Sample(
        users=users,
        quotas=quotas,
        sizes=np.zeros(sides, np.uint8),
        items=np.zeros((sides, LANES), np.uint32),
        slopes=np.zeros((sides, LANES), np.float32),
        sweep=sweep_for(n_items),
    )
