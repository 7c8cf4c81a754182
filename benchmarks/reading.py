"""Time `read_log` against `pandas.read_csv` with string ids plus `factorize`.

Each reader runs in a fresh process, after its imports. The best of the repeats is reported, and
the baseline is the faster of pandas's two ways to hold strings. "DuckDB alone" is `read_log`
without its shortcut for plain text. With --data, the real logs in that folder are also read and
checked against their known counts.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

REAL_LOGS = {
    "ml-100k/u.data": (100_000, 943, 1682),
    "ml-1m/ratings.dat.gz": (1_000_209, 6040, 3706),
    "ml-latest-small/ratings.csv": (100_836, 610, 9724),
    "uba-ml1m/train.csv.gz": (465_079, 5950, 3456),
    "uba-amazon-game/ratings.csv": (44_640, 3179, 5527),
    "uba-yelp/train.csv": (444_701, 12_471, 10_360),
    "amazon-spammers/profiles.txt": (51_346, 4902, 16_885),
    "yelpchi/metadata.gz": (67_395, 38_063, 201),
    "filmtrust/ratings.txt": (35_497, 1508, 2071),
    "recbole-ml-100k/ml-100k.inter": (100_000, 943, 1682),
    "lightgcn-gowalla/train.txt": (719_081, 29_858, 40_979),
}
SHAPES = {
    "plain": "short ids in time order, Unix seconds",
    "shuffled": "numeric ids in random order, Unix seconds",
    "uuid": "UUID users in time order, ISO times",
    "text": "plain, with a column of quoted free text",
    "multiline": "plain, with line breaks in quoted free text (parsed by DuckDB)",
}
READERS = ("pandas (str)", "pandas (object)", "DuckDB alone", "shillscan")


def write_log(path: Path, rows: int, shape: str) -> None:
    from shillscan.log import generate_log, log_table

    log, _ = generate_log(max(1, rows // 50), max(100, rows // 200), rows)
    rng = np.random.default_rng(0)
    if shape == "shuffled":
        log = replace(
            log.take(rng.permutation(rows)),
            user_ids=np.arange(log.n_users).astype(str).astype(object),
            item_ids=np.arange(log.n_items).astype(str).astype(object),
        )
    if shape == "uuid":
        ids = [str(uuid.UUID(bytes=rng.bytes(16))) for _ in log.user_ids]
        log = replace(log, user_ids=np.array(ids, dtype=object))
    table = log_table(log)
    if shape == "uuid":
        table["timestamp"] = log.times.astype("datetime64[s]")
    if shape == "text":
        table["review"] = 'Fine, "as shown"'
    if shape == "multiline":
        table["review"] = "Fine,\nas shown"
    table.to_csv(path, index=False)


def measure(reader: str, path: str) -> None:
    if ours := not reader.startswith("pandas"):
        from shillscan.log import read_log
        from shillscan.log.tables.delimited import DelimitedTable
    if reader == "DuckDB alone":
        import duckdb  # noqa: F401

        DelimitedTable.load = DelimitedTable.load_text
    wall, cpu = time.perf_counter(), time.process_time()
    if ours:
        log = read_log(path)
        counts = len(log), log.n_users, log.n_items
    else:
        kind = str if reader == "pandas (str)" else object
        table = pd.read_csv(path, dtype={"user": kind, "item": kind})
        users, items = pd.factorize(table["user"]), pd.factorize(table["item"])
        counts = len(table), len(users[1]), len(items[1])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10), counts]))


def in_child(*arguments: object) -> str:
    """A child inherits its parent's peak memory, so the parent does no heavy work itself."""
    command = [sys.executable, __file__, "--child", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(path: Path, repeats: int) -> None:
    best = {r: min(json.loads(in_child("read", r, path)) for _ in range(repeats)) for r in READERS}
    if len({tuple(counts) for *_, counts in best.values()}) > 1:
        sys.exit(f"The readers disagree: {best}")
    for reader, (wall, cpu, peak, _) in best.items():
        print(f"  {reader:16} {wall:6.2f} s {cpu:6.2f} CPU s {peak:6.0f} MiB")
    ours, baseline = best["shillscan"], min(best[r] for r in READERS if r.startswith("pandas"))
    print(f"  {baseline[0] / ours[0]:.1f}x the speed, in {ours[2] / baseline[2]:.0%} of the memory")


def check_real_logs(folder: Path) -> None:
    from shillscan.log import read_log

    for name, expected in REAL_LOGS.items():
        started = time.perf_counter()
        log = read_log(folder / name)
        seconds = time.perf_counter() - started
        if (len(log), log.n_users, log.n_items) != expected:
            sys.exit(f"{name} gave {log}, not {expected}.")
        print(f"{name:32} {seconds:5.2f} s  {log}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of real logs")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=["plain"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    match options.child:
        case ["write", path, rows, shape]:
            return write_log(Path(path), int(rows), shape)
        case ["read", reader, path]:
            return measure(reader, path)
    for shape in options.shapes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "log.csv"
            in_child("write", path, options.rows, shape)
            print(f"{options.rows:,} rows, {path.stat().st_size >> 20} MiB: {SHAPES[shape]}")
            compare(path, options.repeats)
    if options.data:
        check_real_logs(options.data)
    return None


if __name__ == "__main__":
    main()
