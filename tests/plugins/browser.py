"""Headless Chromium for the tests of any page: the fixture `open_page`."""

import shutil
from pathlib import Path

import pytest

DESKTOP = 1200


@pytest.fixture(scope="module")
def chromium():
    """Lasts a module, not the session: Playwright occupies the thread's event loop meanwhile."""
    binary = shutil.which("chromium") or shutil.which("chromium-browser")
    if binary is None:
        pytest.skip("Chromium isn't on the PATH. On Debian: sudo apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=binary, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium, tmp_path):
    """Opens a file, or HTML text saved as one, and returns Playwright's page.

    The test fails if the page is wider than its window, or ever logs an error or a warning,
    throws, shows a dialog, or asks for anything but its own file.
    """
    context, faults = chromium.new_context(offline=True), []
    context.set_default_timeout(20_000)

    def open_one(source, width=DESKTOP):
        if not isinstance(source, Path):
            text, source = source, tmp_path / f"page-{len(context.pages)}.html"
            source.write_text(text, encoding="utf-8")
        address, page = source.resolve().as_uri(), context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda m: m.type in ("error", "warning") and faults.append(m.text))
        page.on("pageerror", lambda error: faults.append(f"threw {error}"))
        page.on("dialog", lambda dialog: (faults.append("showed a dialog"), dialog.dismiss()))
        page.on("request", lambda r: r.url != address and faults.append(f"asked for {r.url}"))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_one
    context.close()
    assert not faults


@pytest.fixture(scope="session")
def awkward_texts():
    """Ids and titles that look like HTML, TeX, Rich markup, templates or formulas."""
    return [
        "<script>alert(1)</script>",
        '"><img src=x onerror=alert(1)>',
        "</svg></td><b>bold</b>",
        r"$\frac{1}{0$ 50% $x^2$",
        "[bold red]rich[/] [/oops]",
        "=SUM(A1:A9)",
        "{{ 7 * 7 }} {0} &amp;",
        "_under 映画 فيلم",
    ]
