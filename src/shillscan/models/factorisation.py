"""MF and LightGCN, which are one model: MF has no propagation layers.

MF: Koren, Bell and Volinsky, "Matrix Factorization Techniques for Recommender Systems" (IEEE
Computer, 2009). LightGCN: He et al., "LightGCN: Simplifying and Powering Graph Convolution
Network for Recommendation" (SIGIR 2020).
"""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.models.engine import Engine, Recipe
from shillscan.models.schedule import Schedule, settle_schedule
from shillscan.settings import Settings

PUBLISHED_BATCH = 2048
_PUBLISHED_RATE, _PUBLISHED_DECAY, _PUBLISHED_EPOCHS = 1e-3, 1e-4, 50
_SMALL_LOG = 300_000
"""Logs with fewer likes start from up to four times the steps, which cost them little."""


@dataclass(frozen=True, eq=False)
class Factors:
    """Scores are dot products."""

    users: np.ndarray
    items: np.ndarray

    def score(self, users: np.ndarray) -> np.ndarray:
        return self.users[users] @ self.items.T


class _Fast(NamedTuple):
    """The fast schedule's constants, and where the search for its steps and decay starts."""

    rate: float
    triples: int
    steps: int
    decay: float


class _Factorisation(Settings):
    _fast: ClassVar[_Fast]

    dimensions: int = Field(64, ge=1, le=512)
    layers: int = Field(ge=0, le=8)
    loss: Literal["bpr", "bce"] = "bpr"
    negatives: float = Field(4, gt=0)
    """BCE's unliked items for each like."""
    sampler: Literal["users", "interactions"] = "users"
    """Draw users uniformly, as published, or in proportion to their likes."""
    schedule: Literal["fast", "published"] = "fast"
    """Few large steps, or batches of 2048 at a constant rate of 1e-3."""
    steps: int | None = Field(None, ge=1, le=10**8)
    """Settled on validation data if absent."""
    epochs: float | None = Field(None, gt=0, le=10**4)
    """Another way to give `steps`: an epoch draws as many triples as there are likes."""
    decay: float | None = Field(None, ge=0, le=100)
    """The L2 factor. The fast schedule settles it on validation data if absent."""
    rate: float | None = Field(None, gt=0, le=100)
    """Adam's highest rate."""

    def settle(self, train: Log, valid: Log | None, seed: int, jobs: int) -> Self:
        if self.steps and self.epochs:
            raise InputError("Set model.steps or model.epochs, not both.")
        likes = train.likes.nnz
        steps_an_epoch = likes / max(1.0, self._quotas(train).sum())
        steps = math.ceil(self.epochs * steps_an_epoch) if self.epochs else self.steps
        decay = self.decay
        if self.schedule == "published":
            decay = _PUBLISHED_DECAY if decay is None else decay
            start = Schedule(max(1, math.ceil(_PUBLISHED_EPOCHS * steps_an_epoch)), decay)
        else:
            doublings = min(2, int(math.log2(max(1, _SMALL_LOG / max(1, likes)))))
            start = Schedule(self._fast.steps << doublings, self._fast.decay)
        settled = settle_schedule(self._train, start, steps, decay, train, valid, seed, jobs)
        return self.model_copy(update=settled._asdict() | {"epochs": None})

    def fit(self, log: Log, seed: int = 0, threads: int = 1) -> Factors:
        model = self
        if self.steps is None or self.decay is None or self.epochs:
            model = self.settle(log, None, seed, threads)
        assert model.steps is not None and model.decay is not None
        return self._train(Schedule(model.steps, model.decay), log, seed, threads)

    def _train(self, schedule: Schedule, log: Log, seed: int, threads: int) -> Factors:
        return Factors(*Engine(log.likes, self.recipe(schedule, log), seed, threads).run())

    def recipe(self, schedule: Schedule, log: Log) -> Recipe:
        if self.schedule == "published":
            rates, betas = np.full(schedule.steps, self.rate or _PUBLISHED_RATE), (0.9, 0.999)
        else:
            # The rate holds for half the steps, then falls to zero, which averages out the noise.
            # Adam's usual memory is longer than the whole fit, so it is shortened.
            left = 1 - (np.arange(schedule.steps) + 0.5) / schedule.steps
            rates, betas = (self.rate or self._fast.rate) * np.minimum(1, 2 * left), (0.6, 0.9)
        return Recipe(
            dimensions=self.dimensions,
            layers=self.layers,
            biases=self.loss == "bce" and not self.layers,
            bce_negatives=self.negatives if self.loss == "bce" else 0.0,
            quotas=self._quotas(log),
            rates=rates,
            decay=schedule.decay,
            betas=betas,
            initial_sd=0.1,
        )

    def _quotas(self, log: Log) -> np.ndarray:
        degrees = np.diff(log.likes.indptr)
        weights = degrees if self.sampler == "interactions" else np.minimum(degrees, 1)
        published = self.schedule == "published"
        batch = PUBLISHED_BATCH if published else self._fast.triples * np.count_nonzero(degrees)
        return weights * batch / max(1, weights.sum())


class MatrixFactorisation(_Factorisation):
    """With the BCE loss, users and items also have biases."""

    _fast = _Fast(rate=0.1, triples=16, steps=192, decay=1e-2)
    layers: int = Field(0, ge=0, le=0)


class LightGCN(_Factorisation):
    _fast = _Fast(rate=0.5, triples=32, steps=64, decay=1e-3)
    layers: int = Field(3, ge=1, le=8)
