"""Uplift curves: each target user's worth to the attacker with 0 to `cap` fakes aimed at them.

Wang et al., "Uplift Modeling for Target User Attacks on Recommender Systems" (WWW 2024). Both
estimates use the attacker's view alone.
"""

import numpy as np
import pandas as pd

from shillscan.attacks import Attack, Brief, make_fakes
from shillscan.attacks.poison import append_fakes
from shillscan.models import Recommender
from shillscan.models.metrics import ask_everyone, rank_items, ranks_of
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import derive_seed, generator

_TIE_BREAK = 1e-6
_DEPTH = 100


def path_curves(brief: Brief, cap: int, alpha: float, beta: float) -> np.ndarray:
    """``alpha * (three-hop paths from the user to the target) ** beta``, a score and no chance.

    Each fake adds a path for every like that it shares with the user.
    """
    likes = brief.view.likes.astype(np.float64)
    audience = likes[brief.audience]
    paths = audience @ (likes.T @ likes[:, [brief.target]].toarray()[:, 0])
    shared = np.minimum(np.diff(audience.indptr), brief.fillers)
    counts = np.arange(cap + 1)
    curves = (paths[:, None] + shared[:, None] * counts) ** beta
    # Everyone with enough likes ties when beta is 1: the best-connected go first.
    return alpha * (curves + _TIE_BREAK * np.outer(pd.Series(paths).rank(pct=True), counts))


def surrogate_curves(
    brief: Brief,
    attack: Attack,
    surrogate: Recommender,
    cap: int,
    repeats: int,
    k: int,
    seed: int,
    jobs: int,
) -> np.ndarray:
    """The share of simulations in which the attacker gets their way in the user's top `k`.

    A simulation gives every target user the same number of fakes and fits the surrogate afresh.
    """
    seen = brief.view.likes
    asked = ask_everyone(brief.audience, [brief.target], seen.shape)

    def simulate(task: tuple[int, int], threads: int) -> np.ndarray:
        count, repeat = task
        log = brief.view
        if count:
            rng = generator(seed, "simulation", count, repeat)
            log = append_fakes(log, make_fakes(attack, brief, brief.audience.repeat(count), rng))
        scorer = surrogate.fit(log, derive_seed(seed, "surrogate", repeat), threads)
        return ranks_of(
            rank_items(scorer, seen, asked, depth=_DEPTH + k), brief.audience, brief.target
        )

    tasks = [(count, repeat) for count in range(cap + 1) for repeat in range(repeats)]
    ranks = np.reshape(
        run_tasks("Estimating uplift", simulate, tasks, jobs), (cap + 1, repeats, -1)
    )
    # Where no simulation hits, ranks still show who is within reach.
    curves = ((ranks <= k) + _TIE_BREAK / ranks).mean(axis=1).T
    return curves if brief.goal == "push" else 1 - curves
