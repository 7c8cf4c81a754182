"""Tell the forms of input apart, by type and content rather than by name."""

import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from scipy import sparse

from shillscan.errors import InputError
from shillscan.log.tables import typed, workbook
from shillscan.log.tables.delimited import AdjacencyTable, DelimitedTable
from shillscan.log.tables.json_lines import JsonTable
from shillscan.log.tables.layout import Expect, Line, find_layout, is_adjacency
from shillscan.log.tables.table import SAMPLE_ROWS, Table, Workspace
from shillscan.log.tables.text import TextFile, check_size

SAMPLE_CHARACTERS = 1 << 20
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


@contextmanager
def open_table(source: Any, expect: Expect) -> Iterator[Table]:
    """A path, a pandas, Polars or Arrow table, or a sparse matrix."""
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else "the table"
    with TemporaryDirectory(prefix="shillscan-") as folder:
        try:
            with closing(Workspace(Path(folder))) as workspace:
                if is_path:
                    yield _open_path(Path(source), expect, workspace)
                else:
                    yield _open_object(source, workspace)
        except _library_errors() as error:
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"{name} can't be read: {reason}") from error


def _library_errors() -> tuple[type[Exception], ...]:
    duckdb = sys.modules.get("duckdb")  # Most logs are read without importing it.
    return OSError, zipfile.BadZipFile, *([duckdb.Error] if duckdb else [])


def _open_object(source: Any, workspace: Workspace) -> Table:
    if isinstance(source, pd.Series):
        source = source.to_frame().reset_index(drop=True)
    if isinstance(source, pd.DataFrame):
        return typed.open_frame(source, workspace)
    if sparse.issparse(source):
        return typed.open_matrix(source, workspace)
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):
        source = source.collect()
    if hasattr(source, "__arrow_c_stream__"):
        return typed.open_arrow(source, workspace)
    raise InputError(
        f"Can't read a {type(source).__name__}. "
        "Give a path, a pandas, Polars or Arrow table, or a SciPy sparse matrix."
    )


def _open_path(path: Path, expect: Expect, workspace: Workspace) -> Table:
    if not path.exists():
        raise InputError(f"{path} doesn't exist.")
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe or a device. Save its contents to a file first.")
    if path.is_dir() or typed.is_parquet(path):
        return typed.open_parquet(path, workspace)
    size = path.stat().st_size
    check_size(str(path), size, size)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == _OLD_EXCEL:
        return _open_workbook(path, expect, workspace)
    if magic != _ZIP:
        return _open_text(TextFile(str(path), path, expect.encoding), expect, workspace)
    with zipfile.ZipFile(path) as archive:
        check_size(str(path), sum(entry.file_size for entry in archive.infolist()), size)
        # macOS adds hidden files to the archives it makes.
        members = [n for n in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", n)]
        if _WORKBOOK_PARTS & set(members):
            workbook.check_extent(str(path), archive)
            return _open_workbook(path, expect, workspace)
    if len(members) != 1:
        raise InputError(
            f"{path} holds {len(members)} files, not one: {members[:5]}. Unpack the one to read."
        )
    return _open_text(TextFile(str(path), path, expect.encoding, members[0]), expect, workspace)


def _open_workbook(path: Path, expect: Expect, workspace: Workspace) -> Table:
    file = TextFile(str(path), workspace.folder / "sheet.tsv", "utf-8")
    warnings = workbook.write_sheet(path, file.path)
    table = DelimitedTable(file, find_layout(_first_lines(file), expect), workspace)
    table.form, table.line_word = "workbook", "row"
    table.warnings += warnings
    return table


def _open_text(file: TextFile, expect: Expect, workspace: Workspace) -> Table:
    table = _text_table(file, expect, workspace)
    if file.codec == "cp1252" and not file.encoding:
        table.notes.append("The text is read as Windows-1252. For another, see --encoding.")
    return table


def _text_table(file: TextFile, expect: Expect, workspace: Workspace) -> Table:
    lines = _first_lines(file)
    start = "".join(line for _, line in lines[:3]).lstrip()
    objects = sum(line.startswith('{"') for _, line in lines)
    if re.match(r"""\[\s*[{\[\]]|\{\s*["'}]""", start) or 2 * objects >= len(lines):
        return JsonTable(file, start[0] == "[", workspace)
    if is_adjacency(lines, expect):
        return AdjacencyTable(file, workspace)
    return DelimitedTable(file, find_layout(lines, expect), workspace)


def _first_lines(file: TextFile) -> list[Line]:
    lines, size = [], 0
    for line in file.lines():
        lines.append(line)
        size += len(line[1])
        if len(lines) >= SAMPLE_ROWS or (size > SAMPLE_CHARACTERS and len(lines) > 2):
            break
    if not lines:
        raise InputError(f"{file.source} is empty.")
    return lines
