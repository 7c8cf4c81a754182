"""Generated logs survive every format, and both text parsers agree."""

import csv
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from shillscan.errors import InputError
from shillscan.log import generate_log, log_table, read_log
from shillscan.log.tables import delimited, plain, text


def as_text(suffix="csv", encoding="utf-8", **options):
    def save(table, folder):
        path = folder / f"log.{suffix}"
        with xopen(path, "wb", threads=0) as file:
            file.write(table.to_csv(index=False, **options).encode(encoding))
        return path

    return save


def as_file(method, suffix, **options):
    def save(table, folder):
        getattr(table, method)(folder / f"log.{suffix}", index=False, **options)
        return folder / f"log.{suffix}"

    return save


FORMATS = {
    "csv": as_text(),
    "tsv": as_text(sep="\t", lineterminator="\r\n", encoding="utf-16"),
    "semicolons": as_text(sep=";", encoding="utf-8-sig", quoting=csv.QUOTE_ALL),
    "pipes": as_text("csv.gz", sep="|"),
    "spaces": as_text("csv.zst", sep=" "),
    "zip": as_file("to_csv", "zip"),
    "parquet": as_file("to_parquet", "parquet"),
    "json": as_file(
        "to_json", "jsonl", orient="records", lines=True, date_format="iso", date_unit="us"
    ),
    "xlsx": as_file("to_excel", "xlsx"),
    "pandas": lambda table, folder: table,
    "polars": lambda table, folder: pl.from_pandas(table),
    "arrow": lambda table, folder: pa.Table.from_pandas(table),
}
IDS = st.text("07ae.,;|'\" é山😀", min_size=1, max_size=20).filter(lambda id_: id_ == id_.strip())


@st.composite
def logs(draw):
    seed = draw(st.integers(0, 1000))
    log, _ = generate_log(6, 8, 20, seed, ratings=draw(st.booleans()), times=draw(st.booleans()))
    rng = np.random.default_rng(seed)
    log = log.take(rng.integers(len(log), size=30))
    gaps = rng.random(len(log)) < draw(st.sampled_from([0, 0.2]))
    if log.ratings is not None:
        log = replace(log, ratings=np.where(gaps, np.nan, log.ratings))
    if log.times is not None:
        late = rng.integers(draw(st.sampled_from([1, 1000])), size=len(log)).astype("m8[ms]")
        log = replace(log, times=np.where(gaps[::-1], np.datetime64("NaT"), log.times + late))
    users, items = (draw(st.lists(IDS, min_size=n, max_size=n, unique=True)) for n in (6, 8))
    return replace(log, user_ids=np.array(users, object), item_ids=np.array(items, object))


@pytest.mark.parametrize("form", FORMATS)
@settings(max_examples=6, derandomize=True, deadline=None)
@given(log=logs())
def test_round_trip(form, log, tmp_path_factory, rows):
    back = read_log(FORMATS[form](log_table(log), tmp_path_factory.getbasetemp()))
    assert rows(back) == rows(log)
    assert back.user_ids.tolist() == sorted(set(back.user_ids))


@pytest.mark.parametrize("iso", [False, True])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_the_shortcut_agrees_with_duckdb(iso, quoting, tmp_path, monkeypatch, rows):
    log, _ = generate_log(300, 200, 3000)
    # Ids of many lengths, so that blocks differ in their number of words.
    ids = np.array([f"é{'x' * (n // 6)}{n}" for n in range(300)], object)
    log = replace(log, user_ids=ids).take(np.argsort(log.users))
    table = log_table(log).assign(**{"timestamp": log.times} if iso else {})
    path = as_text(quoting=quoting)(table, tmp_path)
    monkeypatch.setattr(text, "BLOCK", 5000)
    with monkeypatch.context() as patch:
        patch.setattr(delimited.DelimitedTable, "load_text", None)
        quick = read_log(path)
    monkeypatch.setattr(delimited, "load_plain", lambda *arguments: None)
    assert rows(quick) == rows(log)
    assert quick.fingerprint() == read_log(path).fingerprint()


def test_ids_that_share_a_hash_stay_apart(write, monkeypatch):
    monkeypatch.setattr(plain, "_MIXER", np.uint64(0))
    log = read_log(write("user,item\nfirst-long-id,item-number-1\nother-long-id,item-number-2\n"))
    assert (log.n_users, log.n_items) == (2, 2)


CELLS = st.one_of(
    st.text('a7 "é', max_size=3),
    st.text('a7 ",\n', max_size=4).map(lambda cell: '"' + cell.replace('"', '""') + '"'),
)
TIMES = st.sampled_from(["", "1700000000", "999999999", '"1700000001"', "0", "2024-01-05", "x"])


@settings(max_examples=35, derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS, TIMES, CELLS), min_size=1, max_size=2))
def test_the_parsers_agree_on_odd_cells(tmp_path_factory, rows, lines):
    path = tmp_path_factory.getbasetemp() / "odd.csv"
    path.write_text("\n".join(["user,item,time,text", "u,i,,t", *map(",".join, lines)]), "utf-8")

    def outcome():
        try:
            return rows(read_log(path))
        except InputError as error:
            return str(error)

    quick = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "load_plain", lambda *arguments: None)
        assert quick == outcome()
