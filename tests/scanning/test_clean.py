import gzip
import json

import pandas as pd
import polars as pl
import pytest

from shillscan.api.scan import scan
from shillscan.errors import InputError
from shillscan.log import read_log

TEXTS = {
    "extra columns": [
        "Exported today\n",
        "review,user,item,rating,when\n",
        '"Good, ""really""",007,a,4.0,2024-01-01T10:00+02:00\n',
        "Buy it,bot1,a,5,2024-01-02T10:00+02:00\n",
        "no user here,,b,3,2024-01-03T10:00+02:00\n",
        "again,007,a,2,2024-01-04T10:00+02:00\n",
        "padded, bot1 ,b,1,2024-01-04T10:00+02:00\n",
    ],
    "quoted line ends": [
        "user,item,review\n",
        'bot1,a,"one\n\ntwo"\n',
        'u1,a,"three\n\nfour"\n',
        "\n",
        "bot2,b,five\n",
        "u2,b,six\n",
    ],
    "no header": ["u1::7::5::978300760\n", "bot1::7::5::978300761\n", "u2::8::1::978300762\n"],
    "semicolons": ["user;item;rating\n", "u1;a;4,5\n", "bot1;a;5,0\n", "u2;bé;1,5\n"],
    "adjacency": ["u1 1 2 3 4 5 6\n", "bot1 1 2\n", "u2\n", "u3 4 5 6\n"],
    "json": [
        json.dumps({"user": user, "item": 1, "more": {"tags": [1.0]}}) + "\n"
        for user in ("u1", "bot1", "u2")
    ],
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_keeps_every_other_line_as_it_was(form, by_name, tmp_path):
    source, clean = tmp_path / "log.txt", tmp_path / "new" / "clean.txt.gz"
    source.write_text("".join(TEXTS[form]), encoding="utf-8")
    scan(source, detector=by_name, clean=clean)
    kept = "".join(row for row in TEXTS[form] if "bot" not in row)
    assert gzip.decompress(clean.read_bytes()).decode() == kept
    assert source.read_text(encoding="utf-8") == "".join(TEXTS[form])
    assert list(clean.parent.iterdir()) == [clean]


@pytest.mark.parametrize("name", ["clean.csv", "clean.tsv", "clean.parquet"])
@pytest.mark.parametrize("form", ["pandas", "polars", "parquet", "workbook"])
def test_tables_keep_every_column(form, name, frame, by_name, tmp_path):
    frame['a "note", too'] = [f'say "{n}",\tplease' for n in range(len(frame))]
    source = {"pandas": frame, "polars": pl.from_pandas(frame)}.get(form, tmp_path / "log.xlsx")
    if form == "parquet":
        frame.to_parquet(source := tmp_path / "log.parquet")
    elif form == "workbook":
        frame.to_excel(source, index=False)
    result = scan(source, detector=by_name, clean=(clean := tmp_path / name))
    if name.endswith("parquet"):
        written = pd.read_parquet(clean)
        assert written["rating"].dtype == "int64" or form == "workbook"
    else:
        written = pd.read_csv(clean, sep="," if name.endswith("csv") else "\t")
    expected = frame[~frame["user"].str.contains("bot")]
    assert written.astype(str).to_dict("list") == expected.astype(str).to_dict("list")
    assert "32 rows" in result.notes[-1]


def test_a_conversion_names_the_columns(by_name, tmp_path):
    (source := tmp_path / "ratings.dat").write_text("".join(TEXTS["no header"]))
    for given in (source, read_log(source)):
        scan(given, detector=by_name, clean=tmp_path / "clean.csv")
        assert (tmp_path / "clean.csv").read_text() == (
            "user,item,rating,timestamp\nu1,7,5,978300760\nu2,8,1,978300762\n"
        )


@pytest.mark.parametrize(
    "name",
    [
        "log.csv",
        "sub/../log.csv",
        "link.csv",
        "hard.csv",
        "labels.csv",
        "sub",
        "log.csv/x.csv",
        "out/accounts.csv",
        "clean.xlsx",
        "clean.parquet.gz",
    ],
)
def test_inputs_and_results_are_never_overwritten(name, frame, by_name, tmp_path):
    frame.to_csv(source := tmp_path / "log.csv", index=False)
    (labels := tmp_path / "labels.csv").write_text("user,label\nu1,0\n")
    (tmp_path / "sub").mkdir()
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    before = {file: file.is_file() and file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError, match="--clean"):
        scan(source, detector=by_name, labels=labels, clean=tmp_path / name, out=tmp_path / "out")
    assert before == {file: file.is_file() and file.read_bytes() for file in tmp_path.iterdir()}
