"""The public splits and the published target, as the engine and audit benchmarks use them."""

import argparse
from pathlib import Path

import numpy as np

import shillscan
from shillscan.attacks import ATTACKS, Brief, make_fakes
from shillscan.attacks.poison import append_fakes
from shillscan.auditing.holdout import Holdout, hold_out
from shillscan.log import Log, align, attacker_view, read_log, read_users
from shillscan.models.metrics import ask_everyone, exposure, quality, rank_items, ranks_of
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import generator
from shillscan.studies.declaration import read_study

PUBLISHED_ITEM = "3116"


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    options.add_argument("--jobs", type=int, default=2)
    return options


def files(data: Path, name: str) -> dict[str, Path]:
    """A data set's files, as arguments of `shillscan.audit`."""
    folder = data / name
    if name == "ml-100k":
        return {"source": folder / "u.data", "items": folder / "u.item"}
    patterns = {"source": "train.*", "test": "test.*", "valid": "valid.*", "items": "items.csv"}
    return {role: path for role, pattern in patterns.items() for path in folder.glob(pattern)}


def with_low_ratings(data: Path) -> Log:
    """The training likes of `uba-ml1m` with its users' low ratings, as the UBA study reads them."""
    return read_study(Path(__file__).parents[1] / "studies/uba.toml").data["ml1m"].read_log(data)


def load(data: Path, name: str, source: Log | None = None) -> Holdout:
    """A data set's split. `source` takes the place of its training file."""
    paths = {role: path for role, path in files(data, name).items() if role != "items"}
    paths |= {} if source is None else {"source": source}
    unliked = [PUBLISHED_ITEM] if name == "uba-ml1m" else []
    logs = dict(zip(paths, align(list(map(read_log, paths.values())), unliked), strict=True))
    return hold_out(logs["source"], logs.get("test"), logs.get("valid"), "random", 0.1, seed=0)


def audit_published_target(data: Path, **options):
    """An audit of item 3116 and the 50 listed users of the UBA paper's MovieLens-1M split."""
    audience = data / "uba-ml1m" / "target_users.csv"
    defaults = {"item": PUBLISHED_ITEM, "audience": audience}
    return shillscan.audit(**files(data, "uba-ml1m") | defaults | options)


def hit_rates(result):
    """The summary's rows for HR@10 among the target users."""
    return result.summary.query("audience == 'target' and k == 10")


def published_brief(data: Path, split: Holdout, fillers: int = 36) -> Brief:
    [item] = split.train.item_codes([PUBLISHED_ITEM])
    audience = np.sort(split.train.user_codes(read_users(data / "uba-ml1m" / "target_users.csv")))
    return Brief(attacker_view(split.train, 0.2, audience, seed=0), item, audience, fillers)


def measure_copies(model, split: Holdout, brief: Brief, jobs: int):
    """HR@10, NDCG@20 and Recall@20 for each of 3 seeds, under 100 copies of the target users."""
    seen, held_out = split.train.likes, split.test.likes
    asked = ask_everyone(brief.audience, [brief.target], seen.shape) + held_out

    def measure(seed, threads):
        rng = generator(seed, "fidelity")
        fakes = make_fakes(ATTACKS["copy"](), brief, rng.choice(brief.audience, 100), rng)
        scorer = model.fit(append_fakes(split.train, fakes), seed, threads)
        ranks = rank_items(scorer, seen, asked, threads)
        hit_rate = exposure(ranks_of(ranks, brief.audience, brief.target), 10).hr
        return hit_rate, *quality(ranks, held_out)

    return run_tasks(None, measure, range(3), jobs)
