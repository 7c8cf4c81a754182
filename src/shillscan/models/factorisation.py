"""MF and LightGCN, which are one model: MF has no propagation layers.

MF: Koren, Bell and Volinsky, "Matrix Factorization Techniques for Recommender Systems" (IEEE
Computer, 2009). LightGCN: He et al., "LightGCN: Simplifying and Powering Graph Convolution
Network for Recommendation" (SIGIR 2020).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from shillscan.kernels.adversary import Adversary
from shillscan.log import Log
from shillscan.models.engine import Engine
from shillscan.models.recipe import Fit, Recipe
from shillscan.models.sampled import Fast, SampledModel
from shillscan.models.schedule import Schedule

_LEAST_INFLUENCE = 1e-4


@dataclass(frozen=True, eq=False)
class Factors:
    """Scores are dot products."""

    users: np.ndarray
    items: np.ndarray

    def score(self, users: np.ndarray) -> np.ndarray:
        return self.users[users] @ self.items.T


class _Factorisation(SampledModel[Factors]):
    layers: int = Field(ge=0, le=8)
    adversarial: float = Field(0, ge=0, le=100)
    """The radius of adversarial training, which follows a warm-up of half the steps."""
    personal: float = Field(0, ge=0, le=100)
    """If above 0, the most that a user's own radius is multiplied by."""

    def _train(self, fits: Sequence[Fit], threads: int) -> list[Factors]:
        if self.adversarial or not self._torch_user():
            return [Factors(*Engine(*fit, threads).run()) for fit in fits]
        from shillscan.models.neural.factors import fit_factors

        return [Factors(*vectors) for vectors in fit_factors(fits, self.device)]

    def recipe(self, schedule: Schedule, log: Log) -> Recipe:
        biases = self.loss == "bce" and not self.layers
        recipe = replace(super().recipe(schedule, log), layers=self.layers, biases=biases)
        if not self.adversarial:
            return recipe
        adversary = Adversary(schedule.steps // 2, float(self.adversarial), float(self.personal))
        return replace(recipe, adversary=adversary)

    def fit_weighted(self, log: Log, weights: np.ndarray, seed: int, threads: int) -> Factors:
        recipe = self.recipe(self.schedule_for(log, seed, threads), log)
        recipe = replace(recipe, influence=np.maximum(weights, _LEAST_INFLUENCE))
        return Factors(*Engine(log.likes, recipe, seed, threads).run())


class MatrixFactorisation(_Factorisation):
    """With the BCE loss, users and items also have biases."""

    _fast = Fast(rate=0.1, triples=16, steps=192, decay=1e-2)
    layers: int = Field(0, ge=0, le=0)


class LightGCN(_Factorisation):
    _fast = Fast(rate=0.5, triples=32, steps=64, decay=1e-3)
    layers: int = Field(3, ge=1, le=8)
