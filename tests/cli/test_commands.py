import json
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from shillscan.cli import main

QUICK = ["--attack", "copy", "--seeds", "2", "--set", "model.steps=5", "--set", "model.decay=1e-3"]


def run(*arguments):
    return main(list(map(str, arguments)))


def read(path):
    return pd.read_csv(path, dtype={"user": str, "item": str, "original": str})


def test_help_loads_no_heavy_library():
    code = "import sys, shillscan.cli as c; c.main(['audit', '--help']); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "--allocation" in output
    assert not {"numpy", "pandas", "numba", "torch"} & set(output.split())


def test_demo(tmp_path, capsys):
    shorter = ["--set", "model.steps=32", "--set", "search.ceiling=60", "--set", "search.rounds=0"]
    assert run("demo", "--out", tmp_path, *shorter) == 0
    labels, accounts = read(tmp_path / "data/labels.csv"), read(tmp_path / "scan/accounts.csv")
    scored = labels.merge(accounts, on="user")
    assert roc_auc_score(scored["label"], scored["score"]) > 0.95
    rates = read(tmp_path / "audit/results.csv").groupby("attack")["hr"].mean()
    assert rates["worst-case"] > rates["none"] + 0.1
    printed = capsys.readouterr().out
    assert all(str(tmp_path / half / "report.html") in printed for half in ("scan", "audit"))


def test_audit_keeps_text_as_text(small_csv, tmp_path, capsys):
    name = "=<b>[red]x[/red]"
    pd.DataFrame({"item": [name], "title": ["<i>\x1b[2J"]}).to_csv(tmp_path / "i.csv", index=False)
    options = ["--items", tmp_path / "i.csv", "--item", name, "--out", tmp_path / "out"]
    assert run("audit", small_csv, *QUICK, *options) == 0
    printed, page = capsys.readouterr().out, (tmp_path / "out/report.html").read_text()
    assert name in printed and "\x1b" not in printed
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
    assert set(read(tmp_path / "out/results.csv")["item"]) == {f"'{name}"}
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["settings"]["models"]["lightgcn"]["steps"] == 5
    assert len(record["data"]["log"]["fingerprint"]) == 64


def test_different_runs_get_different_default_folders(small_csv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for options in (["--jobs", 1], ["--jobs", 2], ["--budget", 5]):
        assert run("inject", small_csv, *options) == 0
    assert len(list(tmp_path.glob("shillscan-out/*/log.csv"))) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--item", "nope"], "Unknown item 'nope'"),
        (["--audience", "strangers.csv"], "Unknown user 'nobody'"),
        (["--test", "missing.csv"], "missing.csv"),
        (["--test", "empty.csv"], "empty.csv"),
        (["--budget", "-1"], "budget"),
        (["--budget", "1000000000"], "budget"),
        (["--budget", "many"], "budget"),
        (["--fillers", "200"], "fillers"),
        (["--fillers", "-1"], "fillers"),
        (["--view", "20"], "view"),
        (["--jobs", "0"], "jobs"),
        (["--model", "svd"], "lightgcn"),
        (["--allocation", "best"], "uba-paths"),
        (["--set", "model.los=bce"], "model.los"),
        (["--set", "model.loss=mse"], "model.loss"),
        (["--set", "loss"], "KEY=VALUE"),
        (["--where", "age=3"], "--users"),
        (["--like-above", "5"], "like"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_bad_input_names_its_cause_and_loses_nothing(
    small_csv, tmp_path, monkeypatch, capsys, options, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "strangers.csv").write_text("user\nnobody\n")
    (tmp_path / "empty.csv").touch()
    (out := tmp_path / "out").mkdir()
    (out / "run.json").write_text('{"format": 1, "command": "audit", "files": ["results.csv"]}')
    (out / "results.csv").write_text("earlier")
    assert run("audit", small_csv, *QUICK, "--out", out, *options) == 2
    assert cause in capsys.readouterr().err
    assert (out / "results.csv").read_text() == "earlier"


@pytest.mark.parametrize("keep_ids", [False, True])
def test_inject_keeps_every_real_row_and_hides_the_fakes(small_csv, tmp_path, keep_ids):
    options = ["--budget", 100, "--fillers", 9, *["--keep-ids"] * keep_ids]
    assert run("inject", small_csv, "--out", tmp_path, *options) == 0
    log, labels = read(tmp_path / "log.csv"), read(tmp_path / "labels.csv")
    fake = log["user"].isin(labels.loc[labels["label"] == 1, "user"])
    [target] = json.loads((tmp_path / "run.json").read_text())["settings"]["targets"]
    assert log[fake].groupby("user").size().max() == 10
    assert log[fake & (log["item"] == target["item"])]["rating"].tolist() == [5] * 100
    assert abs(roc_auc_score(fake, log.index) - 0.5) < 0.05

    real = log[~fake]
    if not keep_ids:
        assert abs(roc_auc_score(labels["label"], labels["user"].rank()) - 0.5) < 0.1
        originals = read(tmp_path / "renamed.csv").set_index("user")["original"]
        real = real.assign(user=real["user"].map(originals).fillna(real["user"]))
    assert sorted(real.itertuples(index=False)) == sorted(read(small_csv).itertuples(index=False))
