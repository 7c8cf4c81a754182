"""Faults are named before any work, and the shipped files expand to the papers' grids."""

import re
from pathlib import Path

import pandas as pd
import pytest

import shillscan
from shillscan import InputError
from shillscan.log import generate_log, log_table, read_log
from shillscan.studies.data import DataSet
from shillscan.studies.declaration import read_study
from shillscan.studies.selection import on_gpu, select

SHIPPED = Path(__file__).parents[2] / "studies"
PART = "[parts.a]\ndata = 'small'\n"
DETECTION = f"{PART}kind = 'detection'\n"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (f"{PART}budgets = 5", "[parts.a]: Unknown key budgets. Did you mean budget?"),
        (f"{PART}blocks = [{{atack = 'copy'}}]", "Unknown key atack"),
        (f"{PART}detector = 'pca'", "Unknown key detector"),
        (f"{PART}budget = [5, 0]", "budget can't be 0"),
        (f"{PART}budget = true", "budget can't be True"),
        (f"{PART}budget = 99999", "budget of 99999"),
        (f"{PART}view = []", "view can't be []"),
        (f"{PART}attack = 'cpy'", "Unknown attack 'cpy'"),
        (f"{PART}item = 'nothing'", "Unknown item 'nothing'"),
        (f"{PART}kind = 'scan'", "Unknown kind 'scan'"),
        (f"{PART}set.model.los = 'bce'", "Unknown setting set.model.los"),
        (f"{PART}set.model.loss = ['bpr', 'hinge']", "model.loss can't be 'hinge'"),
        (f"{PART}set.allocation.beta = 0.3", "Unknown setting set.allocation.beta"),
        (f"{PART}blocks = [{{}}, {{model = 'ease', set.model.layers = 2}}]", "set.model.layers"),
        (f"{PART}set.loss = 'bce'", "set.loss can't be 'bce'"),
        (f"{PART}set = 3", "set can't be 3"),
        (f"{PART}metrics = 'f1'", "Unknown metric 'f1'"),
        (f"{PART}columns = 'colour'", "'colour'"),
        (f"{PART}x = 'attack'", "x can't be 'attack'"),
        (f"{PART}baseline = {{allocation = 'all'}}", "Unknown baseline allocation 'all'"),
        (f"{PART}model = 'ease'\ndefence = 'apr'", "ease can't use the defence apr"),
        (f"{PART}kind = 'paths'\nhops = 4", "hops can't be 4"),
        (f"{PART}kind = 'costs'\nattack = 'worst-case'", "named attack"),
        (f"{DETECTION}attack_size = 10", "attack_size can't be 10"),
        (f"{DETECTION}detector = 'fap'", "needs labelled above 0"),
        (f"{DETECTION}set.data.core = 5", "Unknown setting set.data.core"),
        ("[parts.a]\nmodel = 'ease'", "The key data is missing"),
        ("[parts.a]\ndata = 'large'", "Unknown data 'large'"),
        ("[parts.'../a']\ndata = 'small'", "A part's name"),
        (f"read.user_column = 1\n{PART}", "[data.small]: Unknown key read.user_column"),
        (f"test = 'absent.csv'\n{PART}", "absent.csv, which doesn't exist"),
        ("", "The key parts is missing"),
        ("[parts", "isn't a TOML file"),
    ],
)
def test_a_fault_is_named_before_any_work(write_study, tmp_path, text, named):
    sound = "\n[parts.first]\ndata = 'small'\n" if "[parts.a]" in text else ""
    path = write_study(text.replace("[parts.a]", f"{sound}[parts.a]"))
    with pytest.raises(InputError, match=re.escape(named)):
        shillscan.study(path, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"part": "b"}, "Unknown part 'b'"),
        ({"only": {"colour": "red"}}, "'colour'"),
        ({"only": {"attack": "random"}}, "Unknown attack in --only 'random'"),
        ({"seeds": 0}, "--seeds can't be 0"),
        ({"settings": {"detector.share": 0.1}}, "Unknown setting detector.share"),
        ({"settings": {"model.steps": "many"}}, "model.steps can't be 'many'"),
    ],
)
def test_a_wrong_option_is_named(run_study, options, named):
    with pytest.raises(InputError, match=re.escape(named)):
        run_study(PART, **options)


