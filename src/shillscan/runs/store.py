"""Finished trials, kept in one SQLite file: each is there whole or not at all."""

import io
import sqlite3
import threading
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from shillscan.errors import HaltError

Values = Mapping[str, Any]
"""Arrays by name. A number or a text comes back as an array without dimensions."""

STORE = "trials.sqlite"
FORMAT = 1
_PATIENCE = 1
"""Seconds to wait for the lock, so that one of two runs that start together gets it."""
_APPLICATION = int.from_bytes(b"shil")


class Store:
    """Locks its folder against other runs until it is closed. Without a folder, it is in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self.path = None if folder is None else folder / STORE
        self._turn = threading.Lock()
        around = (folder, *folder.parents) if folder else ()
        self._made = [made for made in around if not made.exists()]
        with self._using():
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                self.path.absolute() if self.path else ":memory:",
                timeout=_PATIENCE,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._claim()
            except BaseException:
                self._database.close()
                raise

    def _claim(self) -> None:
        run = self._database.execute
        run("BEGIN EXCLUSIVE")
        run("PRAGMA locking_mode = EXCLUSIVE")
        if not run("SELECT 1 FROM sqlite_schema").fetchall():
            run(f"PRAGMA application_id = {_APPLICATION}")
            run(f"PRAGMA user_version = {FORMAT}")
            run("CREATE TABLE trials (key TEXT PRIMARY KEY, arrays BLOB NOT NULL)")
        elif run("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise HaltError(f"{self.path} wasn't written by shillscan. Choose another --out.")
        elif run("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise HaltError(f"{self.path} needs a newer shillscan. Upgrade, or change --out.")
        run("COMMIT")

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._turn:
                yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_BUSY:
                raise HaltError(
                    f"Another run is using {self.path}. Wait for it, or choose another --out."
                ) from None
            if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise HaltError(
                    f"{self.path} is damaged, or wasn't written by shillscan. "
                    "Move it away, or choose another --out."
                ) from None
            raise HaltError(
                f"Can't keep trials in {self.path}: {error}. Once that is mended, the same "
                "command goes on from the trials that it has."
            ) from None

    def get(self, key: str) -> Values | None:
        with self._using():
            row = self._database.execute(
                "SELECT arrays FROM trials WHERE key = ?", [key]
            ).fetchone()
        # A trial that fails its checksum is run again.
        with suppress(zipfile.BadZipFile, zlib.error, ValueError, EOFError):
            return None if row is None else dict(np.load(io.BytesIO(row[0]), allow_pickle=False))
        return None

    def put(self, key: str, values: Values) -> Values:
        """Returns the values as `get` will, so that a fresh and a resumed run see the same."""
        arrays: dict[str, Any] = {name: np.asarray(value) for name, value in values.items()}
        if objects := [name for name, array in arrays.items() if array.dtype.hasobject]:
            raise TypeError(f"{objects[0]} holds Python objects, which only a pickle could keep.")
        packed = io.BytesIO()
        np.savez_compressed(packed, **arrays)
        with self._using():
            self._database.execute("REPLACE INTO trials VALUES (?, ?)", [key, packed.getvalue()])
        return arrays

    def close(self) -> None:
        """A store that holds nothing is removed, with any empty folders that were made for it."""
        with self._turn:
            with suppress(sqlite3.Error, OSError):
                if self.path and not self._database.execute("SELECT 1 FROM trials").fetchone():
                    # While it is still locked, so that it can't be another run's by now.
                    self.path.unlink()
            self._database.close()
        with suppress(OSError):
            for folder in self._made:
                folder.rmdir()
