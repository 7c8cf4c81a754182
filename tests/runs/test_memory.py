import threading
import tracemalloc

import numpy as np
import pytest

from shillscan.auditing import memory
from shillscan.errors import InputError
from shillscan.log import generate_log
from shillscan.models import EASE, LightGCN
from shillscan.runs import room
from shillscan.runs.parallel import run_tasks
from shillscan.runs.runner import Runner


def test_an_audit_that_cant_fit_never_starts(site, monkeypatch, capsys):
    monkeypatch.setenv(room.OVERRIDE, "0.0001")
    assert site.audit() == 2
    assert "60 users and 80 items needs about" in capsys.readouterr().err
    assert not site.fits() and not (site.path / "out").exists()


@pytest.mark.parametrize(("room_for", "at_once"), [(1.1, 1), (4, 3), (100, 8)])
def test_fewer_trials_run_where_memory_is_short(small_world, monkeypatch, room_for, at_once):
    log, runner = small_world[0], Runner(8)
    need = memory.trial_bytes(log, LightGCN(), False)
    monkeypatch.setattr(memory, "free_memory", lambda: room_for * need)
    memory.fit_in_memory(log, {"ease": EASE(), "lightgcn": LightGCN()}, {}, runner)
    assert runner.at_once == at_once


def test_the_few_that_run_share_all_the_threads():
    def work(task, threads):
        return threading.get_ident(), threads

    idents, threads = zip(*run_tasks(None, work, range(21), 8, at_once=2), strict=True)
    assert len(set(idents)) <= 2 and threads == (4,) * 20 + (8,)


def test_the_estimate_is_near_a_fits_peak():
    model = LightGCN(steps=1, decay=0)
    log = generate_log(4000, 2000, 60_000)[0]
    model.fit(log)
    tracemalloc.start()
    try:
        model.fit(log.take(np.arange(len(log))))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.8 * peak < memory.trial_bytes(log, model, False) < 1.6 * peak


def test_the_tightest_group_limit_counts(tmp_path, monkeypatch):
    for group, limit in (("jobs", "5000"), ("jobs/ours", "max")):
        (tmp_path / group).mkdir()
        (tmp_path / group / "memory.max").write_text(f"{limit}\n")
        (tmp_path / group / "memory.stat").write_text("anon 1000\nfile 3000\n")
    (tmp_path / "membership").write_text("0::/jobs/ours\n")
    monkeypatch.setattr(room, "_CGROUPS", tmp_path)
    monkeypatch.setattr(room, "_MEMBERSHIP", tmp_path / "membership")
    assert room.free_memory() == 4000


@pytest.mark.parametrize("given", ["lots", "0", "nan"])
def test_a_bad_figure_for_free_memory(monkeypatch, given):
    monkeypatch.setenv(room.OVERRIDE, given)
    with pytest.raises(InputError, match="must be a number"):
        room.free_memory()
