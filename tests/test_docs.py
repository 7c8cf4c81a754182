"""The examples in the README and the docs run as written, and the links lead somewhere.

A block whose first line is a comment with a file name is saved under that name. Commands are the
lines of `console` blocks that start with `$ shillscan`.
"""

import re
import shlex
import sys
from pathlib import Path

import pytest

import shillscan
from shillscan.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    blocks = BLOCK.findall(page.read_text())
    return [(kind, text) for kind, text in blocks if kind in ("python", "console", "toml")]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    # What `shillscan demo --out demo` writes, but smaller.
    log, items = shillscan.generate_log(users=200, items=150, rows=5_000, seed=0)
    shillscan.inject(log, items=items, budget=20, out="demo/data")
    if "demo/audit" in page.read_text():
        shillscan.audit(log, model="itemknn", attack="copy", seeds=2, out="demo/audit")
    namespace = {}
    for kind, text in examples(page):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            Path(named[1]).write_text(text)
        elif kind == "python":
            exec(text, namespace)
        else:
            commands = re.findall(r"^\$ shillscan (.*)", text.replace("\\\n", ""), re.MULTILINE)
            assert commands, text
            for command in commands:
                assert main(shlex.split(command)) == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_names_every_command_option_and_verb(capsys):
    reference = (ROOT / "docs" / "reference.md").read_text()
    commands = [name for name in app if not name.startswith("-")]
    for command in commands:
        main([command, "--help"])
    options = set(re.findall(r"--[a-z][a-z-]+[a-z]\b", capsys.readouterr().out))
    names = [*commands, *options, *shillscan.__all__]
    assert not [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", reference)]
