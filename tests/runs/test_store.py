import sqlite3
from contextlib import closing

import numpy as np
import pytest

from shillscan.errors import HaltError
from shillscan.runs.store import STORE, Store


def execute(folder, statement):
    with closing(sqlite3.connect(folder / STORE, isolation_level=None)) as database:
        database.execute(statement)


@pytest.fixture
def stored(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.put("key", {"ranks": np.arange(3, dtype=np.uint8), "note": "text"})
        store.put("empty", {})
    return tmp_path


def test_values_come_back_as_they_went_in(stored):
    assert [file.name for file in stored.iterdir()] == [STORE]
    with closing(Store(stored)) as store:
        values = store.get("key")
        assert (store.get("empty"), store.get("absent")) == ({}, None)
    assert values["ranks"].dtype == np.uint8 and values["ranks"].tolist() == [0, 1, 2]
    assert values["note"] == "text"


def test_objects_are_never_pickled():
    with closing(Store()) as store, pytest.raises(TypeError, match="pickle"):
        store.put("key", {"ids": np.array(["a"], object)})


def test_a_damaged_trial_counts_as_missing(stored):
    execute(stored, "UPDATE trials SET arrays = substr(arrays, 1, 100)")
    with closing(Store(stored)) as store:
        assert store.get("key") is None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: execute(folder, "PRAGMA user_version = 2"), "newer shillscan"),
        (lambda folder: execute(folder, "PRAGMA application_id = 7"), "wasn't written by"),
        (lambda folder: (folder / STORE).write_text("my notes " * 100), "wasn't written by"),
    ],
)
def test_a_file_that_isnt_ours_to_use_is_left_alone(stored, spoil, message):
    spoil(stored)
    before = (stored / STORE).read_bytes()
    with pytest.raises(HaltError, match=message):
        Store(stored)
    assert (stored / STORE).read_bytes() == before
