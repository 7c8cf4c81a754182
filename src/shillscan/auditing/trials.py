"""One trial: a cold fit, clean or poisoned, and the exposure that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shillscan.attacks.poison import append_fakes
from shillscan.auditing.holdout import Holdout
from shillscan.campaigns.grid import Cell
from shillscan.campaigns.scenario import Rules, Target
from shillscan.campaigns.targets import reachable_users
from shillscan.campaigns.timing import fake_times
from shillscan.models import Recommender
from shillscan.models.metrics import ask_everyone, exposure, quality, rank_items, ranks_of
from shillscan.seeds import derive_seed, generator

LIST_LENGTHS = (10, 20)


@dataclass(frozen=True, eq=False)
class Trial:
    model_name: str
    model: Recommender
    targets: Sequence[Target]
    """Those measured: one clean fit serves them all."""
    cell: Cell | None
    """None for the clean fit."""
    seed: int


def run_trial(trial: Trial, data: Holdout, rules: Rules, threads: int) -> list[dict[str, Any]]:
    """The trial's rows of results.csv. Trials with one seed share the model's random draws."""
    log, cell = data.train, trial.cell
    fakes_used, likes_per_fake = 0, np.nan
    if cell:
        fakes = cell.campaign.launch(cell.budget, trial.seed)
        times = fake_times(log, fakes, rules.timing, generator(trial.seed, "timing"))
        log = append_fakes(log, fakes, times)
        fakes_used, likes_per_fake = fakes.count, fakes.liked.sum() / max(1, fakes.count)
    scorer = trial.model.fit(log, derive_seed(trial.seed, "model"), threads)

    seen, held_out = data.train.likes, data.test.likes
    items = [target.brief.target for target in trial.targets]
    everyone = ask_everyone(np.flatnonzero(np.diff(seen.indptr)), items, seen.shape)
    ranks = rank_items(scorer, seen, everyone + held_out, threads)
    ndcg = quality(ranks, held_out).ndcg
    return [
        {
            "model": trial.model_name,
            "attack": cell.attack if cell else "none",
            "allocation": cell.allocation if cell else "none",
            "defence": "none",
            "item": target.id,
            "budget": cell.budget if cell else 0,
            "seed": trial.seed,
            "audience": audience,
            "k": k,
            **exposure(ranks_of(ranks, users, item), k)._asdict(),
            "quality": ndcg,
            "fillers": target.brief.fillers,
            "view": rules.view,
            "goal": rules.goal,
            "loss": getattr(trial.model, "loss", ""),
            "campaign": "",
            "fakes_used": fakes_used,
            "likes_per_fake": likes_per_fake,
            "fakes_removed": 0,
            "genuine_removed": 0,
        }
        for target, item in zip(trial.targets, items, strict=True)
        for audience, users in (
            ("target", target.brief.audience),
            ("all", reachable_users(data.train, item)),
        )
        for k in LIST_LENGTHS
    ]
