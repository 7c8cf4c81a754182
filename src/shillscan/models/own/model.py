"""A user's model behind the `Recommender` protocol."""

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.methods import blamed, parameters_of
from shillscan.models.own.adapters import adapt
from shillscan.models.own.output import BadOutputError, Shortlists, from_lists, from_scores
from shillscan.seeds import derive_seed, generator

_TURN = threading.RLock()
"""One for all models, because two of them may share state, such as PyTorch's random generator."""
_TABLE_NAMES = ("table", "df", "frame")


@dataclass(eq=False)
class OwnModel:
    """A trial builds, trains and questions a fresh model in one turn, and keeps only its lists."""

    name: str
    factory: Callable[..., Any]
    given_settings: Mapping[str, Any]
    thread_safe: bool = False
    warnings: set[str] = field(default_factory=set)
    """Of all fits so far."""

    def try_building(self) -> None:
        """Find what is wrong with the factory before any work is done."""
        with _TURN:
            first, second = self._build(0), self._build(0)
            if first is second:
                raise InputError(
                    f"The model {self.name} is the same object every time. "
                    "Each trial needs a fresh one: build it inside the factory."
                )
            model = adapt(first)
        has = {name for name in ("fit", "score", "recommend") if hasattr(model, name)}
        if "fit" not in has or len(has) < 2:
            raise InputError(
                f"The model {self.name} needs fit(likes), and score(users) or "
                f"recommend(users, k). It is a {type(model).__name__} with "
                f"{' and '.join(sorted(has)) or 'none of them'}."
            )
        self.thread_safe = getattr(model, "thread_safe", False) is True

    def settle(self, train: Log, valid: Log | None, seed: int, jobs: int) -> Self:
        return self

    def fit(self, log: Log, seed: int = 0, threads: int = 1) -> Shortlists:
        codes = generator(seed, "own", "users").permutation(log.n_users).astype(np.int32)
        # `latest` sorts by the new codes, so row order says no more than they do.
        log = replace(log, users=codes[log.users]).latest
        # Many libraries refuse seeds of more than 31 bits.
        seed = derive_seed(seed, "own") % 2**31
        with nullcontext() if self.thread_safe else _TURN:
            model = adapt(self._build(seed))
            self._train(model, log, seed)
            method = "score" if hasattr(model, "score") else "recommend"

            def ask(*arguments: Any) -> Any:
                with self._blamed(f"in {method}"):
                    return getattr(model, method)(*arguments)

            try:
                lists, doubts = (from_scores if method == "score" else from_lists)(ask, log)
            except BadOutputError as fault:
                raise InputError(f"The model {self.name} {fault}") from None
        self.warnings.update(f"The model {self.name} {doubt}" for doubt in doubts)
        return Shortlists(lists[codes])

    def _build(self, seed: int) -> Any:
        seeded = {"seed": seed} if "seed" in parameters_of(self.factory) else {}
        with self._blamed("while it was built or copied"):
            return self.factory(**(seeded | dict(self.given_settings)))

    def _train(self, model: Any, log: Log, seed: int) -> None:
        parameters = list(parameters_of(model.fit).values())
        wants_table = any(
            first.name in _TABLE_NAMES or "DataFrame" in str(first.annotation)
            for first in parameters[:1]
        )
        offers: dict[str, Callable[[], Any]] = {
            "likes": lambda: sparse.csr_matrix(log.likes, copy=True),
            "table": lambda: _table(log),
            "item_ids": log.item_ids.copy,
            "seed": lambda: seed,
        }
        data = offers["table" if wants_table else "likes"]()
        extras = {p.name: offers[p.name]() for p in parameters[1:] if p.name in offers}
        given = "a table" if wants_table else "a sparse matrix (name it table to get a table)"
        with self._blamed(f"in fit, given {given}"):
            model.fit(data, **extras)

    def _blamed(self, when: str) -> AbstractContextManager[None]:
        return blamed(f"The model {self.name} failed {when}")


def _table(log: Log) -> pd.DataFrame:
    columns = {
        "user": log.users.astype(np.int64),
        "item": log.items.astype(np.int64),
        "liked": log.liked,
        "rating": log.ratings,
        "timestamp": log.times,
    }
    return pd.DataFrame({name: c for name, c in columns.items() if c is not None}, copy=True)
