"""Detector trials: plant one campaign, disguise it, and count whom a detector flags."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from sklearn.metrics import roc_auc_score

from shillscan.attacks import ATTACKS, Attack, Brief, Goal
from shillscan.attacks.poison import append_fakes
from shillscan.campaigns.allocation import AllUsers
from shillscan.campaigns.campaign import Campaign
from shillscan.campaigns.disguise import disguise
from shillscan.campaigns.timing import Timing, fake_times
from shillscan.detectors import UNKNOWN, Case, Detector
from shillscan.detectors.choose import choose_detector, run_detector
from shillscan.errors import InputError
from shillscan.log import Log, attacker_view
from shillscan.methods import build_methods
from shillscan.runs.runner import Runner
from shillscan.runs.store import Values
from shillscan.scanning import make_case
from shillscan.seeds import derive_seed, generator
from shillscan.settings import Settings, split_sections
from shillscan.studies.data import DataSet
from shillscan.studies.grid import Block, labels, settings_of, split
from shillscan.studies.harvest import Harvest, Row, Work


@dataclass(frozen=True, eq=False)
class Planting:
    """One campaign, and the labels that are given away."""

    attack: Attack
    item: int
    fakes: int
    fillers: int
    view: float
    goal: Goal
    timing: Timing
    labelled: float
    seed: int

    def case(self, log: Log, threads: int) -> tuple[Case, np.ndarray]:
        """What a detector is shown, and which of its accounts are fake."""
        view = attacker_view(log, self.view, (), self.seed)
        brief = Brief(view, self.item, np.unique(view.users), self.fillers, self.goal, False)
        fakes = Campaign(brief, self.attack, AllUsers(), None).launch(self.fakes, self.seed)
        times = fake_times(log, fakes, self.timing, generator(self.seed, "timing"))
        hidden = disguise(append_fakes(log, fakes, times), log.n_users, self.seed)
        case = make_case(hidden.log, {}, None, self.seed, threads)
        truth = hidden.is_fake[hidden.log.user_codes(case.log.user_ids)]
        shown, rng = case.labels.copy(), generator(self.seed, "labelled")
        for members in (np.flatnonzero(truth), np.flatnonzero(~truth)):
            count = min(round(self.labelled * len(members)), len(members) - 1)
            known = rng.permutation(members)[:count]
            shown[known] = truth[known]
        return replace(case, labels=shown), truth


@dataclass(frozen=True, eq=False)
class DetectorTrial:
    planting: Planting
    detector: Detector
    tell_share: bool
    rivals: int = field(default=1, compare=False)
    """How many trials share the planting, which is then made once."""

    def batch(self, shared: Log) -> tuple[Hashable, int]:
        return id(self.planting), self.rivals

    @classmethod
    def run(cls, tasks: Sequence[Self], shared: Log, threads: int) -> list[Values]:
        case, truth = tasks[0].planting.case(shared, threads)
        return [task._judge(case, truth) for task in tasks]

    def _judge(self, case: Case, truth: np.ndarray) -> Values:
        detector, judged = self.detector, case.labels == UNKNOWN
        if self.tell_share and isinstance(detector, Settings):
            detector = detector.model_copy(update={"share": truth.mean()})
        found = run_detector(detector, case).accounts
        flagged, fake = found.flagged[judged], truth[judged]
        caught = np.count_nonzero(flagged & fake)
        return {
            "precision": caught / max(1, flagged.sum()),
            "recall": caught / fake.sum(),
            "f1": 2 * caught / (flagged.sum() + fake.sum()),
            "auc": roc_auc_score(fake, found.scores[judged]),
            "fakes_judged": fake.sum(),
            "genuine_judged": np.count_nonzero(~fake),
            "genuine_flagged": flagged.sum() - caught,
        }


def prepare_detection(label: str, block: Block, data: DataSet, log: Log, seeds: range) -> Work:
    """All the trials of a block with one data set."""
    detecting = [axis for axis in block if axis.startswith(("detector", "tell_share"))]
    trials: list[tuple[Row, DetectorTrial]] = []
    for shared in split(block, detecting):
        cells = [(labels(cell), _detector(cell)) for cell in split(shared)]
        for seed in seeds:
            planting = _planting(next(split(shared)), data, log, seed)
            drawn = {"seed": seed, "item_id": log.item_ids[planting.item]}
            drawn |= {"fakes": planting.fakes, "fillers": planting.fillers}
            for names, detector in cells:
                told = names["tell_share"] and "share" in getattr(
                    type(detector), "model_fields", ()
                )
                trials.append((names | drawn, DetectorTrial(planting, detector, told, len(cells))))

    def work(runner: Runner, harvest: Harvest) -> None:
        for names, values in harvest.run(label, trials, log, runner):
            harvest.add("results", [{key: value.item() for key, value in values.items()}], names)

    return work


def _sections(cell: Block) -> dict[str, Row]:
    return split_sections(settings_of(cell), ("attack", "detector"))


def _detector(cell: Block) -> Detector:
    [name], [labelled] = cell["detector"], cell["labelled"]
    if name == "fap" and not labelled:
        raise InputError("fap starts from known fakes, so it needs labelled above 0.")
    return choose_detector(name, _sections(cell)["detector"])


def _planting(cell: Block, data: DataSet, log: Log, seed: int) -> Planting:
    names = labels(cell)
    [attack] = build_methods("attack", cell["attack"], ATTACKS, _sections(cell)["attack"]).values()
    fakes = max(1, round(names["attack_size"] * log.n_users))
    fillers = min(round(names["filler_size"] * log.n_items), log.n_items - 1)
    # Cells are independent draws, except that those of one campaign differ in nothing else.
    seed = derive_seed(seed, names["attack"], fakes, fillers)
    [item] = log.item_codes([data.item_id(names["item"], log, seed)]).tolist()
    Brief(log, item, np.empty(0, int), fillers, names["goal"])  # Refuses what can't be planted.
    if names["timing"] == "burst" and log.times is None:
        raise InputError("timing can't be 'burst': this log has no times.")
    conditions = {axis: names[axis] for axis in ("view", "goal", "timing", "labelled")}
    return Planting(attack, item, fakes, fillers, seed=seed, **conditions)
