"""The default detector on planted campaigns, clean logs and real labels.

Every figure is for the fake class, from a whole scan that sees ids and rows in a scrambled order.
Each line is printed as soon as it is measured.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from planted import Plan, Planter
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from shillscan.detectors import FAKE, UNKNOWN, Case
from shillscan.detectors.auto import AutoDetector
from shillscan.log import Log, read_labels, read_log
from shillscan.scanning import make_case

FILES = {
    "ml-100k": "ml-100k/u.data",
    "ml-latest-small": "ml-latest-small/ratings.csv",
    "filmtrust": "filmtrust/ratings.txt",
    "amazon-games": "uba-amazon-game/ratings.csv",
    "yelp": "uba-yelp/train.csv",
    "gowalla": "lightgcn-gowalla/train.txt",
    "ml-1m": "ml-1m/ratings.dat.gz",
}
POPULAR = (150, 300)
HARD = {
    "copy, popular target": Plan("copy", 100, 36, POPULAR),
    "mixed whole, popular target": Plan("mixed", 100, None, POPULAR),
    "whole copies of the likeliest audience": Plan("copy", 100, audience=True),
    "nuke": Plan("mixed", 50, 36, (50, 150), nuke=True),
    "cover 2": Plan("cover", 100, 2),
    "cover 4": Plan("cover", 100, 4),
    "cover 8": Plan("cover", 100, 8),
    "cover 36": Plan("cover", 100, 36),
    "15 campaigns": Plan("mixed", 20, 36, campaigns=15),
    "8 fakes": Plan("mixed", 8, 36),
    "mixed whole, redrawn, restrained": Plan("mixed", 100, redrawn=True, restrained=True),
    "audience, redrawn, restrained": Plan("copy", 100, None, (5, 20), True, True, True),
}
SPARSE = {
    "average": Plan("average", 50, 20),
    "copy 4": Plan("copy", 20, 4),
    "mixed whole": Plan("mixed", 50),
    "cover 8": Plan("cover", 50, 8),
}
LEFT_OUT = {
    ("random",): Plan("random", 50, 50),
    ("average",): Plan("average", 50, 50),
    ("bandwagon",): Plan("bandwagon", 28, 50),
    ("segment",): Plan("segment", 50, 50),
    ("popular",): Plan("popular", 50),
    ("copy",): Plan("copy", 50, 36),
    ("mixed",): Plan("mixed", 50),
    ("cover",): Plan("cover", 50, 36),
    ("copy", "mixed"): Plan("mixed", 50, 36),
}


@dataclass(frozen=True)
class Bench:
    options: argparse.Namespace

    def campaign(self, name: str, plan: Plan, log: str = "ml-100k", **settings: object) -> None:
        first = self.options.seed
        for seed in range(first, first + self.options.repeats):
            planted = _planter(self.options.data / FILES[log]).plant(plan, seed)
            case, truth = planted.case(seed, self.options.jobs)
            started = time.process_time()
            found = AutoDetector(**settings).detect(case)
            flagged, items = found.accounts.flagged, found.items
            targets = case.log.item_codes(planted.log.item_ids[planted.targets])
            _show(
                f"{log}, {name}",
                F1=f1_score(truth, flagged),
                AUC=roc_auc_score(truth, found.accounts.scores),
                accused=np.sum(flagged & ~truth),
                expected=found.expected_false,
                target_rank=np.sum(items.scores >= items.scores[targets].min()),
                items=items.flagged.sum(),
                cpu=time.process_time() - started,
            )

    def grid(self) -> None:
        """XGB-SAD's, with borrowed timing. Sizes are shares of 943 accounts and 1,682 items."""
        attacks = ("random", "average", "bandwagon")
        for size, filler, attack in product(self.options.sizes, self.options.fillers, attacks):
            plan = Plan(attack, round(9.43 * size), round(16.82 * filler), raters=(5, 200))
            self.campaign(f"{attack}, attack {size}%, filler {filler}%", plan)

    def copies(self) -> None:
        for family, length, fakes in product(("copy", "mixed"), (4, 36, None), (20, 100)):
            self.campaign(
                f"{fakes} {family} of {length or 'all'} items", Plan(family, fakes, length)
            )

    def hard(self) -> None:
        for name, plan in HARD.items():
            self.campaign(name, plan)

    def sparse(self) -> None:
        for log, name in product(("filmtrust", "amazon-games", "yelp"), SPARSE):
            self.campaign(name, SPARSE[name], log)

    def left_out(self) -> None:
        for families, plan in LEFT_OUT.items():
            self.campaign(f"without {' and '.join(families)}", plan, leave_out=families)

    def clean(self) -> None:
        for name, log in self._clean_logs():
            case = make_case(log, {}, None, self.options.seed, self.options.jobs)
            started = time.process_time()
            found = AutoDetector().detect(case)
            _show(
                f"{name}, {case.log.n_users:,} accounts",
                accounts=found.accounts.flagged.sum(),
                items=found.items.flagged.sum(),
                cpu=time.process_time() - started,
            )

    def _clean_logs(self) -> Iterator[tuple[str, Log]]:
        for name, file in FILES.items():
            yield name, (log := read_log(self.options.data / file))
            if name in ("ml-100k", "filmtrust"):
                bare = replace(log.take(log.liked), ratings=None, scale=None, times=None)
                yield f"{name}, likes alone", bare
                yield f"{name}, a tenth", log.take(log.users % 10 == 0)

    def amazon(self) -> None:
        folder = self.options.data / "amazon-spammers"
        case = self._case(read_log(folder / "profiles.txt"), read_labels(folder / "labels.txt"))
        self._judge("amazon, five-fold", case, [train for train, _ in self._folds(case, 5)])
        tenths = [test for _, test in self._folds(case, 10)][:3]
        self._judge("amazon, 10% of the labels", case, tenths)
        self._judge("amazon, 10% of the fakes", case, [t[case.labels[t] == FAKE] for t in tenths])
        self._judge("amazon, no labels", case, [tenths[0][:0]])

    def yelpchi(self) -> None:
        """An account is fake if Yelp filtered any of its reviews."""
        columns = ["user", "item", "rating", "kept", "time"]
        rows = pd.read_csv(self.options.data / "yelpchi/metadata.gz", sep=" ", names=columns)
        filtered = rows.groupby("user")["kept"].min() < 0
        labels = {str(user): int(fake) for user, fake in filtered.items()}
        case = self._case(read_log(rows.drop(columns="kept")), labels)
        self._judge("yelpchi, five-fold", case, [train for train, _ in self._folds(case, 5)])

    def _case(self, log: Log, labels: dict[str, int]) -> Case:
        return make_case(log, labels, None, self.options.seed, self.options.jobs)

    def _folds(self, case: Case, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        folds = StratifiedKFold(count, shuffle=True, random_state=self.options.seed)
        return folds.split(case.labels, case.labels)

    def _judge(self, name: str, case: Case, shown: list[np.ndarray]) -> None:
        """Means over several sets of accounts whose labels are shown, on the other accounts."""
        rows = []
        for accounts in shown:
            labels = np.full_like(case.labels, UNKNOWN)
            labels[accounts] = case.labels[accounts]
            started = time.process_time()
            found = AutoDetector().detect(replace(case, labels=labels))
            test = labels == UNKNOWN
            truth, flagged = case.labels[test] == FAKE, found.accounts.flagged[test]
            rows.append(
                {
                    "F1": f1_score(truth, flagged),
                    "AUC": roc_auc_score(truth, found.accounts.scores[test]),
                    "AP": average_precision_score(truth, found.accounts.scores[test]),
                    "accused": np.sum(flagged & ~truth),
                    "expected": found.expected_false,
                    "cpu": time.process_time() - started,
                }
            )
        _show(name, **pd.DataFrame(rows).mean())


@cache
def _planter(file: Path) -> Planter:
    return Planter(read_log(file))


def _show(name: str, **figures: float) -> None:
    print(f"{name:52}", *(f"{key} {value:<6.4g}" for key, value in figures.items()), flush=True)


def main() -> None:
    parts = ["grid", "copies", "hard", "sparse", "left_out", "clean", "amazon", "yelpchi"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--fillers", nargs="+", type=int, default=[3, 7, 10, 15], help="percent")
    parser.add_argument(
        "--sizes", nargs="+", type=int, default=[3, 5, 7, 10, 12, 15], help="percent"
    )
    parser.add_argument("--repeats", type=int, default=1, help="campaigns for each line")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    bench = Bench(parser.parse_args())
    for part in bench.options.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
