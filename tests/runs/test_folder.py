import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from shillscan import open_run
from shillscan.errors import InputError
from shillscan.runs.folder import RunFolder
from shillscan.runs.store import Store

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


def test_a_kill_at_any_step_of_a_save_is_mended_by_the_next(tmp_path, monkeypatch):
    def save(folder, text, *names):
        RunFolder(folder, "scan", ["a.html", "old.html", "new.html"]).save(
            {"text": text}, pages=dict.fromkeys(names, text)
        )

    def photographed(step):
        def copy_first(*arguments):
            kills.append(shutil.copytree(out, tmp_path / str(len(kills))))
            return step(*arguments)

        return copy_first

    out, kills = tmp_path / "out", []
    save(out, "1", "a.html", "old.html")
    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, photographed(getattr(Path, name)))
        save(out, "2", "a.html", "new.html")
    assert len(kills) == 5
    assert open_run(kills[0]).record["text"] == (kills[0] / "a.html").read_text() == "1"
    for killed in kills[1:]:
        with pytest.raises(InputError, match="cut off"):
            open_run(killed)
    for killed in kills:
        save(killed, "2", "a.html", "new.html")
        assert contents(killed) == contents(out)


def test_saves_take_turns(tmp_path):
    def save(number):
        pages = {f"{page}.html": str(number) for page in range(number, 12)}
        folder.save({"number": number}, pages=pages)

    folder = RunFolder(tmp_path, "scan", [])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(8)))
    files = contents(tmp_path)
    last = json.loads(files.pop("run.json"))["number"]
    assert files == {f"{page}.html": b"%d" % last for page in range(last, 12)}


def test_tables_open_with_their_exact_ids(tmp_path):
    table = pd.DataFrame({"user": [*IDS, "NA"], "score": -1.5})
    folder = tmp_path / "score=1" / "run[1]*"
    RunFolder(folder, "scan", []).save({}, tables={"people": table}, data={"programs": table})
    tables = open_run(folder).tables
    assert {name: t.to_dict() for name, t in tables.items()} == {
        "people": table.to_dict(),
        "programs": table.to_dict(),
    }


def test_a_folder_of_format_1_still_opens(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")
    run = open_run(folder)
    assert (run.record["format"], run.record["command"]) == (1, "audit")
    assert run.record["settings"]["budgets"] == [10]
    written = pd.read_csv(folder / "results.csv")
    assert len(written) == 16
    assert run.tables["results"]["hr"].tolist() == pytest.approx(written["hr"].tolist())
    with closing(sqlite3.connect(folder / "trials.sqlite")) as database:
        keys = [key for (key,) in database.execute("SELECT key FROM trials")]
    with closing(Store(folder)) as store:
        qualities = {store.get(key).get("quality", np.array(0)).item() for key in keys}
    assert set(run.tables["results"]["quality"]) <= qualities
    RunFolder(folder, "audit", ["results.csv"]).save({})


def test_a_newer_format_is_neither_read_nor_replaced(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 2, "command": "scan"}')
    for use in (open_run, lambda folder: RunFolder(folder, "scan", [])):
        with pytest.raises(InputError, match=r"format 2.*Upgrade"):
            use(tmp_path)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"command": "scan"}', '{"format": 1, "command": "scan", "files": ["../a"]}']
)
def test_someone_elses_record(tmp_path, text):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match="holds no run"):
        open_run(tmp_path)
    with pytest.raises(InputError, match="would be lost"):
        RunFolder(tmp_path, "scan", [])
