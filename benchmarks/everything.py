"""Every command, model, attack, detector and defence, on a small and a large generated log.

Methods run in this process on one thread, after a run on a tiny log has loaded their code. Times
are CPU seconds. A command runs in its own process, with and without compiled kernels at hand.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from processes import run_command
from settled import SETTLED

import shillscan
from shillscan.attacks import ATTACKS
from shillscan.campaigns.allocation import ALLOCATIONS
from shillscan.defences import DEFENCES, NoDefence
from shillscan.detectors import DETECTORS
from shillscan.log import log_table
from shillscan.models import MODELS
from shillscan.runs.parallel import run_tasks

SIZES = {
    "tiny": (300, 200, 8_000),
    "small": (2_500, 3_000, 60_000),
    "large": (30_000, 9_000, 10**6),
}
"""Users, items and rows."""
SCHEDULE = {"steps": 64, "decay": 1e-3}
Jobs = Iterator[tuple[str, Callable[[], object]]]


@dataclass
class World:
    size: str

    @cached_property
    def log(self):
        return shillscan.generate_log(*SIZES[self.size], seed=27)[0]

    @cached_property
    def item(self) -> str:
        return self.log.item_ids[np.argsort(np.bincount(self.log.items))[self.log.n_items // 2]]

    @cached_property
    def planted(self):
        return self.inject()

    def inject(self, **options):
        return shillscan.inject(self.log, item=self.item, jobs=1, **options)

    def models(self) -> Jobs:
        """One fit with settled settings."""
        assert self.log.likes.nnz
        for name, kind in MODELS.items():
            yield name, partial(kind(**SETTLED.get(name, SCHEDULE)).fit, self.log)

    def attacks(self) -> Jobs:
        """`inject` with 100 fakes."""
        for name in ATTACKS:
            yield name, partial(self.inject, attack=name)
        for name in filter(lambda name: name.startswith("uba"), ALLOCATIONS):
            yield f"copy, {name}", partial(self.inject, allocation=name)

    def detectors(self) -> Jobs:
        """`scan`. FAP is told a tenth of the labels."""
        log, labels = shillscan.read_log(self.planted.log), self.planted.labels[::10]
        for name in DETECTORS:
            options = {"detector": name, "labels": labels if name == "fap" else None}
            yield name, partial(shillscan.scan, log, jobs=1, **options)
        yield (
            "auto, with labels",
            partial(shillscan.scan, log, jobs=1, labels=self.planted.labels[::2]),
        )

    def defences(self) -> Jobs:
        """`defend`, or a LightGCN fit where the defence changes only that."""
        for name, kind in DEFENCES.items():
            if kind.screen is NoDefence.screen:
                yield name, partial(kind().harden(MODELS["lightgcn"](**SCHEDULE)).fit, self.log)
            else:
                yield name, partial(shillscan.defend, self.log, name, jobs=1)

    def commands(self, folder: Path) -> Iterator[tuple[str, list[object]]]:
        log, lists = folder / "log.csv", folder / "lists.csv"
        log_table(self.log).to_csv(log, index=False)
        yield "inspect", ["inspect", log]
        yield "inject", ["inject", log, "--jobs", 1, "--out", folder / "injected"]
        rows = pd.read_csv(folder / "injected/log.csv")
        users, items = rows["user"].unique(), rows["item"].value_counts().index[:20]
        ranked = {"user": users.repeat(20), "item": np.tile(items, len(users))}
        pd.DataFrame(ranked).assign(rank=np.arange(20 * len(users)) % 20).to_csv(lists, index=False)
        yield "exposure", ["exposure", folder / "injected", lists, "--out", folder / "exposure"]
        yield "scan", ["scan", folder / "injected/log.csv", "--jobs", 1, "--out", folder / "scan"]
        cell = ["--attack", "copy", "--item", self.item, "--seeds", 1, "--jobs", 1]
        cell += [word for key in SCHEDULE for word in ("--set", f"model.{key}={SCHEDULE[key]}")]
        yield "audit", ["audit", log, *cell, "--out", folder / "audit"]


def time_methods(part: str, worlds: list[World], only: list[str] | None) -> None:
    def seconds(job: Callable[[], object], threads: int) -> float:
        started = time.process_time()
        job()
        return time.process_time() - started

    for jobs in zip(*(getattr(world, part)() for world in [World("tiny"), *worlds]), strict=True):
        if not only or jobs[0][0] in only:
            times = run_tasks(None, seconds, [job for _, job in jobs], 1)
            print(f"{part:10}{jobs[0][0]:22}", *(f"{time:8.2f}" for time in times[1:]), flush=True)


def time_commands(size: str, first_run: bool) -> None:
    with tempfile.TemporaryDirectory() as name:
        for command, words in World(size).commands(Path(name)):
            cache = {"NUMBA_CACHE_DIR": Path(name, f"{command}-cache")} if first_run else {}
            seconds = run_command(*words, **cache)["wall s"]
            label = f"{command}, {size}{', first run' * first_run}"
            print(f"{label:32}{seconds:8.2f}", flush=True)


def main() -> None:
    parts = ["commands", "models", "attacks", "detectors", "defences"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "large"])
    parser.add_argument("--only", nargs="+", help="names of methods")
    options = parser.parse_args()
    for part in options.parts:
        if part != "commands":
            time_methods(part, [*map(World, options.sizes)], options.only)
            continue
        time_commands(options.sizes[0], first_run=True)
        for size in options.sizes:
            time_commands(size, first_run=False)


if __name__ == "__main__":
    main()
