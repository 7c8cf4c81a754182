"""Fetching, from a server of our own on the loopback address."""

import hashlib
import io
import socket
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import shillscan
from shillscan.api import fetch as fetching
from shillscan.cli import main

RATINGS = "1,10,4,900000000\n2,10,2,900000060\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if (body := self.server.files.get(self.path)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.withheld))
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def archive_of(name, data_set):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(f"{name}/{data_set.log}", RATINGS)
        for file in filter(None, (data_set.items, data_set.users, data_set.readme)):
            archive.writestr(f"{name}/{file}", "text")
    return buffer.getvalue()


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Stands in for GroupLens in every test."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.withheld = {}, [], 0
        for name, data_set in fetching.DATA_SETS.items():
            body = server.files[f"/{name}.zip"] = archive_of(name, data_set)
            ours = replace(data_set, sha256=hashlib.sha256(body).hexdigest())
            monkeypatch.setitem(fetching.DATA_SETS, name, ours)
        monkeypatch.setattr(fetching, "GROUPLENS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", fetching.DATA_SETS)
def test_a_data_set_is_downloaded_once(name, server):
    fetched = shillscan.fetch(name)
    assert len(shillscan.read_log(fetched.log)) == 2
    assert fetched.items.is_file()
    fetched.log.unlink()
    assert shillscan.fetch(name).log.read_text() == RATINGS
    assert server.asked == [f"/{name}.zip"]


def test_the_command_shows_the_terms_and_the_files(capsys, tmp_path):
    assert main(["fetch", "ml-100k", "--out", "sets"]) == 0
    printed = capsys.readouterr().out
    assert "Commercial use needs their permission" in printed
    assert "Don't pass it on" in printed
    assert (tmp_path / printed.partition("Log: ")[2].splitlines()[0]).read_text() == RATINGS


def test_offline(capsys, tmp_path, server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        closed = f"http://127.0.0.1:{listener.getsockname()[1]}"
    assert main(["fetch", "ml-1m", "--mirror", closed]) == 2
    message = capsys.readouterr().err
    assert "may be offline" in message
    assert "ml-1m.zip, and run this again" in message
    (tmp_path / "data" / "ml-1m.zip").write_bytes(server.files["/ml-1m.zip"])
    assert main(["fetch", "ml-1m", "--mirror", closed]) == 0
    assert server.asked == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"files": {"/ml-1m.zip": b"<html>Sign in</html>"}}, "wrong checksum, so nothing was kept"),
        ({"files": {}}, "answered 404"),
        ({"withheld": 100}, "broke off"),
    ],
)
def test_a_bad_download_leaves_nothing(change, message, server, tmp_path):
    vars(server).update(change)
    with pytest.raises(shillscan.InputError, match=message):
        shillscan.fetch("ml-1m")
    assert list((tmp_path / "data").iterdir()) == []


@pytest.mark.parametrize("file", ["ml-1m.zip", "ml-1m/ratings.dat"])
def test_changed_files_are_not_overwritten(file, tmp_path):
    shillscan.fetch("ml-1m")
    (tmp_path / "data" / file).write_text("mine")
    with pytest.raises(shillscan.InputError, match="Move it away"):
        shillscan.fetch("ml-1m")
    assert (tmp_path / "data" / file).read_text() == "mine"


def test_bad_arguments(tmp_path):
    (tmp_path / "file").touch()
    for name, options, message in [
        ("ml-2m", {}, "Choose ml-100k, ml-1m, ml-latest-small"),
        ("ml-1m", {"out": "file"}, "Can't write to file"),
        ("ml-1m", {"mirror": "/a/folder"}, "isn't an http or https address"),
    ]:
        with pytest.raises(shillscan.InputError, match=message):
            shillscan.fetch(name, **options)
