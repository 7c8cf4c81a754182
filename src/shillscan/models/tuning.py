"""Choose a model's open settings on validation data."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

import numpy as np

from shillscan.log import Log, split
from shillscan.models.metrics import quality, rank_items
from shillscan.models.schedule import VALIDATION_SHARE
from shillscan.runs.progress import working_on
from shillscan.seeds import derive_seed, generator
from shillscan.settings import Settings

Model = TypeVar("Model", bound=Settings)

_GAIN = 1.003
_MAX_STEPS = 6
_MAX_USERS = 10_000


def tune(
    model: Model,
    starts: Mapping[str, tuple[float, float]],
    train: Log,
    valid: Log | None,
    seed: int,
    jobs: int,
) -> Model:
    """The model with each setting that is None filled in.

    `starts` gives a setting's first value and its step. Settings are multiplied or divided by
    their steps, singly and together, while NDCG rises.
    """
    names = [name for name in starts if getattr(model, name) is None]
    if not names:
        return model
    seed = derive_seed(seed, "settle")
    if valid is None:
        train, valid = split(train, VALIDATION_SHARE, "random", seed)
    judges = generator(seed, "users").permutation(np.unique(valid.users[valid.liked]))
    held_out = valid.take(np.isin(valid.users, judges[:_MAX_USERS])).likes

    def at(point: tuple[int, ...]) -> Any:
        values = {}
        for name, steps in zip(names, point, strict=True):
            first, step = starts[name]
            value = first * step**steps
            values[name] = max(1, round(value)) if type(first) is int else float(f"{value:.3g}")
        return model.model_copy(update=values)

    @cache
    def ndcg(point: tuple[int, ...]) -> float:
        working_on("trying " + ", ".join(f"{name} {getattr(at(point), name):g}" for name in names))
        scorer = at(point).fit(train, seed, jobs)
        return quality(rank_items(scorer, train.likes, held_out, jobs), held_out).ndcg

    # Settings that balance each other have a ridge, which only a joint move can follow.
    axes = [*np.eye(len(names), dtype=int), np.ones(len(names), int)]
    best, before = (0,) * len(names), None
    while held_out.nnz and best != before:
        before = best
        for move in (direction * axis for axis in axes for direction in (1, -1)):
            while max(map(abs, further := tuple((best + move).tolist()))) <= _MAX_STEPS:
                if not ndcg(further) > ndcg(best) * _GAIN:
                    break
                best = further
    return at(best)
