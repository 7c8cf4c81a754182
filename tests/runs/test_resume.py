"""An audit of the site makes 6 trials: 2 seeds, clean and at 2 budgets."""

import io
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import types
import zipfile
from contextlib import closing
from importlib import import_module

import numpy as np
import pytest

import shillscan
from shillscan.runs import keys
from shillscan.runs.store import Store

ALL, ONLY_THE_CHECK = 6, 1


def names(folder):
    return {file.name for file in folder.iterdir()}


def audit(site, **options):
    grid = {"attack": "copy", "item": "i07", "budget": [10, 15], "fillers": 3, "seeds": 2}
    return shillscan.audit(site.log, **{"out": "out", "jobs": 1} | grid | options).results


def test_kill_9_then_resume(site, unbroken, expected):
    command = [sys.executable, "-m", "shillscan", *site.arguments()]
    (site.path / "SIGKILL.once").touch()
    assert subprocess.run(command, timeout=300).returncode == -signal.SIGKILL
    assert len(site.fits()) == 5
    resumed = subprocess.run(command, timeout=300, capture_output=True, text=True)
    assert resumed.returncode == 0
    assert len(site.fits()) == ONLY_THE_CHECK + 2
    assert "Resumed: 3 of 6 trials" in resumed.stderr
    assert site.results() == expected
    assert names(site.path / "out") == names(unbroken)


def test_ctrl_c_stops_the_running_trial_and_resumes(site, expected, capsys):
    (site.path / "SIGINT.once").touch()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(SystemExit, match="130"):
            sys.exit(site.audit())
    finally:
        signal.signal(signal.SIGINT, before)
    assert "the same command resumes" in capsys.readouterr().err
    # Left alone, the trial would sleep for a minute.
    for thread in threading.enumerate():
        if thread.name.startswith("shillscan-task"):
            thread.join(30)
            assert not thread.is_alive()
    assert len(site.fits()) == 5
    assert site.audit() == 0
    assert len(site.fits()) == ONLY_THE_CHECK + 2
    assert site.results() == expected


def test_a_full_disk_stops_the_run_and_it_resumes(site, expected, monkeypatch, capsys):
    claim = Store._claim

    def cramped(store):
        claim(store)
        store._database.execute("PRAGMA max_page_count = 5")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "_claim", cramped)
        assert site.audit() == 2
    assert "disk is full" in capsys.readouterr().err
    site.fits()
    assert site.audit() == 0
    assert ONLY_THE_CHECK < len(site.fits()) < ALL
    assert site.results() == expected


def test_a_failing_trial_is_reported_and_alone_runs_again(site, expected, capsys):
    (site.path / "raise.once").touch()
    assert site.audit() == 1
    assert "budget 15, seed 0: The model mine:Model failed in fit" in capsys.readouterr().err
    kept = set(site.results().splitlines())
    assert kept < set(expected.splitlines()) and len(kept) == 1 + 4 * (ALL - 1)
    assert "out of luck" in shillscan.open_run("out").record["failures"][0]
    site.fits()
    assert site.audit() == 0
    assert len(site.fits()) == ONLY_THE_CHECK + 1
    assert site.results() == expected


def edit_source(site, monkeypatch):
    (site.path / "mine.py").write_text(site.source.replace(">= shortest", ">= shortest + 5"))
    del sys.modules["mine"]


