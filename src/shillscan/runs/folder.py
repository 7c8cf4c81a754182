"""A run's output folder. Only files that an earlier run of the same command wrote are replaced."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import duckdb
import pandas as pd

from shillscan.errors import InputError
from shillscan.runs.keys import PACKAGES

FORMAT = 1
RECORD = "run.json"
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)(\s*[-+=@]|[\t\r])")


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
        try:
            record = json.loads((self.path / RECORD).read_bytes())
            earlier = {RECORD, *record["files"]} if record["command"] == self._command else set()
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            earlier = set()
        earlier &= {file.name for file in self.path.glob("*")}
        for name in sorted({RECORD, *names, *earlier}):
            if not (file := self.path / name).exists():
                continue
            if any(given.exists() and file.samefile(given) for given in self._inputs):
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
        with self._writing():
            self.path.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=self.path, prefix=".partial-") as aside:
                staged = Path(aside).absolute()
                for name, table in (tables or {}).items():
                    _defused(table).to_csv(staged / f"{name}.csv", index=False)
                    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
                        database.from_df(table).write_parquet(str(staged / f"{name}.parquet"))
                for name, table in (data or {}).items():
                    table.to_csv(staged / f"{name}.csv", index=False)
                for name, text in (pages or {}).items():
                    (staged / name).write_text(text, encoding="utf-8")
                names = sorted(file.name for file in staged.iterdir())
                header = {"format": FORMAT, "command": self._command, "files": names}
                versions = {package: version(package) for package in PACKAGES}
                text = json.dumps({**header, **record, "versions": versions}, indent=2, default=str)
                (staged / RECORD).write_text(text + "\n", encoding="utf-8")
                earlier = self._check(names)
                for name in (RECORD, *names):
                    (staged / name).replace(self.path / name)
                for name in earlier - {RECORD, *names}:
                    (self.path / name).unlink()


def table_files(*names: str) -> list[str]:
    """The files that `RunFolder.save` writes for these `tables`."""
    return [f"{name}.{kind}" for name in names for kind in ("csv", "parquet")]


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    def defuse(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    texts = table.select_dtypes(exclude=["number", "bool", "datetime"])
    return table.assign(**{name: texts[name].map(defuse) for name in texts.columns})
