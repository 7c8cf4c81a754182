"""A run's output folder. Only files that an earlier run of the same command wrote are replaced."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import duckdb
import pandas as pd

from shillscan.errors import InputError
from shillscan.runs.keys import versions

FORMAT = 1
RECORD = "run.json"
UNFINISHED = "unfinished"
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
_ASIDE = ".shillscan-partial"
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)(\s*[-+=@]|[\t\r])")


def read_record(folder: Path) -> dict[str, Any] | None:
    """The folder's run.json, if shillscan wrote one."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    match record:
        case {"format": int(number), "command": str()} if number > FORMAT:
            raise InputError(
                f"{folder} holds a run of format {number}, and this shillscan knows formats up to "
                f"{FORMAT}. Upgrade shillscan, or choose another folder."
            )
        case {"format": int(), "command": str(), "files": list(names)} if all(
            isinstance(name, str) and name == Path(name).name for name in names
        ):
            return record
    return None


class RunFolder:
    """Checked when it is made, so that a folder that can't be used is refused before the work."""

    def __init__(
        self, path: str | os.PathLike[str], command: str, names: Iterable[str], inputs: Any = ()
    ) -> None:
        """`names` are the files that the command may write; `inputs` are never overwritten."""
        self.path, self._command = Path(path), command
        self._inputs = [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]
        with self._writing():
            self._check(names)
            nearest = next(p for p in (self.path, *self.path.absolute().parents) if p.exists())
            TemporaryFile(dir=nearest).close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, duckdb.IOException) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Can't write to {self.path}: {cause}.") from None

    def _check(self, names: Iterable[str]) -> set[str]:
        """The files of the earlier run."""
        record, earlier = read_record(self.path), set()
        present = {file.name for file in self.path.glob("*")}
        if record and record["command"] == self._command:
            earlier = {RECORD, *record["files"]} & present
        for name in sorted({RECORD, *names, *earlier}):
            if not os.path.lexists(file := self.path / name):
                continue
            if file.exists() and any(g.exists() and file.samefile(g) for g in self._inputs):
                raise InputError(f"{file} is an input and would be lost. Choose another --out.")
            if name not in earlier:
                raise InputError(
                    f"{file} wasn't written by shillscan {self._command} and would be lost. "
                    "Choose another --out."
                )
        return earlier

    def save(
        self,
        record: Mapping[str, Any],
        *,
        tables: Mapping[str, pd.DataFrame] | None = None,
        data: Mapping[str, pd.DataFrame] | None = None,
        pages: Mapping[str, str] | None = None,
    ) -> None:
        """Write everything aside first, then move it in: a failure leaves the earlier run whole.

        `tables` are for people: NAME.csv is safe in a spreadsheet and NAME.parquet is exact.
        `data` is for programs: NAME.csv is exact. `pages` are text by file name.
        """
        with self._writing(), self._aside() as staged, duckdb.connect(config=OFFLINE) as database:
            for name, table in (tables or {}).items():
                _defused(table).to_csv(staged / f"{name}.csv", index=False)
                database.from_df(table).write_parquet(str(staged / f"{name}.parquet"))
            for name, table in (data or {}).items():
                table.to_csv(staged / f"{name}.csv", index=False)
            for name, text in (pages or {}).items():
                (staged / name).write_text(text, encoding="utf-8")
            names = sorted(file.name for file in staged.iterdir())
            outdated = self._check(names) - {RECORD, *names}
            header = {"format": FORMAT, "command": self._command, "files": names}
            records = {
                UNFINISHED: {**header, "files": [*names, *sorted(outdated)], UNFINISHED: True},
                RECORD: {**header, **record, "versions": versions()},
            }
            for name, content in records.items():
                text = json.dumps(content, indent=2, default=str)
                (staged / name).write_text(text + "\n", encoding="utf-8")
            for file in staged.iterdir():
                with file.open("rb+") as stream:
                    os.fsync(stream)
            # While old and new files mix, the record owns them all and says that it is unfinished.
            (staged / UNFINISHED).replace(self.path / RECORD)
            for name in outdated:
                (self.path / name).unlink()
            for name in (*names, RECORD):
                (staged / name).replace(self.path / name)

    @contextmanager
    def _aside(self) -> Iterator[Path]:
        """An empty folder to write in. One that is already there was left by a killed run."""
        self.path.mkdir(parents=True, exist_ok=True)
        staged = self.path.absolute() / _ASIDE
        with _locked(self.path):
            shutil.rmtree(staged, ignore_errors=True)
            staged.mkdir()
            try:
                yield staged
            finally:
                shutil.rmtree(staged, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Take turns with other runs, where the system can lock a folder."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def table_files(*names: str) -> list[str]:
    """The files that `RunFolder.save` writes for these `tables`."""
    return [f"{name}.{kind}" for name in names for kind in ("csv", "parquet")]


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    def defuse(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    texts = table.select_dtypes(exclude=["number", "bool", "datetime"])
    return table.assign(**{name: texts[name].map(defuse) for name in texts.columns})
