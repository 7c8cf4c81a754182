"""The audit's figures, and its page in a browser. `open_page` fails on any error or request."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shillscan import audit
from shillscan.log import log_table
from shillscan.report import audit as audit_report

PHONE = 360
ASSUMED, MODELS = "What the attacker was assumed to know", "The models as trained"
CLOSING = ["How the log was read", "Repeat this audit"]


@pytest.fixture(scope="module")
def searched(small_csv, tmp_path_factory):
    settings = {"model.steps": 16, "model.decay": 1e-3, "search.rounds": 0, "search.ceiling": 40}
    settings |= {"search.rung_width": 0}
    options = {"effort": "quick", "budget": 20, "seeds": 2, "settings": settings, "jobs": 1}
    return audit(small_csv, **options, out=tmp_path_factory.mktemp("audit"))


@pytest.fixture(scope="module")
def awkward(small_world, awkward_texts):
    """A grid with uplift, on a table whose item, title and users look like markup."""
    item, title = "".join(awkward_texts[:2]) + "w" * 80, " ".join(awkward_texts[2:])
    frame = log_table(small_world[0]).replace({"item": {"i008": item}})
    return audit(
        frame.assign(user=awkward_texts[2] + frame["user"]),
        items=pd.DataFrame({"item": [item], "title": [title]}),
        item=item,
        model=["itemknn", "ease"],
        attack="copy",
        allocation=["target", "uba-paths"],
        budget=30,
        seeds=2,
        jobs=1,
    )


def lines(chart):
    handles, names = chart.figure().axes[0].get_legend_handles_labels()
    return {name: line.get_xydata() for name, line in zip(names, handles, strict=True)}


def test_the_drawn_items_are_called_unpopular_and_popular(searched):
    rare, common = searched.record["settings"]["targets"]
    assert rare["likes"] < common["likes"]
    assert f"the unpopular item {rare['item']} " in searched.findings[1]
    assert f"the popular item {common['item']} " in searched.findings[2]
    assert "attacks tried (copy, cover)" in searched.findings[-1]


def test_curves_and_defences_are_drawn_from_the_tables(searched):
    item = searched.record["settings"]["targets"][0]["item"]
    curve = searched.curve[searched.curve["item"] == item].set_index("defence")
    drawn = lines(searched.figures["budget-1"])
    for defence, name in (("none", "No defence"), ("recommended", "recommended")):
        assert drawn[name].tolist() == curve.loc[defence, ["budget", "hr"]].to_numpy().tolist()
    assert drawn["Breaking point"][0, 1] == 0.5
    lost = searched.defences.set_index("defence").loc["recommended", "quality_lost"]
    exposure = curve[curve["budget"] == 20].loc["recommended", "hr"]
    assert lines(searched.figures["defences-1"])["recommended"][0] == pytest.approx(
        [lost, exposure]
    )


@pytest.mark.filterwarnings("ignore:Glyph")
def test_models_by_attacks_and_both_allocations_are_drawn(awkward, tmp_path):
    assert list(awkward.figures) == ["attacks-1", "uplift-1"]
    rates = awkward.summary.query("audience == 'target' and k == 10")
    grid = rates.pivot(index="allocation", columns="model", values="hr")[["itemknn", "ease"]]
    mesh = awkward.figures["attacks-1"].figure().axes[0].collections[0]
    assert mesh.get_array().tolist() == grid.loc[["none", "target", "uba-paths"]].values.tolist()
    marks = {name.split()[0]: xy for name, xy in lines(awkward.figures["uplift-1"]).items()}
    for name, column in (("UBA", "allocated"), ("target", "allocated_by_target")):
        given = awkward.uplift[awkward.uplift["fakes"] == awkward.uplift[column]]
        drawn = sorted(zip(np.round(marks[name][:, 0]), marks[name][:, 1], strict=True))
        assert drawn == sorted(zip(given["fakes"], given["value"], strict=True))
    svg, png = (awkward.figures["attacks-1"].save(tmp_path / f"a.{end}") for end in ("svg", "png"))
    assert "copy, uba-paths" in svg.read_text() and png.read_bytes().startswith(b"\x89PNG")


def test_the_page_leads_with_the_verdict_and_fits_a_phone(searched, open_page):
    page = open_page(searched.report, PHONE)
    assert page.locator(".finding.alarm p").all_text_contents() == searched.findings
    assert page.locator("h2").all_text_contents() == [
        *("Breaking point", "Exposure against budget", "Models and attacks", "Defences"),
        *(ASSUMED, MODELS, *CLOSING),
    ]
    assert page.text_content("#repeat") == searched.record["repeat"]["command"]
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(box => box.scrollWidth <= box.clientWidth)"
    )
    text = page.inner_text("main")
    assert "(sampler users)" in text and "As lightgcn, but with sampler interactions" in text
    assert "sees which rows it keeps" in text and "safe" not in text.lower()
    page.fill("#search input", "copy attack")
    assert set(page.locator("#search td:last-child").all_text_contents()) == {
        name for name in searched.search["campaign"] if name.startswith("copy")
    }


def test_ids_titles_and_failures_stay_text(awkward, awkward_texts, open_page):
    [target] = awkward.record["settings"]["targets"]
    record = awkward.record | {"warnings": awkward_texts[:1], "failures": awkward_texts}
    page = open_page(replace(awkward, record=record).to_html(), PHONE)
    assert f"item {target['item']} ({target['title']})" in page.text_content(".finding")
    assert page.text_content("#exposure td").startswith(target["item"])
    assert page.locator("#warnings ~ ul").first.locator("li").all_text_contents() == awkward_texts
    assert page.locator("main :is(script, img, b)").count() == 0
    assert "No command repeats this audit" in page.inner_text("main")
    assert page.text_content("#repeat").startswith("shillscan.audit(log, model=['itemknn', 'ease']")
    assert page.locator("h2").all_text_contents() == [
        *("Models and attacks", "Uplift and allocation", ASSUMED, MODELS),
        *("Warnings and failed trials", *CLOSING),
    ]


def test_a_notebook_shows_an_audit_without_attacks_and_without_empty_sections(small_csv, open_page):
    result = audit(small_csv, model="itemknn", attack="none", seeds=1, jobs=1)
    assert not result.figures and repr(result) == "\n".join(result.findings)
    frame = open_page(f"<link rel=icon href=data:,>{result._repr_html_()}").frame_locator("iframe")
    frame.locator("#repeat").wait_for()
    headings = frame.locator("h2").all_text_contents()
    assert headings == ["Exposure without fakes", "The target users", MODELS, *CLOSING]


def test_a_page_bounds_its_charts_and_says_so(searched, monkeypatch):
    monkeypatch.setattr(audit_report, "MOST_CHARTS", 1)
    page = searched.to_html()
    assert page.count("<svg") == 2 and "the first 1 of 2 charts" in page
