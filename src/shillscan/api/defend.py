"""Apply a defence to a log, for the user's own training pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shillscan.api.campaigns import several
from shillscan.defences.choose import choose_defences
from shillscan.defences.screening import screen
from shillscan.errors import InputError
from shillscan.log import align, log_table, read_log
from shillscan.models import LightGCN
from shillscan.runs.parallel import count_jobs
from shillscan.settings import split_sections


@dataclass(frozen=True, eq=False)
class Defended:
    log: pd.DataFrame
    """The rows to train on, in their order."""
    dropped: pd.DataFrame
    """The other rows. Those of genuine users are among them: this is no list of fakes."""
    weights: pd.DataFrame
    """``user, weight``: what to multiply each account's loss by."""
    settings: dict[str, Any]
    """How to train, named as `model.*` settings. ``sampler="interactions"`` asks for likes to be
    drawn uniformly, rather than users."""

    def __str__(self) -> str:
        training = ", ".join(f"{name}={value}" for name, value in self.settings.items())
        return (
            f"Kept {len(self.log):,} rows and dropped {len(self.dropped):,}. "
            f"{(self.weights['weight'] < 1).sum():,} of {len(self.weights):,} accounts weigh less "
            f"than 1.{f' Train with {training}.' if training else ''}"
        )


def defend(
    source: Any,
    defence: Any = "recommended",
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **read_options: Any,
) -> Defended:
    """What the audit trains on under this defence: a filtered log, weights and settings."""
    sections = split_sections(settings, ("defence", "detector"))
    choices = choose_defences(several(defence), sections["defence"], sections["detector"])
    if len(choices) != 1:
        raise InputError("Give one defence. To apply several, pass each one's log to the next.")
    [(name, chosen)] = choices.items()
    if chosen.known_fakes:
        raise InputError(f"{name} needs known fakes. Use scan, with labels and clean.")
    plain = LightGCN()
    if not isinstance(hardened := chosen.harden(plain), LightGCN):
        raise InputError("This defence replaces the model, which rows and settings can't express.")
    [log] = align([read_log(source, **read_options)])
    if not log.likes.nnz:
        raise InputError("The log has no likes to defend. Check the rule with shillscan inspect.")
    screened = screen(chosen, log, log.n_users, seed, count_jobs(jobs))
    if not log.liked[screened.kept].any():
        raise InputError("The defence leaves no like to train on.")
    table = log_table(log)
    return Defended(
        log=table[screened.kept],
        dropped=table[np.logical_not(screened.kept)],
        weights=pd.DataFrame({"user": log.user_ids, "weight": screened.weights}),
        settings={key: value for key, value in hardened if value != getattr(plain, key)},
    )
