import importlib
import inspect
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import shillscan
from shillscan.cli import main
from shillscan.log import log_table
from shillscan.report.audit_command import how_to_repeat

api = importlib.import_module("shillscan.api.audit")
DEFAULTS = api.audit.__kwdefaults__
AWKWARD = [
    *("-5", "--seed", "--help", "-h", "--", "a b", "it's", '"$(echo ran)" `echo ran` $HOME;*'),
    *("=ls", "~", "two\nlines\r\t'\\", '["a", "b"]', "a,b", "null", "映画\u202e"),
]


def repeat(source="log.csv", read_options=None, **arguments):
    return how_to_repeat(
        DEFAULTS | arguments | {"source": source, "read_options": read_options or {}}, DEFAULTS
    )


def split_by_shell(command):
    if not shutil.which("bash"):
        pytest.skip("bash isn't on the PATH.")
    script = f"shillscan() {{ printf '%s\\0' \"$@\"; }}; {command}"
    printed = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    return printed.decode().split("\0")[:-1]


@pytest.fixture
def parsed(monkeypatch):
    """The arguments with which a shell command would call `audit`."""

    class CalledError(Exception):
        pass

    def record(source, **arguments):
        raise CalledError(arguments | {"source": source})

    def parse(command):
        monkeypatch.setattr(api, "audit", record)
        with pytest.raises(CalledError) as called:
            main(split_by_shell(command))
        return called.value.args[0]

    return parse


def test_defaults_and_what_changes_no_result_are_left_out():
    told = repeat(jobs=2, out="here", cluster="scheduler", settings={}, effort="quick")
    assert told["command"] == "shillscan audit log.csv --effort quick"
    assert told["python"] == "shillscan.audit('log.csv', effort='quick')"


def test_every_argument_comes_back_from_the_command_line(parsed):
    arguments = {
        "model": ["mf", "own:make"],
        "attack": ["copy", "none"],
        "allocation": ["all"],
        "defence": ["pca"],
        "item": ["7"],
        "budget": [10, 20],
        "effort": "quick",
        "breaking_point": False,
        "where": {"plan": "a=b"},
        "goal": "nuke",
        "timing": "burst",
        "fillers": 0,
        "view": 1 / 3,
        "seeds": 2,
        "split": "time",
        "settings": {"model.loss": "bce", "model.decay": "1e-05"},
        "seed": -3,
        "device": "cuda",
    } | {name: Path(f"-{name} .csv") for name in ("audience", "items", "users", "test", "valid")}
    assert set(DEFAULTS) - set(arguments) == {"jobs", "cluster", "out"}
    reading = {"scale": (-1e-05, 10.0), "like_above": -0.5, "like_events": "buy,cart"}
    reading |= {f"{role}_col": f"-{role}" for role in ("user", "item", "rating", "time", "event")}
    reading |= {"time_format": "%d %b", "encoding": "cp1252", "layout": "table"}
    assert set(inspect.signature(shillscan.read_log).parameters) == {"source", *reading}
    again = parsed(repeat(Path("-log.csv"), reading, **arguments)["command"])
    assert again.items() >= (arguments | reading | {"source": Path("-log.csv")}).items()


def test_ids_and_paths_stay_text(parsed, awkward_texts):
    ids, path = AWKWARD + awkward_texts, Path("my 'logs'/$(echo ran).csv")
    told = repeat(path, item=ids)
    assert told["command"].isprintable()
    assert split_by_shell(told["command"]) == told["words"][1:]
    again = parsed(told["command"])
    assert (again["item"], again["source"]) == (ids, path)


@pytest.mark.parametrize("text", ["--help", "--", '["a", "b"]'])
def test_a_lone_id_stays_text(text, parsed):
    assert parsed(repeat(item=text)["command"])["item"] == [text]


@pytest.mark.parametrize(
    ("arguments", "python_only", "call"),
    [
        ({"source": pd.DataFrame({"user": [1]})}, ["log"], "log"),
        ({"model": ["mf", object()]}, ["model"], "'log.csv', model=model"),
        ({"audience": ["a", 2]}, ["audience"], "'log.csv', audience=['a', 2]"),
        ({"where": {"plan": " a"}}, ["where"], "'log.csv', where={'plan': ' a'}"),
        (
            {"attack": "own:make", "settings": {"attack.size": 3}},
            ["settings"],
            "'log.csv', attack='own:make', settings={'attack.size': 3}",
        ),
    ],
)
def test_no_command_is_given_for_what_only_python_can_pass(arguments, python_only, call):
    told = repeat(**arguments)
    assert (told["command"], told["words"], told["python_only"]) == (None, None, python_only)
    assert told["python"] == f"shillscan.audit({call})"


def test_the_printed_command_gives_the_same_results(small_world, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    item, name = "-it's $5", "-my log.csv"
    log_table(small_world[0]).replace({"item": {"i008": item}}).to_csv(name, index=False)
    options = {"model": "itemknn", "attack": ["copy", "bandwagon"], "budget": [5, 60], "seeds": 2}
    options |= {"settings": {"model.neighbours": 40, "audience.size": 30}, "view": 0.5, "seed": 4}
    first = shillscan.audit(name, item=item, like_above=2, jobs=1, out="first", **options)
    assert first.results["hr"].nunique() > 2
    command = json.loads(Path("first/run.json").read_text())["repeat"]["command"]
    assert main([*split_by_shell(command), "--jobs", "1", "--out", "again"]) == 0
    assert Path("again/results.csv").read_bytes() == Path("first/results.csv").read_bytes()
    assert "\n\n".join(first.findings) in capsys.readouterr().out
