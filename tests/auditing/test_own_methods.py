"""The user's own attacks and defences. A faulty one must never read as immunity."""

from dataclasses import dataclass

import numpy as np
import pytest

import shillscan
from shillscan import InputError
from shillscan.attacks import Profile
from shillscan.detectors import Detection, Verdicts

KNN = {"model.neighbours": 30, "model.shrink": 10}
OWN = """
from shillscan.attacks import Profile

def firsts(brief, anchors, rng, length=1):
    items = [item for item in range(9) if item != brief.target][: int(length)]
    while True:
        yield Profile(items, [5] * len(items))

def short(case, least):
    return case.log.likes.sum(axis=1) >= int(least)

def unbuildable():
    raise ValueError("no licence")

number = 3
"""


@pytest.fixture
def audit(small_world, tmp_path, monkeypatch):
    (tmp_path / "own_methods.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)

    def run(settings=None, **options):
        log = small_world[0]
        usual = {"model": "itemknn", "attack": "copy", "item": log.item_ids[0], "budget": 8}
        return shillscan.audit(log, settings=KNN | (settings or {}), seeds=1, **usual | options)

    return run


def figures(result, by, column):
    return result.results.query("budget > 0").groupby(by)[column].first().to_dict()


@dataclass
class Repeat:
    """A dataclass, and so not hashable."""

    length: int = 2

    def propose(self, brief, anchors, rng):
        return [Profile(np.arange(1, 1 + self.length), np.full(self.length, 5))] * 99


def test_attacks_as_functions_classes_and_objects_share_a_grid_and_its_settings(audit):
    def copy(brief, anchors, rng):
        return [Profile([], [])] * 3

    attacks = ["own_methods:firsts", Repeat, Repeat(6), copy, "copy", "cover"]
    result = audit({"attack.length": 4, "attack.rarity": 1}, attack=attacks)
    likes = figures(result, "attack", "likes_per_fake")
    expected = {"own_methods:firsts": 5, "Repeat": 5, "Repeat'": 7, "copy'": 1}
    assert expected.items() <= likes.items() and likes["copy"] > 7
    assert figures(result, "attack", "fakes_used") == dict.fromkeys(likes, 8) | {"copy'": 3}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([Profile([200], [5])], "from 0 to 199"),
        ([Profile([-1], [5])], "from 0 to 199"),
        ([Profile([2**32 + 1], [5])], "from 0 to 199"),
        ([Profile([1.5], [5])], "from 0 to 199"),
        ([Profile(["i001"], [5])], "from 0 to 199"),
        ([Profile([True, False], [5, 5])], "from 0 to 199"),
        ([Profile([1], [5], [999], [5])], "from 0 to 199"),
        ([Profile([1, 2], [5])], "rating of each item"),
        ([Profile([1], [np.nan])], "rating of each item"),
        ([([1], [5])], "tuple, not a shillscan.attacks.Profile"),
        ([], "no profiles"),
        (None, "no profiles"),
    ],
)
def test_a_faulty_profile_is_refused(small_world, answer, cause):
    with pytest.raises(InputError, match=cause):
        shillscan.inject(small_world[0], attack=lambda brief, anchors, rng: answer)


def broken_attack(brief, anchors, rng):
    return 1 / 0


def broken_defence(case):
    return 1 / 0


class ForgetsTheModel:
    def harden(self, model):
        pass


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"attack": broken_attack}, r"ZeroDivisionError.*test_own_methods.py, line"),
        ({"attack": broken_attack, "allocation": "uba-surrogate"}, "ZeroDivisionError"),
        ({"attack": "own_methods:unbuildable"}, "can't be built: ValueError: no licence"),
        ({"attack": "own_methods:number"}, "propose"),
        ({"defence": broken_defence, "attack": "none"}, "broken_defence failed.*line"),
        ({"defence": "own_methods:unbuildable"}, "can't be built: ValueError: no licence"),
        ({"defence": ForgetsTheModel}, "must return the model"),
        ({"defence": lambda case: np.zeros(case.log.n_users), "attack": "none"}, "leaves no like"),
    ],
)
def test_faulty_code_is_bad_input(audit, options, cause):
    with pytest.raises(InputError, match=cause):
        audit({"allocation.steps": 1} if "allocation" in options else {}, **options)


def test_a_faulty_method_costs_only_its_own_trials(audit):
    grid = {"attack": ["copy", broken_attack], "defence": ["none", broken_defence]}
    result = audit({"search.ceiling": 8}, **grid, fillers=0, breaking_point=True)
    assert result.breaking_point["attacks_tried"].tolist() == ["copy"]
    assert set(result.results["attack"]) == {"none", "copy"}
    assert set(result.results["defence"]) == {"none"}
    assert len(result.failures) == 4 and "may be understated" in result.warnings[0]


def flag_short(case):
    flagged = case.log.likes.sum(axis=1) < 4
    return Detection(Verdicts(flagged, flagged, dict.fromkeys(np.flatnonzero(flagged), "short")))


class FlagShort:
    def detect(self, case):
        return flag_short(case)


def test_detectors_and_functions_with_settings_serve_as_defences(audit):
    defences = ["min-activity", "own_methods:short", flag_short, FlagShort]
    result = audit({"defence.likes": 4, "defence.least": "4"}, defence=defences, fillers=2)
    assert list(figures(result, "defence", "fakes_removed").values()) == [8] * 4
    assert len(set(figures(result, "defence", "genuine_removed").values())) == 1
    assert sum("raise --fillers" in warning for warning in result.warnings) == 4


def test_harden_may_return_the_users_own_model(audit, small_world):
    class Popular:
        def fit(self, likes):
            self.counts = np.asarray(likes.sum(axis=0))[0] + np.arange(likes.shape[1]) / 1e6

        def score(self, users):
            return np.tile(self.counts, (len(users), 1))

    class Replace:
        def harden(self, model):
            return Popular()

    swapped = audit(defence=Replace).results
    direct = shillscan.audit(small_world[0], model=Popular, attack="none", seeds=1).results
    assert swapped["quality"].iloc[0] == direct["quality"].iloc[0]
