"""Apply a defence to a log, for the user's own training pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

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
    [chosen] = choose_defences([defence], sections["defence"], sections["detector"]).values()
    if chosen.known_fakes:
        raise InputError(f"{defence} needs known fakes. Use scan, with labels and clean.")
    [log] = align([read_log(source, **read_options)])
    screened = screen(chosen, log, log.n_users, seed, count_jobs(jobs))
    plain = LightGCN()
    hardened: Any = chosen.harden(plain)
    table = log_table(log)
    return Defended(
        log=table[screened.kept],
        dropped=table[np.logical_not(screened.kept)],
        weights=pd.DataFrame({"user": log.user_ids, "weight": screened.weights}),
        settings={name: value for name, value in hardened if value != getattr(plain, name)},
    )
