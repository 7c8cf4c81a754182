"""NeuMF's tower as every engine starts it, and its fit by the kernels.

The first layer is linear in the user and the item, so each one's part of it is computed once, not
once a pair.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shillscan.kernels.tower import PAIRS, Network, add_tower_scores, descend, differentiate
from shillscan.kernels.vectors import new_table, width_for
from shillscan.models.engine import Engine
from shillscan.models.recipe import Fit, Plan
from shillscan.seeds import generator

_PAIR_WIDTH = width_for(PAIRS)


class Tower(NamedTuple):
    """The weights that all scores share. The table's last `embedding` columns are their input."""

    embedding: int
    layers: int
    rate: float
    """As a share of the table's."""
    decay: float = 1e-4

    @property
    def widths(self) -> list[int]:
        """From the input to the score."""
        return [2 * self.embedding >> layer for layer in range(self.layers + 1)] + [1]

    def initial_weights(self, seed: int) -> list[np.ndarray]:
        """Inputs x outputs for each layer, by Xavier's rule. Biases start as zeros."""
        return [
            generator(seed, "tower", layer).uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))
            for layer, shape in enumerate(pairwise(self.widths))
        ]


@dataclass(frozen=True, eq=False)
class TowerScores:
    user_factors: np.ndarray
    user_parts: np.ndarray
    item_factors: np.ndarray
    """Like `item_parts`, padded to whole tiles."""
    item_parts: np.ndarray
    widths: np.ndarray
    weights: np.ndarray
    known: np.ndarray
    """Which users have likes. The others get no ranking: all their scores are 0."""
    n_items: int

    def score(self, users: np.ndarray) -> np.ndarray:
        scores = self.user_factors[users] @ self.item_factors.T
        parts = self.user_parts[users], self.item_parts
        add_tower_scores(self.widths, self.weights, _units(self.widths), *parts, scores)
        scores[~self.known[users]] = 0
        return scores[:, : self.n_items]


class TowerEngine:
    """The state of one fit, on one thread."""

    def __init__(self, fit: Fit, tower: Tower) -> None:
        engine, plan, recipe = Engine(*fit, 1), Plan(*fit), fit.recipe
        self._plan, self._graph, self._sample = plan, engine.graph, engine.sample
        self._width = width = width_for(recipe.columns)
        self._widths = np.array(tower.widths[1:], np.uint64)
        self._embedding = slice(recipe.columns - tower.embedding, recipe.columns)
        self.adam, self.gradients = engine.adam, new_table(len(engine.adam.weights), width)

        # The shared weights lie end to end in a table, so that the same kernel updates them.
        layers = [np.pad(w.T, ((0, 0), (0, 1))).ravel() for w in tower.initial_weights(fit.seed)]
        # The dot product starts as a plain one, which learns from the first step.
        factor_weights = np.arange(self.gradients.shape[1]) < self._embedding.start
        start = np.concatenate([factor_weights, *layers])
        self._cuts = [len(factor_weights), len(factor_weights) + len(layers[0]), len(start)]
        rows = -(-len(start) // len(factor_weights))
        weights, means, squares, self.shared_gradients = (new_table(rows, width) for _ in range(4))
        weights.ravel()[: len(start)] = start
        self.shared = self.adam._replace(
            weights=weights,
            means=means,
            squares=squares,
            decays=np.full(rows, tower.decay * plan.triples, np.float32),
            trainable=np.ones_like(self.adam.trainable),
            rates=self.adam.rates * tower.rate,
        )
        self._packed = new_table(len(self.gradients), width, packed=True)
        # A step at a rate of zero packs the starting weights.
        idle = self.adam._replace(rates=np.zeros(1), beta1=0.0, beta2=0.0)
        descend(self._graph, idle, self.gradients, self._packed, 0, width)
        self.adam.means[:] = self.adam.squares[:] = 0

    def split(self, shared: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Views of the factors' weights, the first layer (a row a unit) and the later layers."""
        factor_weights, first, later, _ = np.split(shared.ravel(), self._cuts)
        return factor_weights, first.reshape(int(self._widths[0]), -1), later

    def _network(self) -> Network:
        factor_weights, first, later = self.split(self.shared.weights)
        users, items = np.split(self.adam.weights[:, self._embedding], [self._plan.n_users])
        from_user, from_item = np.split(first[:, :-1].T, 2)
        parts = np.concatenate([users @ from_user, items @ from_item + first[:, -1]])
        return Network(self._packed, factor_weights, parts, later)

    def differentiate(self, step: int) -> None:
        """Fill both gradients, of the loss summed over this step's triples and without decay."""
        plan, network = self._plan, self._network()
        factor_sums, first_sums, later_sums = self.split(self.shared_gradients)
        lanes = new_table(len(later_sums), _PAIR_WIDTH)
        gradient = Network(self.gradients, factor_sums, np.zeros_like(network.parts), lanes)
        state = self._graph, self._sample, network, gradient, self._widths
        space = _units(self._widths), _units(self._widths)
        loss = float(plan.recipe.bce_negatives)
        differentiate(*state, *space, loss, plan.draw_seed, step, self._width)
        factor_sums[self._embedding.start :] = 0
        later_sums[:] = lanes.sum(axis=1)
        first_sums[:, -1] = gradient.parts[plan.n_users :].sum(axis=0)
        for rows, weights, sums in zip(
            (slice(plan.n_users), slice(plan.n_users, None)),
            np.split(self.split(self.shared.weights)[1][:, :-1], 2, axis=1),
            np.split(first_sums[:, :-1], 2, axis=1),
            strict=True,
        ):
            sums[:] = gradient.parts[rows].T @ self.adam.weights[rows, self._embedding]
            self.gradients[rows, self._embedding] = gradient.parts[rows] @ weights

    def run(self) -> TowerScores:
        rows, plan = len(self.shared.weights), self._plan
        unscaled = self._graph._replace(entry_scale=np.ones(rows, np.float32))
        unused = new_table(rows, self._width, packed=True)
        for step in range(len(plan.recipe.rates)):
            self.differentiate(step)
            descend(self._graph, self.adam, self.gradients, self._packed, step, self._width)
            descend(unscaled, self.shared, self.shared_gradients, unused, step, self._width)
        _, factor_weights, parts, later = self._network()
        factors, padding = self._embedding.start, ((0, -plan.n_items % PAIRS), (0, 0))
        user_factors, item_factors = np.split(self.adam.weights[:, :factors], [plan.n_users])
        tiles = np.pad(parts[plan.n_users :], padding).reshape(-1, PAIRS, parts.shape[1])
        return TowerScores(
            user_factors * factor_weights[:factors],
            parts[: plan.n_users],
            np.pad(item_factors, padding),
            np.ascontiguousarray(tiles.transpose(0, 2, 1)),
            self._widths,
            later,
            plan.degrees > 0,
            plan.n_items,
        )


def _units(widths: np.ndarray) -> np.ndarray:
    return new_table(int(widths.sum()), _PAIR_WIDTH).ravel()
