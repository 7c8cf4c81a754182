"""Do the settled defaults converge? Each model at its settled steps, and at four times as many.

Every figure is a mean over poisoned fits with 100 `copy` fakes: on the published target in
uba-ml1m, and elsewhere on the protocol's unpopular item and its audience.
"""

import numpy as np
from splits import load, measure_copies, parser, published_brief

from shillscan.attacks import Brief
from shillscan.campaigns.targets import choose_audience, choose_items
from shillscan.log import attacker_view
from shillscan.models import MODELS

SETS = ("uba-ml1m", "ml-100k", "uba-yelp", "lightgcn-gowalla")


def drawn_brief(log):
    item = choose_items(log, seed=0)["unpopular"]
    audience = choose_audience(log, item, {}, 50, seed=0).users
    return Brief(attacker_view(log, 0.2, audience, seed=0), item, audience)


def main():
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=SETS)
    options.add_argument("--models", nargs="+", default=["lightgcn", "mf"])
    options.add_argument("--loss", default="bpr")
    arguments = options.parse_args()
    for name in arguments.sets:
        data = load(arguments.data, name)
        published = name == "uba-ml1m"
        brief = published_brief(arguments.data, data) if published else drawn_brief(data.train)
        for model in arguments.models:
            settled = MODELS[model](loss=arguments.loss).settle(
                data.settle_train, data.valid, 0, arguments.jobs
            )
            longer = settled.model_copy(update={"steps": 4 * settled.steps})
            (hr, ndcg, recall), (hr_4, ndcg_4, _) = (
                np.mean(measure_copies(fit, data, brief, arguments.jobs), axis=0)
                for fit in (settled, longer)
            )
            print(
                f"{name} {model}: {settled.steps} steps, decay {settled.decay:g}; "
                f"NDCG@20 {ndcg:.4f}, Recall@20 {recall:.4f}, HR@10 {hr:.2f}; "
                f"four times the steps: NDCG@20 {ndcg_4 / ndcg - 1:+.1%}, HR@10 {hr_4 - hr:+.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
