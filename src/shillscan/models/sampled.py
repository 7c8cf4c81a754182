"""The settings and schedules of the models that learn by Adam from sampled likes and non-likes."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from shillscan.errors import InputError
from shillscan.extras import require_torch
from shillscan.log import Log
from shillscan.models.protocol import Scorer
from shillscan.models.recipe import Fit, Recipe
from shillscan.models.schedule import Schedule, settle_schedule
from shillscan.settings import Settings

Fitted = TypeVar("Fitted", bound=Scorer)

PUBLISHED_BATCH = 2048
_PUBLISHED_RATE, _PUBLISHED_DECAY, _PUBLISHED_EPOCHS = 1e-3, 1e-4, 50
_SMALL_LOG = 300_000
"""Logs with fewer likes start from up to four times the steps, which cost them little."""


class Fast(NamedTuple):
    """The fast schedule's constants, and where the search for its steps and decay starts."""

    rate: float
    triples: int
    steps: int
    decay: float


class SampledModel(Settings, Generic[Fitted]):
    _fast: ClassVar[Fast]

    dimensions: int = Field(64, ge=1, le=512)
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
    device: Literal["cpu", "cuda"] = "cpu"
    engine: Literal["compiled", "torch"] = "compiled"
    """Both draw the same samples. Only PyTorch runs on a GPU, so `device` may overrule this."""

    @model_validator(mode="before")
    @classmethod
    def _cuda_implies_torch(cls, values: Any) -> Any:
        on_gpu = isinstance(values, dict) and values.get("device") == "cuda"
        return values | {"engine": "torch"} if on_gpu else values

    def _torch_user(self) -> str | None:
        """What messages call this model, if it trains through PyTorch."""
        if self.device == "cuda":
            return "--device cuda"
        return "model.engine=torch" if self.engine == "torch" else None

    @abstractmethod
    def _train(self, fits: Sequence[Fit], threads: int) -> list[Fitted]:
        """Carry out fits that differ only in their users and seeds."""

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        model = super().parse(values, prefix)
        model._require_engine()
        return model

    def _require_engine(self) -> None:
        if name := self._torch_user():
            require_torch(self.device, name)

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
            # BCE weighs its several negatives in full, so its gradient is that much larger.
            scale = self.negatives if self.loss == "bce" else 1
            start = Schedule(self._fast.steps << doublings, self._fast.decay * scale)
        settled = settle_schedule(self._fit_one, start, steps, decay, train, valid, seed, jobs)
        return self.model_copy(update=settled._asdict() | {"epochs": None})

    def fit(self, log: Log, seed: int = 0, threads: int = 1) -> Fitted:
        return self._fit_one(self.schedule_for(log, seed, threads), log, seed, threads)

    def schedule_for(self, log: Log, seed: int, threads: int) -> Schedule:
        schedule = self._settled() or self.settle(log, None, seed, threads)._settled()
        assert schedule
        return schedule

    def batch_size(self, log: Log) -> int:
        """On a CPU, single fits side by side are quicker than a batch."""
        if self.device == "cpu":
            return 1
        self._require_engine()
        from shillscan.models.neural.batch import trials_that_fit

        return trials_that_fit(Fit(log.likes, self.recipe(Schedule(1, 0), log), 0), self.device)

    def fit_many(self, logs: Sequence[Log], seeds: Sequence[int]) -> list[Fitted]:
        if logs and (schedule := self._settled()):
            return self._fit_all(schedule, logs, seeds, 1)
        return [self.fit(log, seed) for log, seed in zip(logs, seeds, strict=True)]

    def _settled(self) -> Schedule | None:
        if self.steps is None or self.decay is None or self.epochs:
            return None
        return Schedule(self.steps, self.decay)

    def _fit_one(self, schedule: Schedule, log: Log, seed: int, threads: int) -> Fitted:
        return self._fit_all(schedule, [log], [seed], threads)[0]

    def _fit_all(
        self, schedule: Schedule, logs: Sequence[Log], seeds: Sequence[int], threads: int
    ) -> list[Fitted]:
        self._require_engine()
        fits = [
            Fit(log.likes, self.recipe(schedule, log), seed)
            for log, seed in zip(logs, seeds, strict=True)
        ]
        return self._train(fits, threads)

    def recipe(self, schedule: Schedule, log: Log) -> Recipe:
        """For a plain table of `dimensions` columns. Each model adds its own structure."""
        if self.schedule == "published":
            rates, betas = np.full(schedule.steps, self.rate or _PUBLISHED_RATE), (0.9, 0.999)
        else:
            # The rate holds for half the steps, then falls to zero, which averages out the noise.
            # Adam's usual memory is longer than the whole fit, so it is shortened.
            left = 1 - (np.arange(schedule.steps) + 0.5) / schedule.steps
            rates, betas = (self.rate or self._fast.rate) * np.minimum(1, 2 * left), (0.6, 0.9)
        return Recipe(
            dimensions=self.dimensions,
            layers=0,
            biases=False,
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
