"""Inputs whose columns have types: Parquet, and tables in memory."""

import glob
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shillscan.errors import InputError
from shillscan.log.tables.table import MISSING, SAMPLE_ROWS, Cells, Coded, Table, Workspace

_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
_WHOLE = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
_DATED = {"DATE", *(f"TIMESTAMP{kind}" for kind in ("", "_S", "_MS", "_NS", " WITH TIME ZONE"))}
_NUMBERS = _WHOLE | _EXACT_BELOW.keys()


def cell_text(value: Any) -> str:
    """A Python value as a text file would hold it. The number 7.0 is the id 7."""
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps(list(value), default=str)
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(int(value)) < 2**53:
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _text_of(column: str, kind: str) -> str:
    """`cell_text` in SQL."""
    if kind.endswith("]"):
        return f"to_json({column})::VARCHAR"
    if kind in _EXACT_BELOW or kind.startswith("DECIMAL"):
        return f"""CASE WHEN isnan({column}::DOUBLE) THEN NULL
            WHEN {column} = trunc({column}) AND abs({column}) < 1e30
            THEN {column}::HUGEINT::VARCHAR ELSE {column}::VARCHAR END"""
    return f"{column}::VARCHAR"


class TypedTable(Table):
    """A DuckDB relation that can be scanned more than once."""

    def __init__(self, source: str, form: str, relation: Any, workspace: Workspace) -> None:
        super().__init__(source, workspace)
        self.form, self.names, self.width = form, list(relation.columns), len(relation.columns)
        self._kinds = [str(kind) for kind in relation.types]
        relation.create_view("input")
        query = self._select(list(range(self.width)))
        self.set_sample(workspace.db.execute(f"{query} LIMIT {SAMPLE_ROWS}").fetchall())

    def _select(self, columns: list[int]) -> str:
        texts = ", ".join(_text_of(f"#{c + 1}", self._kinds[c]) for c in columns)
        return f"SELECT {texts} FROM input"

    def load(self, roles: dict[str, int]) -> Cells:
        """Numbers and times skip the detour through text, which takes most of the time."""
        self._check_precision(roles)
        kinds = {role: self._kinds[column] for role, column in roles.items()}
        numbers = {r for r in roles.keys() - {"time", "clock"} if kinds[r] in _NUMBERS}
        times = self._times(roles["time"]) if "time" in roles and "clock" not in roles else None
        direct = numbers | ({"time"} if times is not None else set())
        ready = {role: self._code(roles[role]) for role in numbers}
        if texts := {role: column for role, column in roles.items() if role not in direct}:
            rows = self.load_text(texts).rows
        else:
            [(rows,)] = self.workspace.db.execute("SELECT count(*) FROM input").fetchall()
        return Cells(self, roles, rows, ready, times)

    def _code(self, column: int) -> Coded:
        db = self.workspace.db
        numbers = db.execute(f"SELECT #{column + 1} FROM input").df().iloc[:, 0]
        codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
        spelled = f"coalesce({_text_of('number', self._kinds[column])}, '') AS text"
        texts = db.from_df(pd.DataFrame({"number": distinct})).project(spelled).fetchnumpy()
        return Coded(codes.astype(np.int32), list(texts["text"]))

    def _times(self, column: int) -> np.ndarray | None:
        kind, value = self._kinds[column], f"#{column + 1}"
        if dated := kind in _DATED:
            value = f"epoch_us({value}::TIMESTAMP)"
        elif kind not in _WHOLE:
            return None
        query = f"SELECT coalesce({value}::BIGINT, {MISSING})::BIGINT AS time FROM input"
        times = np.asarray(self.workspace.db.execute(query).fetchnumpy()["time"])
        return times.view("datetime64[us]") if dated else times

    def load_text(self, roles: dict[str, int]) -> Cells:
        return self.store(roles, self._select(list(roles.values())))

    def _check_precision(self, roles: dict[str, int]) -> None:
        for role in roles.keys() & {"user", "item"}:
            if limit := _EXACT_BELOW.get(self._kinds[roles[role]]):
                column = f"#{roles[role] + 1}"
                query = f"FROM input WHERE abs({column}) >= {limit} AND NOT isnan({column}) LIMIT 1"
                if self.workspace.db.execute(query).fetchall():
                    raise InputError(
                        f"{self.source}, {self.label(roles[role])}: ids this large lose digits as "
                        "floating-point numbers. Store them as text or as integers."
                    )
        if "time" in roles and self._kinds[roles["time"]] == "FLOAT":
            self.warnings.append(
                "The times are 32-bit floats, which round Unix times by up to a minute."
            )


