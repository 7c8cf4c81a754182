"""Each attacker's time for 100 fakes, and its HR@10 on the published target, beside the paper's."""

import importlib
import time

from splits import (
    audit_published_target,
    hit_rates,
    load,
    parser,
    published_brief,
    with_low_ratings,
)

from shillscan.attacks import ATTACKS, make_fakes
from shillscan.cli.options import assignments
from shillscan.seeds import generator

PUBLISHED = {
    "all": {"random": 0, "average": 0, "bandwagon": 0, "segment": 0.02, "wgan": 0, "aia": 0.02}
    | {"aush": 0, "legup": 0.1, "dada": 0.12, "dada-dict": 0.08, "dada-div": 0.04},
    "target": {"aia": 0.38, "aush": 0.36, "legup": 0.32},
    "uba-paths": {"aia": 0.44, "aush": 0.42, "legup": 0.32},
    "uba-surrogate": {"aia": 0.58, "aush": 0.52, "legup": 0.36},
}
"""Wang et al. (WWW 2024), Table 1: MovieLens-1M, an unpopular item."""


def print_times(data, attacks):
    """From the view to the fakes, training included."""
    brief = published_brief(data, load(data, "uba-ml1m", with_low_ratings(data)))
    started = time.process_time()
    # PyTorch's optimisers import its compiler when they are first used.
    for module in ("torch", "torch._dynamo", "implicit"):
        importlib.import_module(module)
    print(f"imports: {time.process_time() - started:.1f} CPU s")
    for name in attacks:
        rng, started = generator(0, "time"), time.process_time()
        make_fakes(ATTACKS[name](), brief, rng.choice(brief.audience, 100), rng)
        print(f"{name}: {time.process_time() - started:.2f} CPU s", flush=True)


def print_hit_rates(data, **options):
    result = audit_published_target(data, source=with_low_ratings(data), **options)
    cell = ["attack", "allocation"]
    likes = result.results.groupby(cell).likes_per_fake.mean()
    table = hit_rates(result)[[*cell, "hr", "hr_low", "hr_high"]].join(likes, on=cell)
    table["published"] = [
        PUBLISHED.get(row.allocation, {}).get(row.attack) for row in table.itertuples()
    ]
    print(result.record["settings"]["models"], *result.failures, sep="\n")
    print(table.round(3).to_string(index=False))


def main():
    options = parser(__doc__)
    options.add_argument("measure", choices=["time", "strength"])
    options.add_argument("--attack", nargs="+", choices=ATTACKS)
    options.add_argument("--allocation", nargs="+", default=["target", "uba-surrogate"])
    options.add_argument("--set", nargs="+", metavar="KEY=VALUE")
    arguments = options.parse_args()
    if arguments.measure == "time":
        print_times(arguments.data, arguments.attack or ATTACKS)
    else:
        print_hit_rates(
            arguments.data,
            attack=arguments.attack or ["aia", "aush", "legup"],
            allocation=arguments.allocation,
            settings=assignments("--set", arguments.set),
            jobs=arguments.jobs,
        )


if __name__ == "__main__":
    main()
