"""How closely counts of paths between a user and an item follow a model's scores.

The correlation study of Wang et al., "Uplift Modeling for Target User Attacks on Recommender
Systems" (WWW 2024), which pools pairs into groups. Pooling averages the noise away, so the
correlation is also given for single pairs, and for what an allocation needs: one item's users.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from shillscan.auditing.holdout import Holdout
from shillscan.auditing.victims import settle
from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.methods import describe_method
from shillscan.models import Recommender, Scorer, choose_models
from shillscan.runs.runner import Runner
from shillscan.runs.store import Values
from shillscan.seeds import derive_seed, generator
from shillscan.settings import split_sections
from shillscan.studies.grid import Block, describe, labels, settings_of, split
from shillscan.studies.harvest import Harvest, Work

ONE_FIT = ("hops", "groups", "pairs")
"""The axes whose cells share a fit."""
_ITEMS_SAMPLED = 500


def count_paths(likes: sparse.csr_array, users: np.ndarray, hops: int) -> np.ndarray:
    """Users x items: the walks of `hops` likes from each of these users to each item."""
    likes = likes.astype(np.float64)
    counts = likes[users].T.toarray()
    for _ in range(hops // 2):
        counts = likes.T @ (likes @ counts)
    return counts.T


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """NaN where either side is constant."""
    if len(first) < 2 or not (np.ptp(first) and np.ptp(second)):
        return np.nan
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])


@dataclass(frozen=True, eq=False)
class PathTrial:
    model: Recommender
    seed: int
    hops: int
    groups: int
    pairs: int
    siblings: int = field(default=1, compare=False)

    def batch(self, shared: Log) -> tuple[Hashable, int]:
        return (id(self.model), self.seed), self.siblings

    @classmethod
    def run(cls, tasks: Sequence[Self], shared: Log, threads: int) -> list[Values]:
        scorer = tasks[0].model.fit(shared, derive_seed(tasks[0].seed, "model"), threads)
        return [task._correlate(scorer, shared.likes) for task in tasks]

    def _correlate(self, scorer: Scorer, likes: sparse.csr_array) -> Values:
        rng = generator(self.seed, "paths")
        active = rng.permutation(np.flatnonzero(np.diff(likes.indptr)))
        users = np.sort(active[: max(2, self.pairs // likes.shape[1])])
        unliked = likes[users].toarray() == 0
        if unliked.sum() < self.groups:
            raise InputError(f"{unliked.sum():,} pairs can't fill {self.groups:,} groups.")
        counts, scores = count_paths(likes, users, self.hops), scorer.score(users)
        by_item = [
            spearman(counts[unliked[:, item], item], scores[unliked[:, item], item])
            for item in rng.permutation(likes.shape[1])[:_ITEMS_SAMPLED]
        ]
        defined = [rho for rho in by_item if not np.isnan(rho)]
        # Shuffled, so that pairs with equal counts aren't grouped by user.
        counts, scores = rng.permutation(np.column_stack([counts[unliked], scores[unliked]])).T
        groups = np.array_split(np.argsort(counts, kind="stable"), self.groups)
        means = np.array([(counts[group].mean(), scores[group].mean()) for group in groups])
        return {
            "rho_groups": spearman(*means.T),
            "rho_pairs": spearman(counts, scores),
            "rho_users": np.mean(defined) if defined else np.nan,
            "pairs_scored": len(counts),
            "means": means,
        }


def prepare_paths(label: str, block: Block, data: Holdout, seeds: range) -> Work:
    """The trials of one model with one set of settings."""
    sections = split_sections(settings_of(block), ("model", "data"))
    [(name, unsettled)] = choose_models(block["model"], sections["model"]).items()
    cells, shared = [labels(cell) for cell in split(block)], labels(block, ONE_FIT)

    def work(runner: Runner, harvest: Harvest) -> None:
        with harvest.surviving(describe(shared)):
            model = settle(name, unsettled, data, seeds.start, runner)
            harvest.record.append(shared | {"models": {name: describe_method(model)}})
            trials = [
                (
                    cell | {"seed": seed},
                    PathTrial(model, seed, cell["hops"], cell["groups"], cell["pairs"], len(cells)),
                )
                for seed in seeds
                for cell in cells
            ]
            for names, values in harvest.run(label, trials, data.train, runner):
                figures = {key: value.item() for key, value in values.items() if not value.ndim}
                harvest.add("results", [figures], names)
                means = enumerate(values["means"].tolist(), 1)
                groups = (
                    {"group": n, "paths": paths, "score": score} for n, (paths, score) in means
                )
                harvest.add("groups", groups, names)

    return work
