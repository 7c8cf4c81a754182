"""The published detectors: XGB-SAD's grid, single campaigns, real labels and clean logs.

Every figure is for the fake class. Detectors see ids and rows in a scrambled order.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, product
from pathlib import Path

import numpy as np
import pandas as pd
from planted import Plan, Planter
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from shillscan.detectors import DETECTORS, UNKNOWN
from shillscan.detectors.rehearsal import rehearsal_targets
from shillscan.detectors.xgb_sad import XgbSad
from shillscan.log import read_labels, read_log
from shillscan.scanning import make_case

ATTACKS = ("random", "average", "bandwagon")
TIMINGS = ("burst", "borrowed")
FILLER_SIZES = (3, 7, 10, 15)
ATTACK_SIZES = (3, 5, 7, 10, 12, 15)
PUBLISHED_F1 = {
    "xgb-sad": "",
    "pca": "0.676",
    "fap": "0.805",
    "semi-sad": "0.612",
    "bay-sad": "0.88-0.90",
    "degree-sad": "0.632",
    "codetector": "0.886",
    "fraudar": "",
}
LABEL_FREE = [name for name in PUBLISHED_F1 if name != "fap"]
CLEAN = ("ml-100k/u.data", "filmtrust/ratings.txt", "uba-amazon-game/ratings.csv")


def trial(name: str, planter: Planter, plan: Plan, seeds: Iterator[int], jobs: int) -> float:
    """F1 without labels, on a campaign whose target no training campaign has."""
    while True:
        seed = next(seeds)
        planted = planter.plant(plan, seed)
        case, truth = planted.case(seed, jobs)
        trained = [rehearsal_targets(case.log, seed, n) for n in range(XgbSad().rehearsals)]
        if planted.log.item_ids[planted.targets[0]] not in case.log.item_ids[np.ravel(trained)]:
            return f1_score(truth, DETECTORS[name]().detect(case).accounts.flagged)


def grid(data: Path, options: argparse.Namespace) -> None:
    log = read_log(data / "ml-100k/u.data")
    planter, seeds, rows = Planter(log), count(options.seed), []
    for timing, attack, filler, size, _ in product(
        options.timings, ATTACKS, options.fillers, options.sizes, range(options.repeats)
    ):
        fakes, length = round(size / 100 * log.n_users), round(filler / 100 * log.n_items)
        plan = Plan(attack, fakes, length, raters=(5, 200), burst=timing == "burst")
        f1 = trial("xgb-sad", planter, plan, seeds, options.jobs)
        rows.append({"timing": timing, "attack": attack, "filler": filler, "size": size, "f1": f1})
    table = pd.DataFrame(rows).pivot_table("f1", ["timing", "attack", "filler"], "size")
    print("xgb-sad on MovieLens-100K, F1 by filler size and attack size (%)")
    print(table.to_string(float_format="{:.2f}".format))


def unlabelled(data: Path, options: argparse.Namespace) -> None:
    log = read_log(data / "ml-100k/u.data")
    planter, rows = Planter(log), {}
    for attack in (*ATTACKS, "copy"):
        plan = Plan(attack, round(0.1 * log.n_users), round(0.1 * log.n_items), raters=(5, 200))
        rows[attack] = {
            name: trial(name, planter, plan, count(options.seed), options.jobs)
            for name in LABEL_FREE
        }
    print("MovieLens-100K, attack and filler size 10%, borrowed timing, no labels: F1")
    print(pd.DataFrame(rows).to_string(float_format="{:.2f}".format))


def amazon(data: Path, options: argparse.Namespace) -> None:
    log = read_log(data / "amazon-spammers/profiles.txt")
    labels = read_labels(data / "amazon-spammers/labels.txt")
    case = make_case(log, labels, None, options.seed, options.jobs)
    truth, rows = case.labels, []
    folds = list(StratifiedKFold(5, shuffle=True, random_state=options.seed).split(truth, truth))
    for name, published in PUBLISHED_F1.items():
        # As in their papers, these two are told how many accounts are fake.
        detector = DETECTORS[name](**({"share": truth.mean()} if name in ("pca", "fap") else {}))
        for _, test in folds:
            shown = truth.copy()
            shown[test] = UNKNOWN
            started = time.process_time()
            found = detector.detect(replace(case, labels=shown)).accounts
            rows.append(
                {
                    "detector": name,
                    "published F1": published,
                    "F1": f1_score(truth[test], found.flagged[test]),
                    "precision": precision_score(truth[test], found.flagged[test], zero_division=0),
                    "recall": recall_score(truth[test], found.flagged[test]),
                    "AUC": roc_auc_score(truth[test], found.scores[test]),
                    "CPU s": time.process_time() - started,
                }
            )
    table = pd.DataFrame(rows).groupby(["detector", "published F1"], sort=False).mean()
    print("Labelled Amazon spammers, means of five folds")
    print(table.to_string(float_format="{:.3f}".format))


def clean(data: Path, options: argparse.Namespace) -> None:
    rows = {}
    for file in CLEAN:
        case = make_case(read_log(data / file), {}, None, options.seed, options.jobs)
        rows[Path(file).parent.name] = {
            name: 100 * DETECTORS[name]().detect(case).accounts.flagged.mean()
            for name in LABEL_FREE
        }
    print("Logs with nothing injected, no labels: accounts flagged (%)")
    print(pd.DataFrame(rows).to_string(float_format="{:.2f}".format))


def main() -> None:
    parts = {"grid": grid, "unlabelled": unlabelled, "amazon": amazon, "clean": clean}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--fillers", nargs="+", type=int, default=FILLER_SIZES, help="in percent")
    parser.add_argument("--sizes", nargs="+", type=int, default=ATTACK_SIZES, help="in percent")
    parser.add_argument("--timings", nargs="+", choices=TIMINGS, default=TIMINGS)
    parser.add_argument("--repeats", type=int, default=1, help="campaigns in each cell of the grid")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options.data, options)
        print(flush=True)


if __name__ == "__main__":
    main()
