"""Training for the supervised detectors: on judged accounts, or else on injected campaigns."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from shillscan.detectors.evidence import Clue, explain, profile_clues, ranking, unused_snapshot
from shillscan.detectors.profiles import Profiles
from shillscan.detectors.protocol import FAKE, GENUINE, UNKNOWN, Case, Detection, Verdicts
from shillscan.detectors.rehearsal import rehearse
from shillscan.detectors.targets import Deeds, TargetTest
from shillscan.errors import InputError
from shillscan.runs.parallel import run_tasks
from shillscan.runs.progress import stage
from shillscan.seeds import derive_seed, generator
from shillscan.settings import Settings

Learner = Callable[[np.ndarray, int], np.ndarray]
"""From labels and a seed to each account's probability of being fake."""

MIN_LABELS = 5
"""Of each class, to learn from the labels alone."""
MIN_ACCOUNTS = 10
MOST_GENUINE = 30_000
"""A fit on injected campaigns takes at most this many real accounts."""
FEWEST_SUSPECTS, MOST_SUSPECTS = 8, 0.25
"""Shared targets are sought among the top 8 accounts, the top 16, and so on up to this share."""
MOST_CAMPAIGNS = 4
PASSES = 3


@dataclass(frozen=True, eq=False)
class _Scored:
    scores: np.ndarray
    genuine: np.ndarray
    """The accounts known or presumed to be genuine."""


