"""Small studies from file to tables."""

import json
from contextlib import closing, contextmanager
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import shillscan
from shillscan.attacks import ATTACKS
from shillscan.cli import main
from shillscan.detectors import DETECTORS, FAKE, UNKNOWN, Detection, Verdicts
from shillscan.errors import HaltError
from shillscan.models import EASE
from shillscan.runs.runner import Runner
from shillscan.runs.store import Store
from shillscan.settings import Settings
from shillscan.studies.paths import count_paths

AUDITS = """
[parts.audits]
data = "small"
model = "ease"
item = "unpopular"
budget = 20
fillers = 10
set.allocation.beta = [1, 0.3]
case_study = 3
blocks = [{attack = "random", allocation = "all"}, {allocation = ["target", "uba-paths"]}]
"""
DETECTION = """
[parts.found]
kind = "detection"
data = "small"
attack_size = [0.1, 0.2]
x = "attack_size"
"""
OTHERS = """
[parts.paths]
kind = "paths"
data = "small"
model = "ease"
hops = [3, 5]
seeds = 2

[parts.costs]
kind = "costs"
data = "small"
model = "ease"
seeds = 1
"""


@pytest.fixture
def fits(monkeypatch):
    """The number of accounts in each log that EASE is fitted to."""
    sizes, fit = [], EASE.fit

    def counted(self, log, *arguments):
        sizes.append(log.n_users)
        return fit(self, log, *arguments)

    monkeypatch.setattr(EASE, "fit", counted)
    return sizes


def test_cells_equal_the_audit_and_are_tested_against_the_baseline(run_study, small_csv):
    tables = run_study(AUDITS).tables
    results, summary = tables["audits-results"], tables["audits-summary"]
    assert len(results) == 4 * 2 * 3 * 4, "cells and the clean log, betas, seeds, audiences and K"
    alone = shillscan.audit(
        small_csv,
        model="ease",
        item=results["item_id"][0],
        allocation=["target", "uba-paths"],
        settings={"allocation.beta": 0.3},
        budget=20,
        fillers=10,
        seeds=3,
        jobs=1,
    ).summary
    ours = summary[(summary["allocation.beta"] == "0.3") & (summary["attack"] != "random")]
    both = ours.merge(alone, on=["attack", "allocation", "audience", "k"], suffixes=("", "_alone"))
    assert len(both) == len(alone) and both["hr"].max() > 0 and both["hr_p"].count() == 4
    for name in ("hr", "hr_low", "hr_high", "ndcg", "quality"):
        np.testing.assert_allclose(both[name], both[f"{name}_alone"])
    np.testing.assert_allclose(both["hr_p"], both["p_target"])


def test_pieces_share_their_trials_and_add_up_to_the_whole(write_study, fits, tmp_path):
    path = write_study(AUDITS)
    whole = shillscan.study(path, jobs=1)
    in_one_go = list(fits)
    assert sum(size > 300 for size in fits) == 4 * 3, "a beta changes only uba-paths's fakes"
    fits.clear()
    piece = shillscan.study(path, only={"attack": "copy"}, seeds=2, jobs=1, out=tmp_path)
    assert "4 of its 6 cells, with 2 of its 3 seeds" in str(piece)
    resumed = shillscan.study(path, jobs=2, out=tmp_path)
    assert sorted(fits) == sorted(in_one_go)
    for name, table in whole.tables.items():
        pd.testing.assert_frame_equal(resumed.tables[name], table)


class Spy(Settings):
    """Flags accounts with at most 21 rows, as the fakes have, and notes what it was shown."""

    share: float = 0.5

    def detect(self, case):
        SHOWN.append((self.share, case))
        lengths = np.bincount(case.log.users)
        flagged = (lengths <= 21) | (case.labels == FAKE)
        reasons = dict.fromkeys(np.flatnonzero(flagged).tolist(), "Its length")
        return Detection(Verdicts(flagged * 1.0, flagged, reasons))


SHOWN = []


def test_a_detector_is_judged_only_on_accounts_whose_labels_it_lacked(run_study, monkeypatch):
    monkeypatch.setitem(DETECTORS, "spy", Spy)
    SHOWN.clear()
    text = f"{DETECTION}detector = 'spy'\nlabelled = 0.6\ntell_share = true"
    results = run_study(text, seeds=1).tables["found-results"]
    assert results["fakes"].tolist() == [30, 60] and results["fakes_judged"].tolist() == [12, 24]
    for row, (share, case) in zip(results.itertuples(), SHOWN, strict=True):
        assert share == row.fakes / (300 + row.fakes)
        unknown = case.labels == UNKNOWN
        flags = np.sum((np.bincount(case.log.users) <= 21) & unknown)
        assert unknown.sum() == 120 + row.fakes_judged and row.genuine_flagged > 0
        assert (row.recall, row.precision) == (1, row.fakes_judged / flags)
        assert row.f1 == pytest.approx(stats.hmean([row.precision, row.recall]))
        assert np.flatnonzero(case.labels == FAKE).min() < 150, "the fakes aren't the last accounts"


