"""The same small log in every form."""

import bz2
import gzip
import io
import json
import subprocess
import sys
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from xopen import xopen

from shillscan.log import read_held_out, read_log
from shillscan.log.tables.text import SAMPLE_BYTES

CSV = (
    "user,item,rating,timestamp\n007,Café,4.5,1700000000\n7,b2,1,1700000060\nZoë,b2,3,1700000120\n"
)
BODY = CSV.partition("\n")[2]
ROWS = [
    ("007", "Café", 4.5, "2023-11-14T22:13:20"),
    ("7", "b2", 1.0, "2023-11-14T22:14:20"),
    ("Zoë", "b2", 3.0, "2023-11-14T22:15:20"),
]


def frame():
    return pd.read_csv(io.StringIO(CSV), dtype={"user": str})


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def with_text(cell, delimiter=","):
    first, *rest = CSV.replace(",", delimiter).splitlines()
    return "\n".join([f"review{delimiter}{first}", *(f"{cell}{delimiter}{line}" for line in rest)])


TEXTS = {
    **{f"header {d!r}": CSV.replace(",", d) for d in (",", "\t", ";", "|", " ", "::", ", ", "   ")},
    **{f"bare {d!r}": BODY.replace(",", d) for d in (",", "\t", ";", "|", " ", "::", " \t")},
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r\n", 2),
    "no last line end": CSV.strip(),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CSV).encode("utf-16-be"),
    "windows-1252": CSV.encode("cp1252"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "bare decimal commas": BODY.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CSV.replace("4.5", '"4,5"'),
    "empty rows": "\n\n" + CSV.replace("\n", "\n\n,,,\n  \n"),
    "title": "Ratings export, March 2024\nShop: 12\n\n" + CSV,
    "padded title": "Ratings,,,\n,,,\n" + CSV,
    "title without header": "# user ratings\n" + BODY,
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "trailing delimiter": CSV.replace("\n", ",\n"),
    "trailing delimiter in rows": CSV.partition("\n")[0] + "\n" + BODY.replace("\n", ",\n"),
    "trailing delimiter in header": CSV.replace("\n", ",\n", 1),
    "free text": with_text('"Good; ""really"",\n\nvery | good"'),
    "backslash quotes": with_text('"a \\"b\\" c"'),
    "unquoted quotes": with_text('"Great" she said', "\t"),
    "inch marks": with_text('a 5" disk'),
    "stray NUL": with_text("padded\0"),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "gzip of utf-16": gzip.compress(CSV.encode("utf-16")),
    "zip": zipped({"data/log.csv": CSV, "__MACOSX/data/._log.csv": "x"}),
    "recbole": "user_id:token\titem_id:token\trating:float\ttimestamp:float\n"
    + BODY.replace(",", "\t"),
    "json lines": frame().to_json(orient="records", lines=True),
    "json array": frame().to_json(orient="records", indent=2),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_forms_give_the_same_rows(form, write, rows):
    log = read_log(write(TEXTS[form]))
    assert rows(log) == ROWS
    assert (log.reading.rows, log.reading.skipped) == (3, {})


def test_zstd(tmp_path, rows):
    with xopen(tmp_path / "log.csv.zst", "wb", threads=0) as file:
        file.write(CSV.encode())
    assert rows(read_log(tmp_path / "log.csv.zst")) == ROWS


def test_a_named_encoding(write, rows):
    assert rows(
        read_log(write("user,item\n山田,本\n".encode("shift_jis")), encoding="shift_jis")
    ) == [("山田", "本")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("offset", [-1, 0, 70_000])
def test_the_first_accent_may_come_late(encoding, offset, write):
    start = "user,item,text\nu,a,".ljust(SAMPLE_BYTES + offset - 1, "x") + "\n"
    log = read_log(write(f"{start}é,b,\n".encode(encoding)))
    assert log.user_ids.tolist() == ["u", "é"]
    assert ("Windows-1252" in " ".join(log.reading.notes)) == (encoding == "cp1252")


def test_no_break_spaces_in_numbers_make_no_adjacency_list(write, rows):
    log = read_log(write("1\t2\t3\t881\xa0250\xa0949\n2\t3\xa0020\t4\t891\xa0717\xa0742\n"))
    assert rows(log)[0] == ("1", "2", 3, "1997-12-04T15:55:49")


def test_a_ruled_line_below_the_header(write, rows):
    log = read_log(write(CSV.replace("\n", "\n----,----,------,---------\n", 1)))
    assert (rows(log), log.reading.skipped) == (ROWS, {"ruled line": 1})


def test_stray_quotes_swallow_no_rows(write, rows):
    log = read_log(write('user\titem\ttext\nu1\ta\t"so\nu2\tb\tfine\nu3\tc\t12"\n'))
    assert rows(log) == [("u1", "a"), ("u2", "b"), ("u3", "c")]


def test_a_quoted_cell_whose_lines_look_like_rows(write, rows):
    log = read_log(write('user,item,text\n"u1",a,"so\nu2,b,fine"\n"u3",c,x\n'))
    assert rows(log) == [("u1", "a"), ("u3", "c")]
    assert "Lines that continue a quoted cell: 1." in log.reading.lines()


def test_one_long_last_row_hides_no_rows(write):
    text = (
        "user,item,text\n" + "".join(f"u{n},a,x\n" for n in range(60)) + 'z,b,",' + "x" * 3_000_000
    )
    assert len(read_log(write(text + '"\n'))) == 61


@pytest.mark.parametrize("name", ["log.parquet", "a[1]*?.parquet", "it's; --.data"])
def test_parquet_paths_are_literal(name, tmp_path, rows):
    frame().assign(user="other").to_parquet(tmp_path / "a1xy.parquet")
    with (tmp_path / name).open("wb") as file:
        frame().to_parquet(file)
    assert rows(read_log(tmp_path / name)) == ROWS


def test_a_partitioned_parquet_folder(tmp_path, rows):
    frame().to_parquet(tmp_path / "log", partition_cols=["user"])
    (tmp_path / "log" / "_SUCCESS").touch()
    assert sorted(rows(read_log(tmp_path / "log"))) == ROWS


def test_a_workbook_with_a_title_and_a_cover_sheet(tmp_path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    sheet.append(["Our ratings"])
    sheet.append([])
    sheet.append(["User ID", "Product ID", "Stars", "Date", "Comment"])
    for user, item, rating, time in ROWS:
        user = 7 if user == "7" else user
        sheet.append([user, item, rating, datetime.fromisoformat(time), 'two\n"lines"'])
    book.save(tmp_path / "log.xlsx")
    log = read_log(tmp_path / "log.xlsx")
    assert rows(log) == ROWS
    assert "'Data'" in log.reading.warnings[0]


TABLES = {
    "pandas": frame,
    "objects": lambda: frame().astype(object).assign(user=pd.Series(["007", 7, "Zoë"])),
    "categories": lambda: frame().astype("category"),
    "index": lambda: frame().set_index(["user", "item"]),
    "unnamed": lambda: frame().set_axis(range(4), axis=1),
    "nullable": lambda: frame().convert_dtypes(),
    "arrow-backed": lambda: frame().convert_dtypes(dtype_backend="pyarrow"),
    "zoned": lambda: frame().assign(
        timestamp=lambda f: pd.to_datetime(f.timestamp, unit="s", utc=True).dt.tz_convert("Japan")
    ),
    "nanoseconds": lambda: frame().assign(
        timestamp=lambda f: pd.to_datetime(f.timestamp, unit="s").dt.as_unit("ns")
    ),
    "odd names": lambda: frame().assign(**{'x"); DROP TABLE cells; --': 1.5j}),
    "polars": lambda: pl.from_pandas(frame()),
    "lazy polars": lambda: pl.from_pandas(frame()).lazy(),
    "arrow": lambda: pa.Table.from_pandas(frame()),
    "arrow stream": lambda: pa.Table.from_pandas(frame()).to_reader(),
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables_give_the_same_rows(kind, rows):
    assert rows(read_log(TABLES[kind]())) == ROWS


def test_tables_need_no_pyarrow():
    code = """if True:
        import sys
        class Absent:
            def find_spec(name, *rest):
                if name == "pyarrow":
                    raise ModuleNotFoundError(name=name)
        sys.meta_path.insert(0, Absent)
        import pandas, polars
        from shillscan.log import read_log
        for library in (pandas, polars):
            log = read_log(library.DataFrame({"user": ["a", "b"], "item": [1, 2]}))
            assert log.item_ids.tolist() == ["1", "2"]
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("kind", ["category", object, "str"])
def test_a_missing_id_in_a_table(kind, rows):
    log = read_log(pd.DataFrame({"user": pd.Series(["a", None], dtype=kind), "item": 1}))
    assert (rows(log), log.reading.skipped) == ([("a", "1")], {"no user": 1})


def test_a_log_is_returned_as_it_is(write):
    log = read_log(write(CSV))
    assert read_log(log) is log


def test_a_sparse_matrix_keeps_its_stored_zeros(rows):
    matrix = sparse.csr_array(([5, 0, 8], ([0, 0, 2], [1, 3, 1])))
    assert rows(read_log(matrix)) == [("0", "1", 5), ("0", "3", 0), ("2", "1", 8)]
    assert rows(read_log(sparse.csc_matrix(np.eye(2, dtype=bool)))) == [("0", "0"), ("1", "1")]


def test_adjacency_lists(write, rows):
    log = read_log(write("0 4 5 6 7 \n1 5\n2\n3 4 9\n"))
    assert rows(log) == [*(("0", item) for item in "4567"), ("1", "5"), ("3", "4"), ("3", "9")]
    assert (log.reading.rows, log.reading.skipped) == (8, {"no item": 1})
    even = write("0 1 2\n1 3 4\n", "test.txt")
    pairs = [("0", "1"), ("0", "2"), ("1", "3"), ("1", "4")]
    assert rows(read_held_out(even, log)) == rows(read_log(even, layout="adjacency")) == pairs


def test_amazon_reviews(write, rows):
    reviews = [
        {"reviewerID": "A1", "asin": "0439023483", "reviewerName": "Al", "helpful": [0, 1]},
        {"overall": 2.0, "asin": "B2", "reviewerID": "A2", "reviewTime": "07 22, 2014"},
    ]
    reviews[1] |= {"unixReviewTime": 1405987200, "style": {"Size:": "L"}}
    path = write(gzip.compress("\n".join(map(json.dumps, reviews)).encode()), "reviews.json.gz")
    assert rows(read_log(path)) == [
        ("A1", "0439023483", None, None),
        ("A2", "B2", 2, "2014-07-22T00:00:00"),
    ]


def test_amazon_ratings_with_the_product_first(write, rows):
    log = read_log(write("0439023483,A3OOYLRVXARNTE,5.0\nB000BYTMC2,AUHVB1UO7ZO8A,1.0\n"))
    assert rows(log)[0] == ("A3OOYLRVXARNTE", "0439023483", 5)


def test_a_json_key_that_comes_late(write):
    log = read_log(write('{"user": 1, "item": 2}\n' * 1500 + '{"user": 1, "item": 3, "stars": 2}'))
    assert log.ratings[-1] == 2
