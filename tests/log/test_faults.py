"""Bad input gets one message that names the cause."""

import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from shillscan.errors import InputError
from shillscan.log import read_log
from shillscan.log.tables import text as text_module

GOOD = "user,item,rating\nu1,a,5\n"
LONG = GOOD + "".join(f"u{n},a,4\n" for n in range(5000))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("user,item\n", "no data rows"),
        ("user,item\n,a\n", r"no usable rows \(no user: 1\)"),
        ("user\nu1\n", "one column"),
        (GOOD + "u2,b\nu3,c,1\n", r"log.csv, line 3, column 3 \('rating'\).* 2 fields, not 3"),
        (GOOD + "u2,b,4,5\nu3,c,1\n", "line 3, column 4.* 4 fields, not 3"),
        (LONG + "u2", "line 5003, column 2"),
        (LONG + "u2,b,good\n", "line 5003, column 3 .*'good' isn't a rating"),
        ("Title\n\n" + GOOD + "\n,,\nu2,b,inf\n", "line 7, column 3"),
        ('user,item,rating,text\nu,a,5,"x\ny"\nv,b,?!,z\n', "line 4, column 3"),
        (GOOD + 'u2,"b,4\nu3,c,1\n', "line 3, column 2.*quote isn't closed"),
        (GOOD + 'u2,b,"4\n', "line 3, column 3"),
        ('user,item,text\nu,a,"x,y"\nv,b,"z\nw,c,z\n', "line 3, column 3.*not to be closed"),
        ('user,item,text\nu,a,"x,y"\nv,b,"z\nw,c,"z"\n', "line 3, column 3.*not to be closed"),
        (GOOD + 'u2,"b"c,4\n', "line 3, column 2.*closing quote"),
        (GOOD + 'u2,b,"1,234"\n', "line 3.*decimal comma or a thousands"),
        (GOOD + "x" * 5000 + ",b,4\n", "line 3, column 1.*4,096 characters"),
        ("1 2 5\n1 3 4\n2 2\n", "line 3, column 3"),
        ("1 2 5\n2 3 4\n3 2\n", "line 3, column 3.*--layout adjacency"),
        ("user,item\nu,a,5\nv,b,4\n", "line 2, column 3"),
        ('{"user": 1, "item": 2}\n\n{"user": 1, item}\n', "line 3, column 13"),
        ('{"user": 1, "item": 2, "rating": 1}\n\n{"user": 1, "item": 2, "rating": "x"}', "line 3"),
        ("[]", "must hold objects"),
        ("[[1, 2, 5], [3, 4, 4]]", "must hold objects"),
        ('{"data": [{"user": 1, "item": 3}]}', "Each object at the top level"),
        ('{"user": 1, "items": [3]}\n{"user": 2, "items": [3, 4]}', "line 2.*several values"),
        ('{"user": {"0": 1, "1": 2}, "item": {"0": 3, "1": 4}}', "several values"),
        (",0,1\n0,10,2\n1,11,3\n", "row numbers in column 1"),
        (b"ARROW1\0\0\xff\xff\xff\xff\xb8\0\0\0\x10\0\0\0\x01\x02", "binary data"),
        ("user,item,date\nu,a,24-03-15\nu,b,24-03-02\n", "line 2.*may start with its year"),
        (bytes(2000), "binary data"),
        (b"user,item\n\x81\x8d,a\n", "--encoding"),
        ((GOOD + "é,a,5\n" + "u,a,5\n" * 30_000).encode() + b"\xe9,a,5", "line 30004.*isn't utf-8"),
        (gzip.compress(LONG.encode())[:-20], "can't be read"),
        (b"PK\x03\x04 broken", "can't be read"),
        (b"PAR1\x15 broken", "can't be read"),
        (b"\xd0\xcf\x11\xe0 broken", "can't be read as a workbook"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_bad_files(content, message, write):
    with pytest.raises(InputError, match=message):
        read_log(write(content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"user_col": "who"}, "no column 'who'. It has column 1"),
        ({"user_col": 9}, "columns 1 to 3"),
        ({"user_col": 1, "item_col": "user"}, "two roles"),
        ({"scale": (5, 1)}, "lowest rating and then"),
        ({"scale": (1, 4)}, "line 2.*outside the scale"),
        ({"like_above": 5}, "leaves no likes"),
        ({"like_above": float("nan")}, "finite"),
        ({"like_above": 3, "rating_col": "none"}, "need ratings"),
        ({"like_events": "buy"}, "needs an event column"),
        ({"time_format": "soon"}, "Unknown --time-format"),
        ({"encoding": "klingon"}, "klingon"),
        ({"layout": "wide"}, "Unknown --layout"),
    ],
)
def test_bad_options(options, message, write):
    with pytest.raises(InputError, match=message):
        read_log(write(GOOD), **options)


def test_sources_that_are_not_logs(tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "doesn't exist"),
        (tmp_path / "*.csv", "doesn't exist"),
        (tmp_path, "folder without Parquet"),
        (42, "Give a path"),
        (pd.DataFrame(), "no columns"),
        (pd.DataFrame({"user": [], "item": []}), "no data rows"),
    ]:
        with pytest.raises(InputError, match=message):
            read_log(source)


def test_a_cut_off_zstd_file(tmp_path):
    path = tmp_path / "log.zst"
    with xopen(path, "wt", threads=0) as file:
        file.write(LONG)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="can't be read"):
        read_log(path)


def test_a_zip_of_several_files(write):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.csv", GOOD)
        archive.writestr("b.csv", GOOD)
    with pytest.raises(InputError, match=r"2 files.*a\.csv"):
        read_log(write(buffer.getvalue()))


def test_workbook_faults(tmp_path):
    book = openpyxl.Workbook()
    for row, cells in [(3, ["user", "item", "rating"]), (4, ["u", "a", 5]), (6, ["u", "b", "x"])]:
        for column, value in enumerate(cells, 1):
            book.active.cell(row, column, value)
    book.save(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="row 6, column 3"):
        read_log(tmp_path / "log.xlsx")
    book.active["XFD9000"] = 1
    book.save(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="XFD9000, over the limit"):
        read_log(tmp_path / "log.xlsx")


def test_limits(write, monkeypatch):
    with pytest.raises(InputError, match="line 5003: the line is over the limit"):
        read_log(write(LONG + "u,a," + "5" * text_module.MAX_LINE + "\n"))
    with pytest.raises(InputError, match="5,000 columns"):
        read_log(write("a," * 6000))
    monkeypatch.setattr(text_module, "SMALL_BYTES", 1000)
    with pytest.raises(InputError, match="200 times its size"):
        read_log(write(gzip.compress(b"u,a\n" * 100_000)))
    monkeypatch.setattr(text_module, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="size limit"):
        read_log(write(LONG))


PIECES = [*',,,\n\n\n;\t |"\\#{[-:/.\r\0é', "::", "user", "item", "rating", "time", "5", "12", "u1"]


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.sampled_from(["", "user,item\n", "user,item,rating,time\nu,i,4,2024-01-01\n"]),
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
)
def test_any_text_is_accounted_for_or_refused(tmp_path_factory, start, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((start + text).encode())
    try:
        log = read_log(path)
    except InputError as error:
        assert "any.csv" in str(error)
    else:
        assert len(log) + sum(log.reading.skipped.values()) == log.reading.rows
