"""Means, intervals and marks, and users' text in each format."""

import re

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import shillscan
from shillscan.log import log_table
from shillscan.report.study_tables import latex_text, sheets
from shillscan.studies.declaration import read_study
from shillscan.studies.harvest import Harvest
from shillscan.studies.summary import PartResult, tabulate

RHOS = {
    3: [0.50, 0.60, 0.70],
    5: [0.61, 0.70, 0.81],
    7: [-0.5, -0.3, -0.2],
    9: [0.70, 0.40, 0.75],
}


def test_marks_come_from_tests_paired_by_seed(write_study):
    text = "[parts.a]\nkind = 'paths'\ndata = 'small'\nhops = [3, 5, 7, 9]\nbaseline = {hops = 3}"
    part, harvest = read_study(write_study(text)).parts["a"], Harvest()
    for hops, rhos in RHOS.items():
        names = {axis: values[0] for axis, values in part.values.items()} | {"hops": hops}
        rows = [dict.fromkeys(part.kind.metrics, rho) | {"seed": n} for n, rho in enumerate(rhos)]
        harvest.add("results", rows[::-1] if hops == 5 else rows, names)
    tables = tabulate(part, harvest)
    summary = tables["summary"].set_index("hops")
    for hops in (5, 7, 9):
        assert summary.loc[hops, "rho_pairs_p"] == pytest.approx(
            stats.ttest_rel(RHOS[hops], RHOS[3]).pvalue
        )
    bounds = stats.t.interval(0.95, 2, np.mean(RHOS[7]), stats.sem(RHOS[7]))
    np.testing.assert_allclose(summary.loc[7, ["rho_pairs_low", "rho_pairs_high"]].tolist(), bounds)
    sheet = next(sheets(PartResult(part, part, tables)))
    assert [entry.mark for entry in sheet.rows[0][1]] == ["", "*", "†", ""]
    assert r"| 0.707\* [0.458, 0.955] | -0.333† [-0.713, 0.046] |" in sheet.markdown()
    assert r"$-0.333^{\dagger}$ {\scriptsize $[-0.713, 0.046]$}" in sheet.latex()


def test_latex_has_no_live_special_character(awkward_texts):
    for text in [*awkward_texts, "a & b \\\\ ~c^d #1 |\n\n\\input{x}"]:
        harmless = r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[\]*\"`]\}"
        assert not set(re.sub(harmless, "", latex_text(text))) & set("\\&%$#_{}~^<>|[]\n")


def test_ids_and_titles_stay_text(awkward_texts, small_world, tmp_path, open_page):
    texts = [*awkward_texts[:6], "a|b *c* `d`"]
    log = log_table(small_world[0])
    log["item"] = log["item"].replace(dict(zip(log["item"].unique(), texts, strict=False)))
    log.to_parquet(tmp_path / "log.parquet")
    (tmp_path / "s.toml").write_text(
        f"title = '{texts[0]}'\nseeds = 1\n[data.d]\nlog = 'log.parquet'\n[parts.a]\ndata = 'd'\n"
        f"title = '{texts[1]}'\nmodel = 'ease'\ncolumns = 'k'\nseries = 'item'\n"
        f"item = [{', '.join(chr(39) + text + chr(39) for text in texts)}]",
        "utf-8",
    )
    shillscan.study(tmp_path / "s.toml", jobs=1, out=tmp_path / "out")
    markdown = MarkdownIt("commonmark").enable("table").render((tmp_path / "out/a.md").read_text())
    for source in (tmp_path / "out/report.html", f"<link rel=icon href=data:,>{markdown}"):
        page = open_page(source)
        assert page.text_content("h1") == texts[0]
        assert set(page.locator("td:first-child").all_text_contents()) == set(texts)
        assert page.locator(":is(h1, h2, h3, td, li, p) :is(script, img, b, em, code)").count() == 0
    assert "'=SUM(A1:A9)" in set(pd.read_csv(tmp_path / "out/a-summary.csv")["item"])
    assert r"\$\textbackslash{}frac\{1\}" in (tmp_path / "out/a.tex").read_text()
