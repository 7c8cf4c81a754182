"""The input again, without the flagged accounts' rows.

The rows come from the input and not from the `Log`, which holds only the columns that it uses.
"""

import os
from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from xopen import xopen

from shillscan.errors import InputError
from shillscan.log import Log, Reading, log_table, read_log
from shillscan.log.columns import ROLES, choose_columns
from shillscan.log.ids import read_ids
from shillscan.log.names import known_names, plain_name
from shillscan.log.tables import Expect, Table, open_table
from shillscan.log.tables.delimited import AdjacencyTable, DelimitedTable
from shillscan.log.tables.json_lines import JsonTable
from shillscan.log.tables.layout import records
from shillscan.log.tables.typed import TypedTable

PACKED = (".gz", ".bz2", ".xz", ".zst")
TABLES = {".csv": ("comma", "semicolon"), ".tsv": ("tab",), ".parquet": ()}
"""The forms that any input can be written in, and the inputs that have that form already."""
NOT_TEXT = (".zip", ".xlsx", ".xls", ".xlsb", ".ods")


def check_clean_path(path: Path, source: Any, log: Log, inputs: Iterable[Any]) -> None:
    """Refuse, before the scan, a file that can't or mustn't be written."""
    for given in (Path(given) for given in inputs if isinstance(given, str | os.PathLike)):
        same = path.exists() and given.exists() and path.samefile(given)
        if same or given.resolve() in path.resolve().parents:
            raise InputError(f"--clean would change the input {given}. Name another file.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if (path.exists() and not path.is_file()) or not (
        folder.is_dir() and os.access(folder, os.W_OK)
    ):
        raise InputError(f"--clean needs a file that can be written, and {path} isn't one.")
    reading = None if isinstance(source, Log) else log.reading
    if not _keeps_lines(path, reading) and _suffix(path) not in TABLES:
        raise InputError(f"--clean can't write {path}. End its name in {', '.join(TABLES)}.")
    if _suffix(path) == ".parquet" != path.suffix.lower():
        raise InputError(f"--clean can't write {path}: Parquet is compressed already.")


def write_clean(path: Path, source: Any, log: Log, flagged: Collection[str]) -> int:
    """Write the file in one step, and return how many rows it lacks."""
    keep_lines = not isinstance(source, Log) and _keeps_lines(path, log.reading)
    if isinstance(source, Log):
        source = log_table(log)
        log = read_log(source[["user", "item"]])
    assert log.reading is not None
    options = log.reading.options
    choices = {role: options.get(f"{role}_col") for role in ROLES}
    names = known_names(ROLES, choices.values())
    expect = Expect(
        lambda cell: plain_name(cell) in names,
        options.get("encoding"),
        "yes" if log.reading.form == "adjacency list" else "no",
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(prefix=".shillscan-", dir=path.parent) as folder,
        open_table(source, expect) as table,
    ):
        roles = choose_columns(table, choices)
        everything = {f"c{column}": column for column in range(table.width)}
        cells = table.load(roles) if keep_lines else table.load_text(roles | everything)
        if cells.rows != log.reading.rows:
            raise InputError(f"{table.source} changed during the scan, so {path} isn't written.")
        dropped = read_ids(cells, "user").rows_where(set(flagged).__contains__)
        draft = Path(folder) / path.name
        if keep_lines:
            _copy_lines(table, dropped, draft)
        else:
            _copy_table(table, roles, dropped, draft)
        draft.replace(path)
    return int(dropped.sum())


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in PACKED else path).suffix.lower()


def _keeps_lines(path: Path, reading: Reading | None) -> bool:
    """Whether the input is lines of text, and the file's name asks for no other form."""
    if reading is None or _suffix(path) in NOT_TEXT:
        return False
    if _suffix(path) in TABLES:
        return reading.form.startswith(TABLES[_suffix(path)])
    return "separated" in reading.form or reading.form in ("adjacency list", "JSON Lines")


def _copy_lines(table: Table, dropped: np.ndarray, path: Path) -> None:
    assert isinstance(table, DelimitedTable | AdjacencyTable | JsonTable)
    gone = set(_line_numbers(table, dropped))
    numbers = count(1)
    with xopen(path, "wb", threads=0) as file:
        for block in table.file.blocks():
            file.writelines(line for line in block.splitlines(True) if next(numbers) not in gone)


def _line_numbers(
    table: DelimitedTable | AdjacencyTable | JsonTable, rows: np.ndarray
) -> list[int]:
    """The lines that hold the rows in the mask."""
    if isinstance(table, AdjacencyTable):
        spans = [(n, n) for n, line in table.file.lines() for _ in line.split()[1:] or [""]]
        return _spanned(spans, rows, table)
    if isinstance(table, JsonTable):
        return _spanned([(number, number) for number, _ in table.file.lines()], rows, table)
    skip, delimiter = table.layout.skip, table.layout.delimiter
    spans = [(n, n) for n, line in table.file.lines() if n > skip and line.strip(" \t" + delimiter)]
    if len(spans) != len(rows):  # Some quoted cells hold line ends.
        lines = (line for line in table.file.lines() if line[0] > skip)
        spans = [(record.first_line, record.last_line) for record in records(lines, delimiter)]
    return _spanned(spans, rows, table)


def _spanned(spans: list[tuple[int, int]], rows: np.ndarray, table: Table) -> list[int]:
    if len(spans) != len(rows):
        raise InputError(
            f"The rows of {table.source} can't be matched to its lines. "
            "Give --clean a name that ends in .parquet."
        )
    return [n for row in np.flatnonzero(rows) for n in range(spans[row][0], spans[row][1] + 1)]


def _copy_table(table: Table, roles: dict[str, int], dropped: np.ndarray, path: Path) -> None:
    usual = {column: "timestamp" if role == "time" else role for role, column in roles.items()}
    names = [
        (table.names[column] if table.names else usual.get(column)) or f"column_{column + 1}"
        for column in range(table.width)
    ]
    parquet = _suffix(path) == ".parquet"
    typed = parquet and isinstance(table, TypedTable)
    cells = [f"#{c + 1}" if typed else f"nullif(c{c}, '')" for c in range(table.width)]
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    columns = ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, quoted, strict=True))
    db = table.workspace.db
    db.from_df(pd.DataFrame({"dropped": dropped})).create_view("verdicts")
    kept = db.sql(
        f"SELECT {columns} FROM {'input' if typed else 'cells'} POSITIONAL JOIN verdicts "
        "WHERE NOT verdicts.dropped"
    )
    if parquet:
        kept.write_parquet(str(path))
        return
    text = table.workspace.folder / "kept.txt"
    kept.write_csv(str(text), sep="\t" if _suffix(path) == ".tsv" else ",", header=True)
    with text.open("rb") as lines, xopen(path, "wb", threads=0) as file:
        file.writelines(lines)
