"""Peak memory and time of one audit cell on generated logs, beside the audit's own estimate.

A cell is one clean and one poisoned fit, read from a Parquet file, in a fresh process on one
thread. The schedule is fixed at --steps, since memory doesn't depend on it. Times are CPU seconds.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from settled import SETTLED

SHAPES = {
    "1m": "1M rows, 50 a user and 200 an item",
    "10m": "10M rows, likewise",
    "20m": "20M rows, likewise",
    "wide": "1M rows over 1M items, drawn evenly by 2,000 users",
    "huge-item": "1M rows, and one item with 1M more",
    "huge-account": "100,000 rows, and one account with 1M more",
}
MILLION = 10**6


def write_log(path: Path, shape: str) -> None:
    from shillscan.log import generate_log

    def usual(rows: int) -> pd.DataFrame:
        log, _ = generate_log(rows // 50, rows // 200, rows)
        columns = {"user": log.users, "item": log.items, "rating": log.ratings}
        return pd.DataFrame(columns | {"timestamp": log.times})

    def likes(users, items) -> pd.DataFrame:
        moment = np.datetime64("2024-01-01T12:34:56")
        return pd.DataFrame({"user": users, "item": items, "rating": 5.0, "timestamp": moment})

    rng, many = np.random.default_rng(0), MILLION + np.arange(MILLION)
    if shape == "wide":
        table = likes(rng.integers(2000, size=MILLION), rng.integers(MILLION, size=MILLION))
    elif shape == "huge-item":
        table = pd.concat([usual(MILLION), likes(many, 0)])
    elif shape == "huge-account":
        table = pd.concat([usual(MILLION // 10), likes(0, many)])
    else:
        table = usual(int(shape.removesuffix("m")) * MILLION)
    table.to_parquet(path, index=False)


def measure(path: Path, model: str, defence: str, steps: int) -> dict[str, float]:
    import psutil

    import shillscan
    from shillscan.auditing import memory, trials
    from shillscan.models.engine import Engine

    def cell(source, item):
        chosen = SETTLED.get(model, {"steps": steps, "decay": 1e-3})
        settings = {f"model.{name}": value for name, value in chosen.items()}
        options = {"attack": "copy", "defence": defence, "item": item, "seeds": 1, "jobs": 1}
        assert not shillscan.audit(source, model=model, settings=settings, **options).failures

    def timed(engine):
        started = time.process_time()
        vectors = train(engine)
        # The last pass only propagates, which is about half of a step.
        figures["step_s"] = (time.process_time() - started) / (steps + 0.5)
        return vectors

    def ranked(*arguments, **options):
        started = time.process_time()
        ranks = rank(*arguments, **options)
        figures["ranking_s"] = time.process_time() - started
        return ranks

    def estimated(*arguments):
        need = estimate(*arguments)
        figures["estimate_gb"] = (psutil.Process().memory_info().rss + need) / 1e9
        return need

    cell(shillscan.generate_log(300, 200)[0], "i007")  # Loads the kernels.
    figures, train, rank, estimate = {}, Engine.run, trials.rank_items, memory.trial_bytes
    item, started = str(pd.read_parquet(path, columns=["item"])["item"][0]), time.process_time()
    with (
        patch.object(Engine, "run", timed),
        patch.object(trials, "rank_items", ranked),
        patch.object(memory, "trial_bytes", estimated),
    ):
        cell(path, item)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return figures | {"peak_gb": peak / 1e9, "cell_s": time.process_time() - started}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=[*SHAPES.keys() - {"20m"}])
    parser.add_argument("--models", nargs="+", default=["lightgcn"])
    parser.add_argument("--defences", nargs="+", default=["none"])
    parser.add_argument("--steps", type=int, default=4)
    options = parser.parse_args()
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.parquet")
        for shape in filter(options.shapes.__contains__, SHAPES):
            fresh.submit(write_log, path, shape).result()
            print(SHAPES[shape])
            for model in options.models:
                for defence in options.defences:
                    figures = fresh.submit(measure, path, model, defence, options.steps).result()
                    shown = ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
                    print(f"  {model}, defence {defence}: {shown}", flush=True)


if __name__ == "__main__":
    main()
