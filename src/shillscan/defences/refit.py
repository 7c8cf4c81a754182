"""The task behind every measurement: poison the log, screen it, and fit from scratch."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shillscan.attacks import Fakes
from shillscan.attacks.poison import append_fakes
from shillscan.campaigns.timing import Timing, fake_times
from shillscan.defences.protocol import Defence, screens
from shillscan.defences.screening import fit_weighted, screen
from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.models import Recommender, Scorer, model_warnings
from shillscan.models.protocol import Batching, Weighing
from shillscan.runs.store import Values
from shillscan.seeds import derive_seed, generator
from shillscan.settings import Settings


@dataclass(frozen=True, eq=False)
class Ground:
    """The data that all of an audit's tasks share."""

    train: Log
    held_out: sparse.csr_array

    def fingerprint(self) -> str:
        pairs = np.concatenate([self.held_out.indptr, self.held_out.indices], dtype=np.int64)
        return self.train.fingerprint() + hashlib.sha256(pairs.data).hexdigest()


@dataclass(frozen=True, eq=False)
class Victim:
    model: Recommender
    """Hardened and settled."""
    defence: Defence
    timing: Timing


@dataclass(frozen=True, eq=False)
class Training:
    """What is left to train on."""

    log: Log
    weights: np.ndarray
    removed: np.ndarray
    """Marks the real accounts that the defence left no like, then the fakes left no row."""


@dataclass(frozen=True, eq=False)
class Refit(ABC):
    """Refits with one seed share the model's random draws."""

    victim: Victim
    fakes: Fakes | None
    seed: int

    @abstractmethod
    def measure(
        self, scorer: Scorer, training: Training, ground: Ground, threads: int
    ) -> Values: ...

    def source(self, ground: Ground) -> Log:
        """What the fakes are added to."""
        return ground.train

    def narrow(self, log: Log, weights: np.ndarray, ground: Ground) -> tuple[Log, np.ndarray]:
        """What the model is fitted to, from what the defence kept."""
        return log, weights

    def foregone(self, training: Training, ground: Ground) -> Values | None:
        """The result, if it needs no fit."""
        return None

    def batch(self, shared: Ground) -> tuple[Hashable, int]:
        model = self.victim.model
        size = model.batch_size(shared.train) if isinstance(model, Batching) else 1
        return (id(model), size) if size > 1 else (None, 1)

    def _prepare(self, ground: Ground, threads: int) -> Training:
        log, victim = self.source(ground), self.victim
        if self.fakes:
            times = None
            # Our own models read no times, and borrowing them costs a pass over the log.
            if screens(victim.defence) or not isinstance(victim.model, Settings):
                times = fake_times(log, self.fakes, victim.timing, generator(self.seed, "timing"))
            log = append_fakes(log, self.fakes, times)
        screened = screen(victim.defence, log, ground.train.n_users, self.seed, threads)
        if not isinstance(victim.model, Weighing):
            screened = screened.unweighted(log, self.seed)
        removed = np.zeros(log.n_users, bool)
        if not screened.kept.all():
            # A nuke's fake may have no like at all, and still counts while it has a row.
            counted = log.liked | (log.users >= ground.train.n_users)
            removed[log.users[counted]] = True
            removed[log.users[counted & screened.kept]] = False
            log = log.take(screened.kept)
            if not log.liked.any():
                raise InputError("The defence leaves no like to train on.")
        return Training(*self.narrow(log, screened.weights, ground), removed)

    @classmethod
    def run(cls, tasks: Sequence[Self], shared: Ground, threads: int) -> list[Values]:
        started, model = time.perf_counter(), tasks[0].victim.model
        trainings = [task._prepare(shared, threads) for task in tasks]
        if len(tasks) == 1 and (values := tasks[0].foregone(trainings[0], shared)):
            return [values]
        seeds = [derive_seed(task.seed, "model") for task in tasks]
        plain = all(np.isin(training.weights, (0, 1)).all() for training in trainings)
        if len(tasks) > 1 and plain and isinstance(model, Batching):
            scorers = model.fit_many([training.log for training in trainings], seeds)
        else:
            scorers = [
                fit_weighted(model, training.log, training.weights, seed, threads)
                for training, seed in zip(trainings, seeds, strict=True)
            ]
        notes = {
            "seconds": (time.perf_counter() - started) * threads / len(tasks),
            "warnings": np.array(model_warnings({"": model}), str),
        }
        return [
            {**task.measure(scorer, training, shared, threads), **notes}
            for task, scorer, training in zip(tasks, scorers, trainings, strict=True)
        ]