CHANGES = {
    "source": edit_source,
    "a setting": lambda site, _: ["--set", "model.shortest=5"],
    "a file that it reads": lambda site, _: (site.path / "shortest.txt").write_text("5") and None,
    "a global": lambda _, patch: patch.setattr(import_module("mine"), "SHORTEST", 5),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_no_clean_fit_shows_reuses_nothing(site, monkeypatch, change):
    def rows(clean):
        return [row for row in site.results().splitlines() if (",none,none,none," in row) == clean]

    site.audit()
    clean, attacked = rows(True), rows(False)
    site.fits()
    site.audit(*CHANGES[change](site, monkeypatch) or ())
    assert len(site.fits()) == ALL
    assert rows(True) == clean and rows(False) != attacked


def test_a_mutated_object_reuses_nothing(site):
    model = import_module("mine").Model()
    before = audit(site, model=model)
    site.fits()
    assert audit(site, model=model).equals(before) and len(site.fits()) == ONLY_THE_CHECK
    model.shortest = 5
    assert not audit(site, model=model).equals(before) and len(site.fits()) == ALL


def test_a_notebook_cell_resumes_until_it_changes(site, monkeypatch):
    def run_cell(source):
        notebook = types.ModuleType("__main__")
        monkeypatch.setitem(sys.modules, "__main__", notebook)
        exec(compile(source, f"<cell {time.time_ns()}>", "exec"), vars(notebook))
        return audit(site, model=notebook.Model), len(site.fits())

    before, _ = run_cell(site.source)
    again, fits = run_cell(site.source)
    assert again.equals(before) and fits == ONLY_THE_CHECK
    after, fits = run_cell(site.source.replace(">= shortest", ">= shortest + 5"))
    assert not after.equals(before) and fits == ALL


def test_a_users_defence_resumes_until_it_changes(site):
    class Shortest:
        likes = 0

        def screen(self, case):
            with open("fits.txt", "a") as fits:  # noqa: PTH123
                fits.write("screen\n")
            return np.diff(case.log.likes.indptr) >= self.likes

    def screened():
        audit(site, model="mine:Model", defence=Shortest())
        return site.fits().count("screen")

    assert [screened(), screened()] == [ALL, ONLY_THE_CHECK]
    Shortest.likes = 5
    assert screened() == ALL


def test_our_own_models_reuse_only_what_is_unchanged(site, monkeypatch, capsys):
    def resumed(*more):
        assert site.audit("--set", "model.shrink=1", *more, model="itemknn") == 0
        lines = capsys.readouterr().err.splitlines()
        return next((line.split(" trials")[0] for line in lines if "Resumed" in line), None)

    assert resumed() is None
    assert resumed() == "Resumed: 6 of 6"
    assert resumed("--budget", "20") == "Resumed: 6 of 8"
    assert resumed("--set", "model.neighbours=3") is None
    with monkeypatch.context() as patch:
        edited = keys.versions() | {"shillscan source": "edited"}
        patch.setattr(keys, "versions", lambda: edited)
        assert resumed() is None
    site.log.write_text("\n".join(site.log.read_text().splitlines()[:-1]))
    assert resumed() is None

    with closing(sqlite3.connect("out/trials.sqlite")) as database:
        blobs = [
            zipfile.ZipFile(io.BytesIO(b)) for _, b in database.execute("SELECT * FROM trials")
        ]
    arrays = [
        np.load(blob.open(name), allow_pickle=False) for blob in blobs for name in blob.namelist()
    ]
    assert len(arrays) > 100


def test_a_second_run_is_turned_away(site, capsys):
    with closing(Store(site.path / "out")) as first:
        first.put("key", {"value": 1})
        assert site.audit() == 2
        assert "Another run is using" in capsys.readouterr().err
        assert not site.fits()
        first.put("later", {"value": 2})
    with closing(Store(site.path / "out")) as second:
        assert second.get("later") == {"value": 2}


def test_other_files_in_the_folder_stay(site):
    theirs = {"notes.txt": "a", ".hidden": "b", "curve.txt": "c", "old/results.csv": "d"}
    (site.path / "out/old").mkdir(parents=True)
    for name, text in theirs.items():
        (site.path / "out" / name).write_text(text)
    assert site.audit() == 0
    assert {name: (site.path / "out" / name).read_text() for name in theirs} == theirs


@pytest.mark.parametrize("more", [["--item", "absent"], ["--defence", "apr"], ["--cluster", ""]])
def test_bad_input_leaves_nothing_behind(site, more):
    before = names(site.path)
    assert site.audit(*more, out="new/out") == 2
    assert names(site.path) == before


def test_a_model_that_always_fails_leaves_nothing_behind(site):
    (site.path / "shortest.txt").write_text("not a number")
    assert site.audit() == 2
    assert not (site.path / "out").exists()
