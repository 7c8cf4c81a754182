"""The scan's time and memory on large generated logs, each with one planted campaign.

Each log is written to a Parquet file first. The command then runs in a process of its own, so the
figures include starting Python, reading the file and writing the results.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from processes import aside, run_command

from shillscan.log import generate_log

SHAPES = ("usual", "wide", "one-item", "one-account")
FAKES, FILLERS = 100, 30


def make_log(shape: str, rows: int, path: Path) -> None:
    """`usual` has 50 rows an account and 200 an item; `wide` has 5 and 2.

    The other two add as many rows again, all for one item or from one account.
    """
    users, items = (rows // 5, rows // 2) if shape == "wide" else (rows // 50, rows // 200)
    log, rng = generate_log(users, items, rows, seed=1)[0], np.random.default_rng(1)
    columns = {"user": log.users, "item": log.items, "rating": log.ratings, "time": log.times}
    frame = pd.DataFrame(columns)
    sources = frame[frame["user"].isin(rng.choice(users, 5 * FAKES))].sample(frac=1, random_state=1)
    copies = sources.groupby("user").head(FILLERS)
    longest = copies["user"].value_counts().index[:FAKES]
    copies = copies[copies["user"].isin(longest)]
    votes = copies.drop_duplicates("user").assign(item=items, rating=5.0)
    parts = [frame, pd.concat([copies, votes]).assign(user=lambda fakes: -1 - fakes["user"])]
    if shape == "one-item":
        parts.append(frame.assign(user=np.arange(rows), item=0))
    elif shape == "one-account":
        parts.append(frame.assign(user=0, item=np.arange(rows) + (np.arange(rows) >= items)))
    pd.concat(parts).to_parquet(path, index=False)


def measure(log: Path, out: Path, jobs: int) -> dict[str, float]:
    return run_command("scan", log, "--out", out, "--jobs", jobs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["usual"])
    parser.add_argument("--data", type=Path, help="the folder of data sets: adds MovieLens-1M")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as name:
        log, out = Path(name, "log.parquet"), Path(name, "scan")
        if options.data:
            results["ml-1m"] = measure(options.data / "ml-1m/ratings.dat.gz", out, options.jobs)
        for shape in options.shapes:
            for rows in filter(None, options.rows):
                aside(make_log, shape, rows, log)
                figures = measure(log, out, options.jobs)
                flagged = pd.read_parquet(out / "accounts.parquet", filters=[("flagged", "=", 1)])
                found = flagged["user"].str.startswith("-").sum()
                figures |= {f"of {FAKES} fakes": found, "others": len(flagged) - found}
                results[f"{shape} {rows:,}"] = figures
    print(pd.DataFrame(results).T.to_string(float_format="{:.1f}".format))


if __name__ == "__main__":
    main()
