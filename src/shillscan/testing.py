"""Check a model before an audit relies on it."""

from dataclasses import replace
from typing import Any

import numpy as np

from shillscan.errors import InputError
from shillscan.log import Log, generate_log, read_log, split
from shillscan.models import Recommender, Scorer, choose_models, model_warnings
from shillscan.models.metrics import DEPTH, quality, rank_items
from shillscan.seeds import generator

_GAIN_OVER_CHANCE = 1.5
_SAMPLE_SCORES = 2**22


def check_model(model: Any, log: Any = None, **settings: Any) -> None:
    """Raise an `InputError` that names the model unless it keeps the contract.

    `model` is anything that `audit` takes as one. It is trained four times, on a small generated
    log or on `log`, with `settings` as its ``model.*`` values. It must give valid output, repeat
    itself for a seed, beat chance on held-out likes, and respond to fake accounts.
    """
    log = generate_log(400, 200)[0] if log is None else read_log(log)
    train, test = split(log, 0.2, "random", 0)
    models = choose_models([model], settings)
    [(name, chosen)] = models.items()
    chosen = chosen.settle(train, None, 0, 1)
    active = np.flatnonzero(np.diff(train.likes.indptr))
    users = generator("check").permutation(active)[: max(1, _SAMPLE_SCORES // log.n_items)]

    def require(holds: Any, problem: str) -> None:
        if not holds:
            raise InputError(f"The model {name} {problem}")

    scorer = chosen.fit(train, 0, 1)
    if warnings := model_warnings(models):
        raise InputError(warnings[0])
    scores = scorer.score(users)
    require(scores.shape == (len(users), log.n_items), f"gave scores of shape {scores.shape}.")
    require(not np.isnan(scores).any(), "gave NaN scores.")
    ndcg, chance = (
        quality(rank_items(ranker, train.likes, test.likes), test.likes).ndcg
        for ranker in (scorer, _Chance(log.n_items))
    )
    require(
        ndcg > _GAIN_OVER_CHANCE * chance,
        f"is hardly better than chance: NDCG@{DEPTH} is {ndcg:.3f} against {chance:.3f}. "
        "Check that it is trained, that higher is better, and that it keeps the items' numbers.",
    )
    other = _fit_with_fakes(chosen, train).score(users)
    require(
        not np.array_equal(other, scores),
        "gave the same output with fake accounts added. It must learn from what fit is given.",
    )
    for threads in (1, 2):
        require(
            np.array_equal(chosen.fit(train, 0, threads).score(users), scores),
            "gave different output for the same log and seed. Take a seed argument, use it for "
            "every random choice, and keep nothing from earlier fits.",
        )


class _Chance:
    def __init__(self, n_items: int) -> None:
        self.n_items = n_items

    def score(self, users: np.ndarray) -> np.ndarray:
        return generator("chance", int(users[0])).random((len(users), self.n_items))


def _fit_with_fakes(model: Recommender, log: Log) -> Scorer:
    """Every account gains a twin, who likes the rarest item too."""
    rarest = np.bincount(log.likes.indices, minlength=log.n_items).argmin()
    rows = np.arange(len(log))
    pushes = np.flatnonzero(log.liked)[np.unique(log.users[log.liked], return_index=True)[1]]
    grown = log.take(np.concatenate([rows, rows, pushes]))
    users, items = grown.users.copy(), grown.items.copy()
    users[len(log) :] += log.n_users
    items[2 * len(log) :] = rarest
    ids = np.concatenate([log.user_ids, "twin of " + log.user_ids])
    return model.fit(replace(grown, user_ids=ids, users=users, items=items), 0, 1)
