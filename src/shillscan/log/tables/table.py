"""What every form of input offers: names, a sample, and chosen columns as text."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shillscan.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SAMPLE_ROWS = 1000
MISSING = np.iinfo(np.int64).min
"""A missing whole number, which is also NumPy's missing time."""


def shown(text: str) -> str:
    """A user's text for a message: quoted, short, and without control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


@dataclass(frozen=True)
class Coded:
    """A column of text: row n holds ``values[codes[n]]``. A missing cell is the empty text."""

    codes: np.ndarray
    values: list[str]

    def rows_where(self, test: Callable[[str], Any]) -> np.ndarray:
        return np.fromiter(map(test, self.values), bool, len(self.values))[self.codes]

    def at(self, row: int | np.integer) -> str:
        return self.values[self.codes[row]]

    def texts(self) -> np.ndarray:
        """Each row's text, trimmed."""
        return np.array([value.strip() for value in self.values], dtype=object)[self.codes]


class Workspace:
    """A scratch folder, and a DuckDB connection that starts on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def db(self) -> "DuckDBPyConnection":
        import duckdb

        db = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(self.folder / "spill"),
            }
        )
        return db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def close(self) -> None:
        if "db" in self.__dict__:
            self.db.close()


class Table(ABC):
    """An opened input. Columns are known by position, so no user's text becomes SQL."""

    form: str
    names: list[str] | None
    """The header, if there is one."""
    width: int
    sample: list[list[str]]
    """The first rows, column by column, trimmed."""

    def __init__(self, source: str, workspace: Workspace) -> None:
        self.source = source
        self.workspace = workspace
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def load(self, roles: dict[str, int]) -> "Cells":
        """Every data row of the columns that play these roles, by the quickest way."""
        return self.load_text(roles)

    @abstractmethod
    def load_text(self, roles: dict[str, int]) -> "Cells":
        """The same rows, all stored as text in DuckDB."""

    def place(self, row: int) -> str:
        """Where the user finds a data row."""
        return f"row {row + 1}"

    def label(self, column: int) -> str:
        named = self.names and column < len(self.names) and self.names[column]
        return f"column {column + 1} ({shown(named)})" if named else f"column {column + 1}"

    def set_sample(self, rows: list[Any]) -> None:
        self.sample = [
            [(row[column] or "").strip() if column < len(row) else "" for row in rows]
            for column in range(self.width)
        ]

    def store(self, roles: dict[str, int], query: str, parameters: Any = None) -> "Cells":
        """Keep a query's rows. It has one text column for each role, in order."""
        columns = ", ".join(f'coalesce("{role}", \'\') AS "{role}"' for role in roles)
        aliases = ", ".join(f'"{role}"' for role in roles)
        [(rows,)] = self.workspace.db.execute(
            f"CREATE OR REPLACE TABLE cells AS SELECT {columns} FROM ({query}) q({aliases})",
            parameters,
        ).fetchall()
        return Cells(self, roles, rows)


@dataclass
class Cells:
    """Loaded columns by role: those in `ready`, and the others in the DuckDB table `cells`."""

    table: Table
    roles: dict[str, int]
    rows: int
    ready: dict[str, Coded] = field(default_factory=dict)
    whole_times: np.ndarray | None = None
    """The time column, if it came as whole numbers or as datetime64[us] rather than text."""

    def coded(self, role: str) -> Coded:
        if role not in self.ready:
            self.ready[role] = self.code(f'"{role}"')
        return self.ready[role]

    def code(self, expression: str) -> Coded:
        """A text expression over the stored columns, with its values sorted."""
        db = self.table.workspace.db
        db.execute("DROP TYPE IF EXISTS texts")
        db.execute(
            f"CREATE TYPE texts AS ENUM (SELECT DISTINCT {expression} FROM cells ORDER BY 1)"
        )
        [(values,)] = db.execute("SELECT enum_range(NULL::texts)").fetchall()
        return Coded(self.array(f"enum_code(({expression})::texts)::INTEGER"), values)

    def array(self, expression: str, parameters: Any = None) -> np.ndarray:
        """An expression over the stored columns that is never NULL."""
        query = f"SELECT {expression} AS value FROM cells"
        return np.asarray(self.table.workspace.db.execute(query, parameters).fetchnumpy()["value"])

    def error(self, role: str, row: int | np.integer, problem: str) -> InputError:
        table = self.table
        place = f"{table.source}, {table.place(int(row))}, {table.label(self.roles[role])}"
        return InputError(f"{place}: {problem}")