class Supervised(Settings):
    """A method supplies `learner`. No account is scored by a model that was trained on it."""

    threshold: float = Field(0.5, gt=0, lt=1)
    """Accounts above this probability are flagged."""
    false_alarms: float | None = Field(None, gt=0, lt=1)
    """Raise the threshold until at most this share of the flags is expected to be false."""
    stray_share: float = Field(0.002, ge=0, le=1)
    """Without labels, flag at most this share of the accounts that share no target."""
    folds: int = Field(3, ge=2, le=20)
    rehearsals: int = Field(3, ge=1, le=50)
    """How many separately injected copies of the log to train on, where labels are lacking."""

    @abstractmethod
    def learner(self, profiles: Profiles, case: Case) -> Learner:
        """Do the work that needs no labels. `profiles` may have more accounts than the case."""

    def check(self, profiles: Profiles, case: Case) -> list[str]:
        """Refuse a case that lacks a need, or return notes on it."""
        return unused_snapshot(case)

    def clues(self, profiles: Profiles, case: Case) -> list[Clue]:
        return profile_clues(profiles)

    def detect(self, case: Case) -> Detection:
        profiles = Profiles(case.log)
        notes = self.check(profiles, case)
        active = profiles.lengths > 0
        if active.sum() < MIN_ACCOUNTS:
            raise InputError(
                f"This detector learns from the log's accounts and needs at least {MIN_ACCOUNTS}. "
                f"The log has {active.sum()}."
            )
        clues = self.clues(profiles, case)
        fakes, genuine = (np.sum(active & (case.labels == label)) for label in (FAKE, GENUINE))
        if labelled := min(fakes, genuine) >= MIN_LABELS:
            with stage("Training the detector"):
                scored = self._from_labels(profiles, case)
            teacher = "the accounts labelled fake"
            notes.append(f"Trained on {fakes:,} accounts labelled fake and {genuine:,} genuine.")
        else:
            with stage("Training the detector"):
                scored = self._from_rehearsals(profiles, clues, case)
            teacher = "simulated fakes"
            notes.append(
                "Trained on simulated random, average and bandwagon campaigns, for want of "
                f"{MIN_LABELS} labelled accounts of each class. It misses fakes that copy real "
                "accounts at a human pace."
            )
        scores = np.where(active, scored.scores, 0.0)
        unjudged = active & (case.labels == UNKNOWN)
        flag = self._flag_after_labels if labelled else self._flag_after_rehearsals
        flagged, expected_false = flag(scores, scored.genuine, unjudged)
        verdicts = [f"Resembles {teacher}, with score {score:.2f}" for score in scores[flagged]]
        reasons = explain(flagged, verdicts, clues)
        return Detection(Verdicts(scores, flagged, reasons), None, expected_false, notes)

    def _flag_after_labels(
        self, scores: np.ndarray, genuine: np.ndarray, unjudged: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The flags, and the false ones expected from how the labelled genuine accounts fare."""
        cuts = np.unique(np.r_[self.threshold, scores[scores > self.threshold]])
        passed, unflagged = (
            np.searchsorted(np.sort(scores[side]), cuts, side="right")
            for side in (genuine, unjudged)
        )
        flags = unjudged.sum() - unflagged
        false = np.minimum(unflagged * (genuine.sum() - passed) / np.maximum(passed, 1), flags)
        lowest = np.argmax(false <= (self.false_alarms or 1) * flags)
        return scores > cuts[lowest], float(false[lowest])

    def _flag_after_rehearsals(
        self, scores: np.ndarray, genuine: np.ndarray, unjudged: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The flags, and how many of them are presumably false: strays that share no target."""
        corroborated = ~genuine & (scores > self.threshold)
        allowed = self.stray_share * genuine.sum()
        if share := self.false_alarms:
            allowed = min(allowed, np.sum(corroborated & unjudged) * share / (1 - share))
        cut = np.r_[np.sort(scores[genuine])[::-1], 0][int(allowed)]
        strays = genuine & (scores > max(cut, self.threshold))
        return corroborated | strays, float(np.sum(strays & unjudged))

    def _from_labels(self, profiles: Profiles, case: Case) -> _Scored:
        labels = np.where(profiles.lengths > 0, case.labels, UNKNOWN)
        learner = self.learner(profiles, case)
        # Unlabelled accounts form one more fold, whose model has all the labels.
        folds = np.where(labels == UNKNOWN, self.folds, self._folds(labels, case.seed))
        return _Scored(_out_of_fold([(learner, labels, folds)], case), labels == GENUINE)

    def _from_rehearsals(self, profiles: Profiles, clues: list[Clue], case: Case) -> _Scored:
        """Real accounts stand in for the genuine class, except those that may be a campaign.

        Out-of-fold scoring isn't enough: a fake's accomplices in the other folds would teach the
        model that its kind is genuine. So high scorers that share a target are left out of
        training, and the model is fitted again.
        """

        def prepare(rehearsal: int, _: int) -> tuple[Learner, int]:
            poisoned = rehearse(case.log, case.seed, rehearsal)
            return self.learner(Profiles(poisoned), case), poisoned.n_users - case.log.n_users

        prepared = run_tasks(None, prepare, range(self.rehearsals), case.jobs)
        active = profiles.lengths > 0
        presumed, deeds = active & (case.labels != FAKE), Deeds(case.log)
        genuine = presumed.copy()
        # Even the first fit can memorise a tight campaign, but it still stands out by a clue.
        for clue in clues:
            if clue.low_is_suspect:
                _set_aside(genuine, _share_a_target(-clue.values, deeds, case, 1), presumed)
        for _ in range(PASSES):
            real = np.select([genuine, active & (case.labels == FAKE)], [GENUINE, FAKE], UNKNOWN)
            trainings = []
            for rehearsal, (learner, n_fakes) in enumerate(prepared):
                seed = derive_seed(case.seed, rehearsal)
                labels = np.r_[real, np.full(n_fakes, FAKE)]
                labels[generator(seed).permutation(np.flatnonzero(genuine))[MOST_GENUINE:]] = (
                    UNKNOWN
                )
                trainings.append((learner, labels, self._folds(real, seed)))
            scores = _out_of_fold(trainings, case)
            corroborated = _share_a_target(scores, deeds, case, MOST_CAMPAIGNS)
            if not _set_aside(genuine, corroborated, presumed):
                break
        return _Scored(scores, presumed & ~corroborated)

    def _folds(self, labels: np.ndarray, seed: int) -> np.ndarray:
        """A fold for each account, with each label spread evenly."""
        order = np.lexsort((generator(seed, "folds").random(len(labels)), labels))
        return np.argsort(order) % self.folds


def _out_of_fold(trainings: list[tuple[Learner, np.ndarray, np.ndarray]], case: Case) -> np.ndarray:
    """The mean over (learner, labels, folds) of each real account's score when it is held out."""
    tasks = [
        (at, int(fold)) for at, (_, _, folds) in enumerate(trainings) for fold in np.unique(folds)
    ]

    def score(task: tuple[int, int], _: int) -> tuple[np.ndarray, np.ndarray]:
        learner, labels, folds = trainings[task[0]]
        held, shown = np.flatnonzero(folds == task[1]), labels.copy()
        shown[held] = UNKNOWN
        if not (shown == GENUINE).any():
            raise InputError("Nearly every account is labelled fake. Label some as genuine (0).")
        return held, learner(shown, derive_seed(case.seed, *task) % 2**31)[held]

    totals = np.zeros(case.log.n_users)
    for held, scores in run_tasks(None, score, tasks, case.jobs):
        totals[held] += scores
    return totals / len(trainings)


def _set_aside(genuine: np.ndarray, doubted: np.ndarray, presumed: np.ndarray) -> bool:
    """Take the doubted out of `genuine`, if there are any and most accounts remain."""
    if not np.any(genuine & doubted) or np.sum(genuine & ~doubted) < presumed.sum() / 2:
        return False
    genuine &= ~doubted
    return True


def _share_a_target(scores: np.ndarray, deeds: Deeds, case: Case, campaigns: int) -> np.ndarray:
    """The accounts of up to `campaigns` groups with a target each, if they are half of the top.

    People of a niche taste share items too, but in many small groups.
    """
    sharing = np.zeros(len(scores), bool)
    eligible = deeds.active & (case.labels != GENUINE)
    ranked = ranking(scores, eligible, generator(case.seed, "suspects"))
    most = max(MOST_SUSPECTS * eligible.sum(), FEWEST_SUSPECTS)
    for count in np.geomspace(FEWEST_SUSPECTS, most, 2 + int(np.log2(most / FEWEST_SUSPECTS))):
        suspects = np.zeros(len(scores), bool)
        suspects[ranked[: round(count)]] = True
        groups = TargetTest(deeds, suspects).groups()
        largest = sorted((group.accounts for group in groups), key=len)[-campaigns:]
        if sum(map(len, largest)) >= count / 2:
            sharing[np.concatenate(largest)] = True
    return sharing


def classify(model: Any, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Fit a scikit-learn classifier to the labelled accounts, and score all."""
    known = labels != UNKNOWN
    return model.fit(features[known], labels[known]).predict_proba(features)[:, 1]
