"""The scan's page in a browser. `open_page` fails a test on any console error or request."""

import pandas as pd
import pytest

from shillscan.report.tables import Table

PHONE = 360


def column(table, at):
    return table.locator(f"tbody td:nth-child({at})").all_text_contents()


@pytest.fixture(scope="module")
def pushed(planted, scanned, tmp_path_factory):
    titles = pd.DataFrame({"item": ["low"], "title": ["The Flop"]})
    frame = planted({"low": 5})
    return scanned(frame, items=titles, out=tmp_path_factory.mktemp("scan"))


def test_the_page_leads_with_the_campaign_and_fits_a_phone(pushed, open_page):
    page = open_page(pushed.report, PHONE)
    assert "pushing item low (The Flop)" in page.inner_text(".finding p")
    card = page.locator("#campaign-1")
    assert card.locator("h3").inner_text().startswith("The Flop")
    mean = card.locator("tr", has_text="Mean rating")
    assert mean.locator("td").all_text_contents() == ["4.25", "2.00"]
    assert page.evaluate("""() => [...document.querySelectorAll('svg text')].every(
        text => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getCTM().a >= 9.5
    ) && [...document.querySelectorAll('.scroll')].every(box => box.scrollWidth <= box.clientWidth)
    """)
    page.emulate_media(media="print")
    assert card.locator("svg").is_visible() and not card.locator("input").is_visible()


def test_tables_sort_and_search_all_their_rows(pushed, open_page):
    table = open_page(pushed.report).locator("#accounts")
    assert all(user.startswith("bot") for user in column(table, 1))
    assert "Showing 10 of 212." in table.inner_text()

    def sort_by(name):
        table.locator("th", has_text=name).locator("button").dispatch_event("click")

    sort_by("Rows")
    assert column(table, 3) == ["2"] * 8 + ["1"] * 2
    sort_by("Account")
    sort_by("Account")
    assert column(table, 1)[:3] == ["u199", "u198", "u197"]
    table.locator("input").fill("U1")
    assert column(table, 1)[:2] == ["u1", "u199"], "the account asked for comes first"
    table.locator(".more").click()
    assert len(column(table, 1)) == 111
    table.locator("input").fill("is a bot")
    assert len(column(table, 1)) == 12
    table.locator("input").fill("nobody")
    assert "Nothing matches." in table.inner_text()


def test_ids_and_titles_stay_text(awkward_texts, planted, scanned, open_page):
    # One long word must not widen a phone's page either.
    item, title = "".join(awkward_texts[:2]) + "w" * 80, " ".join(awkward_texts[2:])
    users = [f"bot{text}" for text in awkward_texts]
    frame = planted({item: 5}, size=8).replace({f"bot0-{n}": user for n, user in enumerate(users)})
    result = scanned(frame, items=pd.DataFrame({"item": [item], "title": [title]}))
    page = open_page(result.to_html(), PHONE)
    assert f"item {item} ({title})" in page.text_content(".finding")
    assert page.text_content("h3 bdi") == title
    assert awkward_texts[2] in page.get_attribute("#campaign-1 svg", "aria-label")
    assert set(users) <= set(column(page.locator("#accounts"), 1))
    assert page.locator("main :is(script, img, b)").count() == 0
    page.fill("#accounts input", awkward_texts[3])
    assert column(page.locator("#accounts"), 1) == [users[3]]


def test_a_large_clean_log_has_a_bounded_table_and_no_alarm(scanned, open_page):
    size = Table.limit + 500
    frame = pd.DataFrame({"user": [f"u{n}" for n in range(size)], "item": "a"})
    page = open_page(scanned(frame).to_html())
    assert "doesn't prove the log clean" in page.inner_text(".finding:not(.alarm)")
    assert page.locator("h2").all_text_contents() == ["Accounts", "Scores", "How the log was read"]
    footer = page.inner_text("#accounts > p")
    assert "Showing 10 of 1,000" in footer and "first 1,000 of 1,500 accounts" in footer


def test_a_notebook_shows_the_working_page_in_a_frame(pushed, open_page):
    page = open_page(f"<link rel=icon href=data:,><h1>Notebook</h1>{pushed._repr_html_()}")
    frame = page.frame_locator("iframe")
    frame.locator("#accounts input").fill("bot0-3")
    frame.locator("#accounts a").click()
    assert frame.locator("#campaign-1:target").count() == 1
    assert page.locator("h1").all_text_contents() == ["Notebook"]
