import os
import subprocess
import sys
import types
from typing import NamedTuple

import numpy as np
import pytest

from shillscan.models import ItemKNN
from shillscan.runs.foreign import files_read, state_of
from shillscan.runs.keys import Keys

CELL = """
import abc, dataclasses, enum, functools, logging, os, re, threading
from contextlib import contextmanager
import numpy as np
import pydantic

LIMIT, TABLE, LOCK = 1, np.arange(3), threading.Lock()
WORDS, LOG = re.compile("a+"), logging.getLogger("mine")

class Mode(enum.Enum):
    FAST = 2

class Config(pydantic.BaseModel):
    size: int = 3

@functools.cache
def cached(): return 4

@contextmanager
def decorated(): yield 5

class Base(abc.ABC):
    def inherited(self): return 6

@dataclasses.dataclass
class Model(Base):
    rate: float = 7.5
    def fit(self, likes, depth=8):
        with LOCK, decorated():
            LOG.debug(os.environ.get("SHILLSCAN_TEST_KNOB"))
            return [LIMIT + x for x in TABLE], cached(), Mode.FAST, Config(), WORDS
    @property
    def width(self): return "b" in {"b", "c", "d", "e"}
    @staticmethod
    def helper(): return lambda: 9
"""


def state_of_cell(source):
    notebook = {"__name__": "__main__"}
    exec(source, notebook)
    return state_of(notebook["Model"])


@pytest.mark.parametrize(
    "edit",
    [
        *((old, new) for old, new in [("= 1,", "= 0,"), ("arange(3)", "arange(4)"), ("a+", "b+")]),
        *((f" {number}", " 10") for number in (2, 3, 4, 5, 6, 7.5, 9)),
        *[("=8", "=9"), ('"e"}', '"f"}'), ("LIMIT + x", "LIMIT - x")],
    ],
)
def test_every_edit_changes_the_state(edit):
    assert edit[0] in CELL
    states = [state_of_cell(source) for source in (CELL, CELL, CELL.replace(*edit))]
    assert None not in states and states[0] == states[1] != states[2]


def test_a_variable_of_the_environment_is_state(monkeypatch):
    before = state_of_cell(CELL)
    monkeypatch.setenv("SHILLSCAN_TEST_KNOB", "1")
    assert state_of_cell(CELL) != before


def test_a_global_of_another_module_is_state():
    config = types.ModuleType("config")
    config.LIMIT = 1
    function = eval("lambda: config.LIMIT", {"config": config})
    before = state_of(function)
    config.LIMIT = 2
    assert state_of(function) != before


def test_the_state_is_the_same_in_another_process():
    script = f"{CELL}\nfrom shillscan.runs.foreign import state_of\nprint(state_of(Model))"
    states = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(states) == 1 and b"None" not in states.pop()


def test_what_cant_be_read_has_no_state():
    assert state_of({"rows": (row for row in range(3))}) is None


def test_only_files_that_are_read_count(tmp_path):
    settings, diary = tmp_path / "settings", tmp_path / "diary"
    settings.write_text("1")
    with files_read() as digests:
        diary.write_text(settings.read_text())
        diary.read_text()
    assert len(digests) == 1


class Tuned(NamedTuple):
    rate: float


@pytest.mark.parametrize("thing", [object(), Tuned(1), np.array([{}]), lambda: 1])
def test_a_stranger_keeps_its_key_for_one_run_only(thing):
    keys = Keys()
    assert keys.of(thing) == keys.of(thing) != Keys().of(thing)
    assert not keys.is_lasting([thing])


def test_different_values_have_different_keys():
    zeros = np.zeros(4, np.int32)
    values = [None, 0, 0.0, False, "0", b"0", [0], [], {}, {"a": 0}, [["a", 0]], zeros]
    values += [zeros.view(np.float32), zeros.reshape(2, 2), ItemKNN(), ItemKNN(shrink=1)]
    first, second = ([Keys().of(value) for value in values] for _ in range(2))
    assert first == second and len(set(first)) == len(values)