class Broken(Settings):
    def propose(self, brief, anchors, rng):
        raise RuntimeError("out of luck")

    def detect(self, case):
        raise RuntimeError("out of luck")


def test_failed_trials_are_reported_and_the_rest_kept(write_study, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(DETECTORS, "broken", Broken)
    monkeypatch.setattr(ATTACKS["average"], "propose", Broken.propose)
    parts = f"{DETECTION}attack = 'random'\ndetector = ['pca', 'broken']\n"
    for name, attacks in (("some", "['copy', 'average']"), ("none", "'average'")):
        parts += f"[parts.{name}]\ndata = 'small'\nmodel = 'ease'\nattack = {attacks}\n"
    arguments = ["--seeds", "1", "--only", "attack_size=0.10", "--only", "item=unpopular"]
    assert main(["study", str(write_study(parts)), *arguments, "--out", str(tmp_path)]) == 1
    assert "out of luck" in capsys.readouterr().err
    failures = json.loads((tmp_path / "run.json").read_text())["failures"]
    assert [failure.split(":")[0] for failure in failures] == ["found", "some", "none"]
    assert (
        "detector broken" in failures[0]
        and "Failed trials" in (tmp_path / "report.html").read_text()
    )
    assert set(pd.read_csv(tmp_path / "found-results.csv")["detector"]) == {"pca"}
    assert set(pd.read_csv(tmp_path / "some-results.csv")["attack"]) == {"none", "copy"}
    assert set(pd.read_csv(tmp_path / "none-results.csv")["attack"]) == {"none"}


def test_path_counts_are_the_powers_of_the_adjacency_matrix():
    likes = (np.random.default_rng(0).random((7, 5)) < 0.4).astype(np.float32)
    adjacency = np.block([[np.zeros((7, 7)), likes], [likes.T, np.zeros((5, 5))]])
    for hops in (3, 5, 7):
        counts = count_paths(sparse.csr_array(likes), np.array([1, 4]), hops)
        np.testing.assert_array_equal(counts, np.linalg.matrix_power(adjacency, hops)[[1, 4], 7:])


def test_a_model_that_scores_by_path_counts_correlates_fully(run_study, monkeypatch):
    class ByPaths:
        def __init__(self, log, *_):
            self.score = lambda users: count_paths(log.likes, users, 3)

    monkeypatch.setattr(EASE, "fit", ByPaths)
    summary = run_study(OTHERS, part="paths").tables["paths-summary"].set_index("hops")
    np.testing.assert_allclose(summary.loc[3, ["rho_groups", "rho_pairs", "rho_users"]].tolist(), 1)
    assert 0.3 < summary.loc[5, "rho_pairs"] < min(0.999, summary.loc[5, "rho_groups"])


def test_the_command_writes_every_kind_of_part(write_study, tmp_path, capsys, open_page):
    path = write_study(f"{AUDITS}{DETECTION}detector = ['pca', 'fraudar']\n{OTHERS}")
    assert main(["study", str(path), "--jobs", "1", "--out", str(tmp_path / "out")]) == 0
    assert "found: 4 cells, with 3 seeds. Mean F1 over the cells: pca 0." in capsys.readouterr().out
    endings = ("-results.csv", "-summary.csv", ".md", ".tex", "-1.svg")
    for part, ending in product(("audits", "found", "paths", "costs"), endings):
        assert (tmp_path / "out" / f"{part}{ending}").stat().st_size > 100
    costs = pd.read_csv(tmp_path / "out" / "costs-results.csv").set_index("stage")
    assert list(costs.index) == ["attacker", "estimation", "generation", "victim"]
    page = open_page(tmp_path / "out" / "report.html", 360)
    assert "The highest HR@10 among target users is 0." in page.inner_text(".finding p")
    assert page.locator("figcaption", has_text="Uplift curves").count() == 2


@pytest.mark.parametrize("part", ["audits", "paths"])
def test_a_lost_cluster_stops_the_study_and_is_no_failed_trial(run_study, monkeypatch, part):
    class Lost:
        def run(self, *_):
            raise HaltError("Lost the scheduler.")

    @contextmanager
    def open_runner(*_):
        with closing(Store()) as store:
            yield Runner(1, store, Lost())

    monkeypatch.setattr("shillscan.api.study.open_runner", open_runner)
    with pytest.raises(shillscan.InputError, match=r"^Lost the scheduler"):
        run_study(AUDITS + OTHERS, part=part)
