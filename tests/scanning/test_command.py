import pandas as pd

from shillscan.api.inject import inject
from shillscan.cli import main
from shillscan.log import generate_log


def test_an_injected_campaign_is_found_and_removed(tmp_path, capsys):
    log = generate_log(users=400, items=300, rows=12_000, seed=4)[0]
    options = {"attack": "average", "allocation": "all", "budget": 30, "timing": "burst"}
    labels = inject(log, out=tmp_path, **options).labels
    out, clean = tmp_path / "scan", tmp_path / "clean.csv"
    arguments = [tmp_path / "log.csv", "--detector", "xgb-sad", "--out", out, "--clean", clean]
    assert main(["scan", *map(str, arguments)]) == 0

    printed = capsys.readouterr().out.splitlines()
    assert printed[-1] == f"Report: {out / 'report.html'}"
    assert any("Found a campaign" in line for line in printed)
    left = set(pd.read_csv(clean, dtype=str)["user"])
    survives = labels["user"].isin(left)
    assert survives[labels["label"] == 1].sum() <= 2
    assert survives[labels["label"] == 0].sum() >= 397


def test_bad_input_exits_with_one_message(tmp_path, capsys):
    assert main(["scan", str(tmp_path / "absent.csv"), "--detector", "pca"]) == 2
    assert capsys.readouterr().err.splitlines() == [f"Error: {tmp_path}/absent.csv doesn't exist."]
