"""Open the folder of an earlier run."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from shillscan.errors import InputError
from shillscan.runs.folder import OFFLINE, RECORD, UNFINISHED, read_record


@dataclass(frozen=True, eq=False)
class StoredRun:
    record: dict[str, Any]
    """The content of run.json."""
    tables: dict[str, pd.DataFrame]
    """By name, such as ``results``. Ids are spelled as in the input."""
    report: Path | None


def open_run(folder: str | os.PathLike[str]) -> StoredRun:
    """What any command wrote under its ``--out``, in this version or an earlier one.

    Raises
    ------
    InputError
        If the folder holds no whole run, or one of a newer format.
    """
    folder = Path(folder)
    try:
        record = read_record(folder)
        if record is None:
            raise InputError(f"{folder} holds no {RECORD} that shillscan wrote.")
        if record.get(UNFINISHED):
            raise InputError(f"The run in {folder} was cut off. Give the same command again.")
        files = [folder / name for name in record["files"]]
        # Where a table has both forms, Parquet is the exact one.
        exact = {f.stem: f for kind in (".csv", ".parquet") for f in files if f.suffix == kind}
        tables = {name: _read_table(file) for name, file in exact.items()}
    except (OSError, duckdb.Error, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise InputError(f"Can't open the run in {folder}: {error}") from None
    return StoredRun(record, tables, next((f for f in files if f.name == "report.html"), None))


def _read_table(file: Path) -> pd.DataFrame:
    if file.suffix == ".csv":
        return pd.read_csv(file, converters={"user": str, "item": str})
    with duckdb.connect(config=OFFLINE) as database:
        pattern = glob.escape(str(file.absolute()))
        return database.read_parquet(pattern, hive_partitioning=False).df()
