"""Which rows train, which settle the schedule and which measure quality."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from shillscan.errors import InputError
from shillscan.log import Log, split
from shillscan.models.schedule import VALIDATION_SHARE
from shillscan.seeds import derive_seed
from shillscan.settings import Settings


class DataSettings(Settings):
    core: int = Field(0, ge=0)
    """Keep only users and items with this many likes. The UBA paper uses 10."""
    test_share: float = Field(0.1, gt=0, lt=1)
    """The share of the log that is held out when there is no test file."""


@dataclass(frozen=True, eq=False)
class Holdout:
    train: Log
    """All that reported fits and attackers draw on."""
    test: Log
    settle_train: Log
    valid: Log
    warnings: list[str]


def hold_out(
    log: Log,
    test: Log | None,
    valid: Log | None,
    how: Literal["random", "time"],
    share: float,
    seed: int,
) -> Holdout:
    """Split what wasn't given. The logs must share their codes."""
    warnings = []

    def apart(held: Log, name: str, other: Log, other_name: str) -> Log:
        kept = held.take(~np.isin(held.pair_keys(), other.pair_keys()))
        if not kept.likes.nnz:
            raise InputError(f"The {name} file has no likes that aren't also in {other_name}.")
        if dropped := len(held) - len(kept):
            warnings.append(
                f"{dropped:,} {name} rows repeat a (user, item) pair of {other_name}, "
                "and are left out of the measurement."
            )
        return kept

    if test is None:
        train, test = split(log, share, how, derive_seed(seed, "test"))
    else:
        train, test = log, apart(test, "test", log, "the log")
    if not train.likes.nnz:
        raise InputError("The log has no likes to train on. Check the rule with shillscan inspect.")
    if valid is None:
        settle_train, valid = split(train, VALIDATION_SHARE, how, derive_seed(seed, "valid"))
    else:
        valid = apart(apart(valid, "validation", log, "the log"), "validation", test, "the test")
        settle_train = train
    # The model knows nothing of users without training likes, so they can't measure it.
    test, valid = (
        held.take(np.diff(known.likes.indptr)[held.users] > 0)
        for held, known in ((test, train), (valid, settle_train))
    )
    if not valid.likes.nnz:
        warnings.append(
            "No user with training likes has a validation like, so no setting could be settled. "
            "An under-trained model looks immune."
        )
    if not test.likes.nnz:
        warnings.append("No user with training likes has a held-out like, so quality is unknown.")
    # Once sorted, the rows of each poisoned copy are quick to sort again.
    train = train.take(np.argsort(train.pair_keys(), kind="stable"))
    return Holdout(train, test, settle_train, valid, warnings)