def test_options_narrow_the_parts_that_they_apply_to():
    uba = read_study(SHIPPED / "uba.toml")
    only = {"attack": ["copy"], "view": ["0.50", "0.2"]}
    names = ["table1-ml1m", "views", "paths"]
    views, paths = select(uba, names, only, 2, {"allocation.cap": "3"})
    assert (views.cells, views.seeds, views.values["view"]) == (8, 2, [0.2, 0.5])
    assert views.values["allocation.cap"] == ["3"]
    assert paths.blocks == uba.parts["paths"].blocks
    placed = on_gpu([views])[0].values
    assert placed["model.device"] == ["cuda"] and "attack.device" not in placed


def test_every_shipped_study_expands_and_builds_all_its_cells(tmp_path):
    log = log_table(generate_log(users=120, items=80, rows=3_000, seed=2)[0])
    items = dict(zip(log["item"].value_counts().index[10:], ("68", "3116"), strict=False))
    log["item"] = log["item"].replace(items)
    likes, users = log[log["rating"] > 3], log["user"].drop_duplicates()
    tables = {
        "train": likes.iloc[200:],
        "valid": likes.iloc[:100],
        "test": likes.iloc[100:200],
        "ratings": log,
        "u": log,
        "users": pd.DataFrame({"user": users, "ml1m_user_id": users}),
        "target_users": users.to_frame(),
        "items": pd.DataFrame({"item": log["item"], "movie_id": log["item"]}).drop_duplicates(),
    }
    cells = {}
    for path in SHIPPED.glob("*.toml"):
        declared = read_study(path)
        for file in (tmp_path / f for data in declared.data.values() for f in data.files()):
            file.parent.mkdir(exist_ok=True)
            name = f"{file}.gz" if file.stem in ("train", "ratings") else file
            tables[file.stem].to_csv(name, index=False)
        checked = shillscan.study(path, data=tmp_path, seeds=1, dry_run=True)
        assert len(checked.findings) == len(declared.parts)
        cells |= {name: part.cells for name, part in declared.parts.items()}
    assert cells["table1-ml1m"] == cells["table1-yelp"] == 20 * 2, "and the clean row makes 21"
    assert cells["labelled"] == 3 * 4 * 6 * 5 * 2
    assert cells["paths"] == 3 * 2 * 3


def test_dislikes_are_joined_through_their_ids_and_add_no_like(tmp_path):
    files = {
        "likes.csv": "user,item,rating\na,x,5\nb,y,4\n",
        "all.csv": "user,item,rating\n1,7,1\n1,8,2\n1,9,5\n2,9,3\n2,6,1\n3,7,1\n4,7,1\n",
        "users.csv": "new,old\na,1\nb,2\nc,3\n",
        "items.csv": "new,old\nx,7\ny,8\nz,9\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    ids = {
        f"{kind}_ids": {"file": f"{kind}s.csv", "here": "new", "there": "old"}
        for kind in ("user", "item")
    }
    joined = DataSet(log="likes.csv", dislikes={"log": "all.csv", **ids}).read_log(tmp_path)
    rows = set(log_table(joined).itertuples(index=False, name=None))
    assert rows == {("a", "x", 5), ("b", "y", 4), ("a", "y", 2), ("b", "z", 3)}
    assert joined.likes.nnz == read_log(tmp_path / "likes.csv").likes.nnz
    with pytest.raises(InputError, match="adds no dislike"):
        DataSet(log="likes.csv", dislikes={"log": "all.csv"}).read_log(tmp_path)
