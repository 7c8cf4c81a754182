"""Show a defence the log without telling it who is fake, and apply what it answers."""

import math
from dataclasses import dataclass, replace

import numpy as np

from shillscan.defences.protocol import Defence, Screening, screens
from shillscan.detectors import FAKE, UNKNOWN, Case
from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.models import Recommender, Scorer
from shillscan.models.protocol import Weighing
from shillscan.seeds import derive_seed, generator


@dataclass(frozen=True, eq=False)
class Screened:
    kept: np.ndarray
    """For each row."""
    weights: np.ndarray
    """For each account."""

    def unweighted(self, log: Log, seed: int) -> "Screened":
        """For a model that takes no weights: an account keeps that share of its rows instead."""
        if np.isin(self.weights, (0, 1)).all():
            return self
        thinned = _draws(log, derive_seed(seed, "thin")) < self.weights[log.users]
        return Screened(self.kept & thinned, np.ceil(self.weights))


def screen(defence: Defence, log: Log, n_real: int, seed: int, jobs: int) -> Screened:
    """The accounts from code `n_real` on are fake."""
    kept, weights = np.ones(len(log), bool), np.ones(log.n_users)
    if not screens(defence):
        return Screened(kept, weights)
    rng = generator(seed, "screen")
    codes = rng.permutation(log.n_users).astype(np.int32)
    numbers = np.arange(log.n_users).astype(str).astype(object)
    # How the input was read would tell how many of the accounts are real.
    blind = replace(log, user_ids=numbers, users=codes[log.users], reading=None)
    order = np.argsort(blind.pair_keys(), kind="stable")
    labels = np.full(log.n_users, UNKNOWN, np.int8)
    fakes = rng.permutation(codes[n_real:])
    labels[fakes[: math.ceil(defence.known_fakes * len(fakes))]] = FAKE
    answer = defence.screen(Case(blind.take(order), labels, None, derive_seed(seed, "case"), jobs))
    if not isinstance(answer, Screening):
        answer = Screening(accounts=np.asarray(answer))
    if answer.accounts is not None:
        weights = _checked(answer.accounts, log.n_users, "accounts")[codes]
    if answer.rows is not None:
        chances = np.empty(len(log))
        chances[order] = _checked(answer.rows, len(log), "rows")
        kept = _draws(log, seed) < chances
    return Screened(kept & (weights > 0)[log.users], weights)


def _checked(given: np.ndarray, count: int, what: str) -> np.ndarray:
    weights = np.asarray(given)
    numeric = weights.dtype.kind in "biuf" and weights.shape == (count,)
    if not numeric or not ((weights >= 0) & (weights <= 1)).all():
        raise InputError(f"A defence must give each of the {count:,} {what} a weight from 0 to 1.")
    return weights.astype(np.float64)


def _draws(log: Log, seed: int) -> np.ndarray:
    """A number below 1 for each row, which depends on its pair alone, with or without fakes."""
    users = generator(seed, "draws", "users").integers(2**63, size=log.n_users, dtype=np.uint64)
    items = generator(seed, "draws", "items").integers(2**63, size=log.n_items, dtype=np.uint64)
    return (users[log.users] * (2 * items + 1)[log.items] >> np.uint64(11)) / 2**53


def resample(log: Log, weights: np.ndarray, seed: int) -> Log:
    """Weights of 1 or more, for a model that takes none: accounts are copied."""
    if (weights == 1).all():
        return log
    copies = np.floor(weights - 1 + generator(seed, "copies").random(log.n_users))
    copies = copies.astype(np.int64) * (np.bincount(log.users, minlength=log.n_users) > 0)
    each = copies[log.users]
    rows = np.arange(len(log)).repeat(each)
    turns = np.arange(len(rows)) - (np.cumsum(each) - each).repeat(each)
    accounts = log.n_users + (np.cumsum(copies) - copies)[log.users[rows]] + turns
    return replace(
        log.take(np.r_[np.arange(len(log)), rows]),
        user_ids=np.arange(log.n_users + copies.sum()).astype(str).astype(object),
        users=np.r_[log.users, accounts].astype(np.int32),
    )


def fit_weighted(
    model: Recommender, log: Log, weights: np.ndarray, seed: int, threads: int
) -> Scorer:
    weights = np.where(weights > 0, weights, 1)
    if isinstance(model, Weighing) and (weights != 1).any():
        return model.fit_weighted(log, weights, seed, threads)
    return model.fit(resample(log, weights, seed), seed, threads)
