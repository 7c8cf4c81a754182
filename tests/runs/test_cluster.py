"""Against a real scheduler and workers on loopback. The order of the tests saves starting some."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from shillscan.runs import cluster, keys, parcels

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Dask:
    def __init__(self, folder):
        self.folder, self.started = folder, []

    def start(self, *arguments):
        """Its folder isn't the site's, so it can't import the user's model."""
        with (self.folder / f"{len(self.started)}.log").open("w") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            self.started.append(subprocess.Popen(command, cwd=self.folder, stderr=log))

    def open(self):
        file = self.folder / "scheduler.json"
        self.start("scheduler", "--port=0", "--idle-timeout=600", "--scheduler-file", file.name)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    @property
    def workers(self):
        return [worker for worker in self.started[1:] if worker.poll() is None]

    def said(self, worker, text):
        return (self.folder / f"{self.started.index(worker)}.log").read_text().count(text)

    def staff(self, count):
        for worker in self.workers[count:]:
            worker.kill()
            worker.wait()
        for _ in range(count - len(self.workers)):
            self.start("worker", self.address, "--no-nanny", "--nthreads=1", "--local-directory=.")
        wait_until(lambda: all(self.said(worker, "Registered to") for worker in self.workers))

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with closing(Dask(tmp_path_factory.mktemp("dask"))) as running:
        running.open()
        yield running


def refusal(site, capsys, address, **options):
    assert site.audit("--cluster", address, **options) == 2
    return capsys.readouterr().err


def test_the_default_opens_no_port(site, monkeypatch):
    opened = []
    monkeypatch.setattr(socket.socket, "__init__", lambda *arguments, **_: opened.append(arguments))
    assert site.audit() == 0 and not opened


def test_a_missing_extra(site, capsys, monkeypatch):
    monkeypatch.setattr("shillscan.extras.find_spec", lambda _: None)
    assert 'pip install ".[cluster]"' in refusal(site, capsys, "no address")


def test_an_unreachable_scheduler(site, capsys, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        # It listens and never answers, like the dashboard's port.
        assert f"{address}: no answer" in refusal(site, capsys, address)
    assert f"Can't reach a Dask scheduler at {address}" in refusal(site, capsys, address)
    assert not (site.path / "out").exists()


def test_a_scheduler_without_workers(site, capsys, monkeypatch, dask):
    dask.staff(0)
    monkeypatch.setattr(cluster, "SECONDS_FOR_FIRST_WORKER", 0)
    assert f"Start one with: dask worker {dask.address}" in refusal(site, capsys, dask.address)


def test_results_equal_the_local_ones_and_the_log_travels_once(site, dask, monkeypatch):
    def pack(thing, modules):
        packed.append(parcels.pack(thing, modules))
        return packed[-1]

    dask.staff(2)
    packed = []
    monkeypatch.setattr(cluster, "pack", pack)
    before = [dask.said(worker, "Starting Worker plugin shillscan") for worker in dask.workers]
    more = ["--model", "itemknn", "--defence", "none", "--defence", "min-activity"]
    assert site.audit(*more, "--cluster", dask.address) == 0
    assert {str(worker.pid) for worker in dask.workers} & set(site.fits())
    assert site.audit(*more, out="local") == 0
    assert site.results() == site.results("local")
    assert sum(b"user_ids" in parcel for parcel in packed) == 1 < len(packed)
    after = [dask.said(worker, "Starting Worker plugin shillscan") for worker in dask.workers]
    assert after == [count + 1 for count in before]


def test_a_worker_is_killed_midway(site, dask, expected):
    dask.staff(2)
    (site.path / "SIGKILL.once").touch()
    assert site.audit("--cluster", dask.address) == 0
    assert len(dask.workers) == 1
    assert site.results() == expected


def test_the_last_worker_is_killed_and_another_joins(site, dask, expected):
    def replace():
        first.wait(180)
        dask.staff(1)

    dask.staff(1)
    [first] = dask.workers
    (site.path / "SIGKILL.once").touch()
    (replacing := threading.Thread(target=replace)).start()
    assert site.audit("--cluster", dask.address) == 0
    replacing.join()
    assert site.fits()[-1] == str(dask.workers[0].pid) != str(first.pid)
    assert site.results() == expected


@pytest.mark.parametrize("joins_late", [False, True])
def test_a_worker_with_another_version(site, capsys, monkeypatch, dask, joins_late):
    dask.staff(1)
    monkeypatch.setattr(cluster, "versions", lambda: keys.versions() | {"shillscan": "99.0"})
    if joins_late:
        monkeypatch.setattr(cluster.Cluster, "_check_workers", lambda _: None)
    assert "and this machine has 99.0" in refusal(site, capsys, dask.address)


def test_code_that_cant_travel(site, capsys, dask):
    dask.staff(1)
    locked = "import threading\nModel.lock = threading.Lock()\n"
    locked += "make = lambda lock=Model.lock: Model()\n"
    (site.path / "mine.py").write_text(site.source + locked)
    message = refusal(site, capsys, dask.address)
    assert "No module named 'mine'. Install its code on every worker" in message
    message = refusal(site, capsys, dask.address, model="mine:make")
    assert "can't be sent to the cluster" in message


def test_the_data_of_a_killed_run_is_freed(dask):
    def held():
        names = second._client.run(lambda dask_worker: list(dask_worker.plugins)).popitem()[1]
        return [name for name in names if name.startswith("shillscan")]

    dask.staff(1)
    first = cluster.Cluster(dask.address)
    name = first._send("data", [])
    with closing(cluster.Cluster(dask.address)) as second:
        assert held() == [name]
        first._client.close()
        wait_until(lambda: second._drop_orphans() or not held())


def test_all_workers_are_lost(site, capsys, monkeypatch, dask, expected):
    dask.staff(1)
    monkeypatch.setattr(cluster, "SECONDS_WITHOUT_WORKERS", 0)
    (site.path / "SIGKILL.once").touch()
    assert "lost all its workers" in refusal(site, capsys, dask.address)
    assert site.audit() == 0
    assert "Resumed" in capsys.readouterr().err
    assert site.results() == expected


def test_the_scheduler_is_lost(site, capsys, monkeypatch, dask):
    def kill_then_wait(*arguments):
        dask.started[0].kill()
        return wait(*arguments)

    wait = cluster.wait
    monkeypatch.setattr(cluster, "wait", kill_then_wait)
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 2)
    monkeypatch.setattr(cluster.Cluster, "_check_workers", lambda _: None)
    assert "Lost the Dask scheduler" in refusal(site, capsys, dask.address)
