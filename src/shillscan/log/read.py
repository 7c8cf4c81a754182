"""Read logs and the files that go with them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shillscan.errors import InputError
from shillscan.log.catalogue import Catalogue
from shillscan.log.log import Log
from shillscan.log.reading import Reading
from shillscan.log.scale import Scale


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source.astype("str")
    if not Path(source).is_file():
        raise InputError(f"{source} doesn't exist.")
    options: dict[str, Any] = {"header": None, "dtype": str, "encoding": "latin-1"}
    first = pd.read_csv(source, sep="\x01", nrows=1, **options).iat[0, 0]
    sep = next((s for s in ("::", "\t", "|", ",", " ") if s in str(first)), ",")
    if sep == " " and str(first).count(" ") > 6:
        lines = pd.read_csv(source, sep="\x01", **options)[0].str.split()
        return pd.DataFrame({"user": lines.str[0], "item": lines.str[1:]}).explode("item").dropna()
    if str(first).startswith(("user", "item", "movie")):
        options["header"] = 0
    return pd.read_csv(source, sep=sep, engine="python" if sep == "::" else "c", **options)


def read_log(source: Any, **options: Any) -> Log:
    if isinstance(source, Log):
        return source
    frame = _frame(source)
    users, user_ids = pd.factorize(frame.iloc[:, 0], sort=True)
    items, item_ids = pd.factorize(frame.iloc[:, 1], sort=True)
    ratings = times = scale = None
    if frame.shape[1] > 2 and frame.columns[2] != "timestamp":
        ratings = frame.iloc[:, 2].astype(float).to_numpy()
        step = 0.5 if np.nansum(ratings % 1) else 1.0
        scale = Scale(step, 5.0, step, 3.0)
    if frame.shape[1] > 3 or frame.columns[-1] == "timestamp":
        last = frame.iloc[:, -1]
        unit = "datetime64[s]"
        times = (last.astype(int) if last.iloc[0].isdigit() else last).to_numpy().astype(unit)
        times = times.astype("datetime64[us]")
    return Log(
        np.array(user_ids, dtype=object),
        np.array(item_ids, dtype=object),
        users.astype(np.int32),
        items.astype(np.int32),
        np.ones(len(frame), bool) if ratings is None else ~(ratings <= 3),
        ratings,
        times,
        scale,
        Reading("the log", "table", len(frame), {"user": "1", "item": "2"}, "ratings above 3"),
    )


def read_held_out(source: Any, like: Log, **options: Any) -> Log:
    return read_log(source, **options)


def read_users(source: Any) -> list[str]:
    return _frame(source).iloc[:, 0].tolist()


def read_labels(source: Any) -> dict[str, int]:
    return {user: int(label) for user, label in _frame(source).to_numpy()}


def read_items(source: Any) -> Catalogue:
    frame = _frame(source)
    ids = frame.iloc[:, 0]
    genres = {i: tuple(str(g).split("|")) for i, g in zip(ids, frame.iloc[:, -1], strict=True)}
    titles = dict(zip(ids, frame.iloc[:, -2], strict=True))
    return Catalogue(np.array(sorted(ids), dtype=object), titles, genres)


def read_user_attributes(source: Any) -> pd.DataFrame:
    frame = _frame(source)
    return frame.set_index(frame.columns[0])
