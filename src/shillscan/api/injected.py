"""What an earlier `inject` made, read back."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shillscan.api.inject import Injection
from shillscan.errors import InputError
from shillscan.log import Log, align, read_log
from shillscan.runs.folder import RECORD


@dataclass(frozen=True, eq=False)
class Injected:
    log: Log
    """Real and fake rows. Its items include the targets."""
    is_fake: np.ndarray
    original_ids: np.ndarray
    """Each user code's id before the injection. A fake's is empty."""
    settings: dict[str, Any]

    @property
    def renumbered(self) -> bool:
        return bool((self.original_ids != self.log.user_ids)[~self.is_fake].any())

    def user_codes(self, ids: Any, original: bool) -> np.ndarray:
        """-1 for an id that nobody has."""
        codes = np.flatnonzero(~self.is_fake) if original else np.arange(self.log.n_users)
        known = (self.original_ids if original else self.log.user_ids)[codes]
        return np.append(codes, -1)[pd.Index(known, dtype=object).get_indexer(ids)]


def load_injection(source: Injection | str | os.PathLike[str], number: int) -> Injected:
    """`number` chooses among the logs of several seeds."""
    record = source.record if isinstance(source, Injection) else _record(Path(source))
    settings = record["settings"]
    if not 1 <= number <= settings["seeds"]:
        raise InputError(f"There is no log {number}: inject made {settings['seeds']}.")
    suffix = f"-{number}" if number > 1 else ""
    if isinstance(source, Injection):
        rows: Any = source.tables[f"log{suffix}"]
        labels, renamed = source.tables[f"labels{suffix}"], source.tables.get(f"renamed{suffix}")
    else:
        rows = Path(source, f"log{suffix}.csv")
        labels = _table(Path(source, f"labels{suffix}.csv"), ["user", "label"])
        renamed = None
        if (name := f"renamed{suffix}.csv") in record["files"]:
            renamed = _table(Path(source, name), ["user", "original"])
    given = (record["data"]["log"]["reading"] or {}).get("options", {})
    log = read_log(
        rows, layout=None if isinstance(source, Injection) else "table", scale=given.get("scale")
    )
    [log] = align([log], [target["item"] for target in settings["targets"]])
    ids = pd.Index(log.user_ids, dtype=object)
    is_fake = ids.isin(labels["user"][labels["label"].astype(str) == "1"])
    before = {} if renamed is None else dict(zip(renamed["user"], renamed["original"], strict=True))
    original_ids = np.array([before.get(user, user) for user in ids], dtype=object)
    original_ids[is_fake] = ""
    return Injected(log, is_fake, original_ids, settings)


def _record(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["command"] == "inject" and {"files", "settings", "data"} <= set(record):
            return record
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{folder} isn't a folder that shillscan inject wrote, with its {RECORD}.")


def _table(path: Path, columns: list[str]) -> pd.DataFrame:
    try:
        return pd.read_csv(path, dtype=str, keep_default_na=False, usecols=columns)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} can't be read: {error}") from None
