"""One fit as every engine starts it, so that engines differ in their arithmetic alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shillscan.kernels.adversary import Adversary
from shillscan.kernels.vectors import LANES
from shillscan.seeds import derive_seed, generator

EPSILON = 1e-8
"""Adam's, for the mean loss of a step's triples."""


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
    influence: np.ndarray | None = None
    """How many accounts each user counts as, above 0. Like `adversary`, for the kernels alone."""
    adversary: Adversary | None = None

    @property
    def columns(self) -> int:
        return self.dimensions + 2 * self.biases

    def trainable(self) -> np.ndarray:
        """1 for the columns that learn: a row for users and a row for items."""
        mask = np.ones((2, self.columns), np.float32)
        if self.biases:
            # Each side learns one column against a fixed column of ones on the other.
            mask[:, self.dimensions :] = np.eye(2)
        return mask


class Fit(NamedTuple):
    """All that a result depends on."""

    likes: sparse.csr_array
    recipe: Recipe
    seed: int


class Plan:
    """What follows from a `Fit`. In its tables, users are the first rows and items follow."""

    def __init__(self, likes: sparse.csr_array, recipe: Recipe, seed: int) -> None:
        self.likes, self.recipe, self.seed = likes, recipe, seed
        self.draw_seed = derive_seed(seed, "draws")
        self.n_users, self.n_items = likes.shape
        self.degrees = np.diff(likes.indptr)
        # Without both a liked and an unliked item, a user has nothing to compare.
        comparable = (self.degrees > 0) & (self.degrees < self.n_items)
        self.quotas = np.where(comparable, recipe.quotas, 0.0)
        self.triples = max(1.0, float(self.quotas.sum()))
        """What a step's summed loss is divided by, to give its mean."""
        self.influence = np.ones(self.n_users) if recipe.influence is None else recipe.influence
        self.item_draws = _expected_draws(likes, self.quotas * self.influence)

    def groups(self) -> tuple[np.ndarray, np.ndarray]:
        """The user and the quota of each group. A user's triples are drawn `LANES` at a time."""
        counts = np.ceil(self.quotas / LANES).astype(np.int64)
        users = np.repeat(np.arange(self.n_users, dtype=np.uint32), counts)
        return users, self.quotas[users] / counts[users]

    def decays(self) -> np.ndarray:
        """Each row's L2 factor in the summed loss: as if it were charged at every draw."""
        return self.recipe.decay * np.concatenate([self.quotas, self.item_draws])

    def initial_weights(self) -> np.ndarray:
        """Users without likes start as zeros, and stay so."""
        recipe = self.recipe
        weights = np.empty((self.n_users + self.n_items, recipe.columns), np.float32)
        for side, table in enumerate(np.split(weights, [self.n_users])):
            # A stream for each side: fakes appended to the users leave all other rows as they were.
            shape = len(table), recipe.dimensions
            uniform = generator(self.seed, "start", side).random(shape, np.float32)
            table[:] = 1 - recipe.trainable()[side]
            table[:, : recipe.dimensions] = (uniform - 0.5) * (recipe.initial_sd * 12**0.5)
        weights[: self.n_users][self.degrees == 0] = 0
        return weights


def _expected_draws(likes: sparse.csr_array, quotas: np.ndarray) -> np.ndarray:
    """How often a step draws each item, as a like or as an unliked item."""
    degrees = np.diff(likes.indptr)
    per_like = quotas / np.maximum(degrees, 1)
    per_other = quotas / np.maximum(likes.shape[1] - degrees, 1)
    return per_like @ likes + np.maximum(per_other.sum() - per_other @ likes, 0)