def open_parquet(path: Path, workspace: Workspace) -> Table:
    files = [path]
    if path.is_dir():
        files = [
            file
            for file in sorted(path.rglob("*"))
            if not any(part[0] in "._" for part in file.relative_to(path).parts)
            and file.is_file()
            and (file.suffix == ".parquet" or is_parquet(file))
        ]
        if not files:
            raise InputError(f"{path} is a folder without Parquet files. Name a file in it.")
    # A view can't have parameters, so the paths go in a variable.
    literal_paths = [glob.escape(str(file.absolute())) for file in files]
    workspace.db.execute("SET VARIABLE files = $files", {"files": literal_paths})
    hive = "true, hive_types_autocast = false" if path.is_dir() else "false"
    relation = workspace.db.sql(
        f"FROM read_parquet(getvariable('files'), union_by_name = true, hive_partitioning = {hive})"
    )
    return TypedTable(str(path), "Parquet", relation, workspace)


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(5) == b"PAR1\x15" or path.suffix == ".parquet"


def open_frame(frame: pd.DataFrame, workspace: Workspace, form: str = "pandas") -> Table:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if not len(frame.columns):
        raise InputError("The table has no columns.")
    columns = {f"c{n}": _scannable(frame.iloc[:, n]) for n in range(len(frame.columns))}
    relation = workspace.db.from_df(pd.DataFrame(columns, copy=False))
    table = TypedTable("the table", form, relation, workspace)
    unnamed = all(isinstance(name, int | np.integer) for name in frame.columns)
    table.names = None if unnamed else [str(name) for name in frame.columns]
    return table


def _scannable(column: pd.Series) -> pd.Series:
    """DuckDB guesses the type of Python objects from a sample, so those become text here."""
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        texts = pd.array([*map(cell_text, column.cat.categories), ""], dtype="string")
        return pd.Series(texts.take(column.cat.codes.to_numpy()))
    if column.dtype == object and pd.api.types.infer_dtype(column) == "string":
        return column.astype("string")
    if column.dtype == np.float16:
        return column.astype(np.float32)
    if isinstance(column.dtype, pd.StringDtype) or (
        column.dtype.kind in "iufbM" and not isinstance(column.dtype, pd.SparseDtype)
    ):
        return column
    return pd.Series([cell_text(value) for value in column.tolist()], dtype="string")


class _ArrowStream:
    """Only the Arrow interface of a table, so that DuckDB doesn't ask for pyarrow."""

    def __init__(self, table: Any) -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._table.__arrow_c_stream__(requested_schema)


def open_arrow(table: Any, workspace: Workspace) -> Table:
    # A stream may be good for one pass only.
    workspace.db.from_arrow(_ArrowStream(table)).to_table("arrow_rows")
    return TypedTable("the table", "Arrow", workspace.db.table("arrow_rows"), workspace)


def open_matrix(matrix: Any, workspace: Workspace) -> Table:
    """Row and column numbers are the ids, and stored values the ratings."""
    if matrix.ndim != 2:
        raise InputError("A sparse matrix must be users x items.")
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    frame = pd.DataFrame({"user": entries.row, "item": entries.col, "value": entries.data})
    return open_frame(frame, workspace, "sparse matrix")
