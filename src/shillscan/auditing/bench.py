"""Runs reported trials, and gathers their rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from shillscan.attacks import Fakes
from shillscan.auditing.trials import Trial, sample_users
from shillscan.campaigns.campaign import Campaign, Planner
from shillscan.campaigns.grid import Grid
from shillscan.campaigns.scenario import Target
from shillscan.defences.refit import Ground, Victim
from shillscan.runs.steps import Failure, Steps, ask
from shillscan.runs.store import Values

Row = dict[str, Any]

COLUMNS = [
    *("model", "attack", "allocation", "defence", "item", "budget", "seed", "audience", "k"),
    *("hr", "ndcg", "mrr", "quality", "fillers", "view", "goal", "loss", "campaign"),
    *("fakes_used", "likes_per_fake", "fakes_removed", "genuine_removed", "known_fakes"),
    *("audience_served", "tail_recall", "coverage", "prediction_shift"),
]
_FIGURES = ("quality", "tail_recall", "coverage", "genuine_removed", "fakes_removed")


@dataclass(frozen=True, eq=False)
class Entry:
    """A campaign at one budget, with the names that results give it."""

    attack: str
    allocation: str
    budget: int
    fakes: int
    campaign: Campaign
    description: str = ""

    def __str__(self) -> str:
        return self.description or f"{self.attack} attack, {self.allocation} allocation"


@dataclass(eq=False)
class Bench:
    """One model under one defence."""

    model: str
    defence: str
    victim: Victim
    ground: Ground
    grid: Grid
    planner: Planner
    failures: list[tuple[str, Failure]] = field(default_factory=list)
    warnings: set[str] = field(default_factory=set)
    _clean: dict[int, tuple[Trial, Values]] = field(default_factory=dict)

    @cached_property
    def _sample(self) -> np.ndarray:
        return sample_users(self.ground.train, self.grid.rules.seed)

    def trial(self, targets: Sequence[Target], fakes: Fakes | None, seed: int) -> Trial:
        users = np.unique(np.concatenate([self._sample, *(t.brief.audience for t in targets)]))
        items = tuple(sorted(int(target.brief.target) for target in targets))
        return Trial(self.victim, fakes, seed, items, self._sample, users)

    def clean(self) -> Steps[list[Row]]:
        trials = [self.trial(self.grid.targets, None, seed) for seed in self.grid.seeds]
        self._clean = {t.seed: (t, values) for t, values in (yield from self._run(trials, "clean"))}
        return [
            row
            for trial, values in self._clean.values()
            for target in self.grid.targets
            for row in self._rows(target, None, trial, values)
        ]

    def prices(self) -> list[Row]:
        """The figures of each clean fit that a defence may cost."""
        accounts = np.count_nonzero(np.diff(self.ground.train.likes.indptr))
        return [
            {"model": self.model, "defence": self.defence}
            | {name: values[name].item() for name in (*_FIGURES[:-1], "seconds")}
            | {"genuine_removed_share": values["genuine_removed"].item() / accounts}
            for _, values in self._clean.values()
        ]

    def attack(self, target: Target, entry: Entry) -> Steps[list[Row]]:
        seeds = self.grid.seeds
        launched = self.planner.launch([(entry.campaign, entry.fakes, seed) for seed in seeds])
        trials = [
            fakes if isinstance(fakes, Failure) else self.trial([target], fakes, seed)
            for fakes, seed in zip(launched, seeds, strict=True)
        ]
        done = yield from self._run(trials, f"item {target.id}, {entry}, budget {entry.budget}")
        return [row for trial, values in done for row in self._rows(target, entry, trial, values)]

    def _run(
        self, trials: Sequence[Trial | Failure], label: str
    ) -> Steps[list[tuple[Trial, Values]]]:
        done = []
        results = yield from ask(trials)
        for seed, trial, result in zip(self.grid.seeds, trials, results, strict=True):
            if isinstance(result, Failure):
                self.failures.append((f"{label}, seed {seed}", result))
            elif isinstance(trial, Trial):
                self.warnings.update(result["warnings"].tolist())
                done.append((trial, result))
        return done

    def _rows(self, target: Target, entry: Entry | None, trial: Trial, values: Values) -> list[Row]:
        fakes, rules = trial.fakes, self.grid.rules
        count = fakes.count if fakes else 0
        shared = {
            "model": self.model,
            "attack": entry.attack if entry else "none",
            "allocation": entry.allocation if entry else "none",
            "defence": self.defence,
            "item": target.id,
            "budget": entry.budget if entry else 0,
            "seed": trial.seed,
            "fillers": target.brief.fillers,
            "view": rules.view,
            "goal": rules.goal,
            "loss": getattr(self.victim.model, "loss", ""),
            "campaign": entry.description if entry else "",
            "fakes_used": count,
            "likes_per_fake": fakes.liked.sum() / max(1, count) if fakes else np.nan,
            "known_fakes": int(np.ceil(self.victim.defence.known_fakes * count)),
        } | {name: values[name].item() for name in _FIGURES}
        clean = self._clean.get(trial.seed)
        return [shared | row for row in trial.rows(target, self.ground.train, values, clean)]
