import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from shillscan.cli import main
from shillscan.log import generate_log, log_table

MODEL = '''
import os
import signal
import time
from pathlib import Path

import numpy as np

SHORTEST = 0


class Model:
    """Ignores accounts with few likes. All real ones have more, so a clean fit can't tell."""

    def __init__(self, shortest=0):
        self.shortest = shortest

    def fit(self, likes, seed):
        with open(HERE / "fits.txt", "a") as fits:
            fits.write(f"{os.getpid()}\\n")
        misbehave(likes)
        shortest = max(self.shortest, SHORTEST, int((HERE / "shortest.txt").read_text()))
        self.likes = likes.toarray()
        counted = self.likes[self.likes.sum(axis=1) >= shortest]
        noise = np.random.default_rng(seed).random((likes.shape[1],) * 2)
        self.together = counted.T @ counted + noise

    def score(self, users):
        return self.likes[users] @ self.together


def misbehave(likes):
    """With 15 fakes, do once what a marker file asks for."""
    if likes.shape[0] != 60 + 15:
        return
    for marker in HERE.glob("*.once"):
        try:
            marker.unlink()
        except FileNotFoundError:
            continue
        if marker.stem == "raise":
            raise RuntimeError("out of luck")
        os.kill(os.getpid(), getattr(signal, marker.stem))
        for _ in range(6000):
            time.sleep(0.01)
'''


class Site:
    """A folder with a log and a user's model, which counts its fits."""

    def __init__(self, path: Path, log) -> None:
        self.path, self.log = path, path / "log.csv"
        log.to_csv(self.log, index=False)
        (path / "mine.py").write_text(self.source)
        (path / "shortest.txt").write_text("0")

    @property
    def source(self):
        return f"{MODEL}\n\nHERE = Path({str(self.path)!r})\n"

    def fits(self):
        """The process of each fit since the last call."""
        file = self.path / "fits.txt"
        made = file.read_text().split() if file.exists() else []
        file.unlink(missing_ok=True)
        return made

    def arguments(self, *more, out="out", model="mine:Model"):
        grid = "--attack copy --item i07 --budget 10 --budget 15 --fillers 3 --seeds 2 --jobs 1"
        return ["audit", "log.csv", "--model", model, *grid.split(), "--out", out, *more]

    def audit(self, *more, **options):
        return main(self.arguments(*more, **options))

    def results(self, out="out"):
        return (self.path / out / "results.csv").read_text()


@pytest.fixture(scope="session")
def tiny_table():
    log, _ = generate_log(users=60, items=80, rows=2_400, seed=3, ratings=False)
    table = log_table(log)
    assert table["user"].value_counts().min() > 10
    return table


@contextmanager
def open_site(path, table):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path)
        patch.syspath_prepend(path)
        patch.setattr(sys, "dont_write_bytecode", True)
        # Wording and drawing the findings would take most of these tests' time.
        patch.setattr("shillscan.api.audit.audit_page", lambda *_, **__: "")
        patch.setattr("shillscan.api.audit.verdict", lambda *_, **__: [])
        yield Site(path, table)
    sys.modules.pop("mine", None)


@pytest.fixture
def site(tmp_path, tiny_table):
    with open_site(tmp_path, tiny_table) as opened:
        yield opened


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory, tiny_table):
    """The folder of a local run that nothing disturbed."""
    with open_site(tmp_path_factory.mktemp("unbroken"), tiny_table) as opened:
        assert opened.audit() == 0 and len(opened.fits()) == 6
    return opened.path / "out"


@pytest.fixture(scope="session")
def expected(unbroken):
    return (unbroken / "results.csv").read_text()
