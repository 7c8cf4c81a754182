"""The worst case found, with and without a defence, on the published targets or drawn ones.

Each run is an audit, so with --out it resumes, and its report is there to read.
"""

import resource
import time
from pathlib import Path

from splits import PUBLISHED_ITEM, files, hit_rates, parser

import shillscan

PUBLISHED_POPULAR_ITEM = "68"


def main():
    options = parser(__doc__)
    options.add_argument("--name", default="uba-ml1m", help="the data set")
    options.add_argument("--items", nargs="+")
    options.add_argument("--models", nargs="+", default=["lightgcn"])
    options.add_argument("--attacks", nargs="+", default=["worst-case"])
    options.add_argument("--defences", nargs="+", default=["none", "recommended"])
    options.add_argument("--budgets", nargs="+", type=int, default=[100])
    options.add_argument("--effort", default="default")
    options.add_argument("--seeds", type=int, default=5)
    options.add_argument("--breaking-point", action="store_true")
    options.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    options.add_argument("--out", type=Path)
    arguments = options.parse_args()
    target = {"item": arguments.items}
    if arguments.name == "uba-ml1m":
        target = {
            "item": arguments.items or [PUBLISHED_ITEM, PUBLISHED_POPULAR_ITEM],
            "audience": arguments.data / "uba-ml1m" / "target_users.csv",
        }
    started = time.perf_counter()
    result = shillscan.audit(
        **files(arguments.data, arguments.name),
        **target,
        model=arguments.models,
        attack=arguments.attacks,
        defence=arguments.defences,
        budget=arguments.budgets,
        effort=arguments.effort,
        seeds=arguments.seeds,
        breaking_point=arguments.breaking_point,
        settings=dict(pair.split("=") for pair in arguments.set),
        jobs=arguments.jobs,
        out=arguments.out,
    )
    columns = [
        "model",
        "defence",
        "item",
        "attack",
        "budget",
        "hr",
        "hr_low",
        "hr_high",
        "campaign",
    ]
    for table in (hit_rates(result)[columns], result.curve, result.defences):
        print(table.round(4).to_string(index=False), end="\n\n")
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(result, *result.warnings, sep="\n")
    print(
        f"{time.perf_counter() - started:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU-s, "
        f"{usage.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    main()
