import json

import duckdb
import pandas as pd
import pytest

from shillscan.errors import InputError
from shillscan.runs.folder import RunFolder

IDS = ["=1+1", "@a", "-5", "+cmd", "007", "\tx", " =A1"]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_formulas_are_defused_for_people_and_exact_for_programs(tmp_path):
    table = pd.DataFrame({"user": IDS, "score": -1.5})
    RunFolder(tmp_path, "scan", []).save({}, tables={"people": table}, data={"programs": table})
    people, programs = (
        pd.read_csv(tmp_path / f"{n}.csv", dtype=str) for n in ("people", "programs")
    )
    assert people["user"].tolist() == ["'=1+1", "'@a", "-5", "'+cmd", "007", "'\tx", "' =A1"]
    assert programs["user"].tolist() == IDS
    assert duckdb.read_parquet(str(tmp_path / "people.parquet")).df()["user"].tolist() == IDS


def test_a_second_run_replaces_only_the_first_ones_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    RunFolder(tmp_path, "scan", []).save({}, pages={"a.html": "1", "old.html": "1"})
    RunFolder(tmp_path, "scan", ["a.html"]).save({"seed": 2}, pages={"a.html": "2"})
    files = contents(tmp_path)
    assert json.loads(files.pop("run.json"))["seed"] == 2
    assert files == {"notes.txt": b"mine", "a.html": b"2"}


@pytest.mark.parametrize(
    ("command", "names", "inputs"),
    [("audit", [], []), ("scan", ["notes.txt"], []), ("scan", [], ["a.html"])],
)
def test_other_files_are_never_overwritten(tmp_path, command, names, inputs):
    (tmp_path / "notes.txt").write_text("mine")
    RunFolder(tmp_path, "scan", []).save({}, pages={"a.html": "1"})
    with pytest.raises(InputError, match="would be lost"):
        RunFolder(tmp_path, command, names, [tmp_path / name for name in inputs])


def test_a_failed_save_leaves_the_earlier_run(tmp_path):
    RunFolder(tmp_path, "scan", []).save({}, pages={"a.html": "1"})
    before = contents(tmp_path)
    with pytest.raises(InputError, match="Can't write"):
        RunFolder(tmp_path, "scan", []).save({}, pages={"a.html": "2", "no/such.html": "2"})
    assert contents(tmp_path) == before


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="Can't write"):
        RunFolder(tmp_path / "file", "scan", [])
