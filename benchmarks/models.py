"""Quality and fit time of the classic models on uba-ml1m, beside implicit's and LensKit's.

Settings are settled on the validation part, and NDCG@20 is measured on the test part. Times are
CPU seconds on one thread, the best of the repeats. A peer gets the settled settings that it has.
Needs the `peers` extra.
"""

import os
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from splits import load, parser
from threadpoolctl import threadpool_limits

from shillscan.models import MODELS
from shillscan.models.metrics import quality, rank_items

TARGETS = {"als": 0.074, "ease": 0.074, "itemknn": 0.060, "userknn": None}


def timed(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return result, min(times)


def peers(name, model, log):
    """A function for each library that trains its version of the model."""
    import implicit

    likes = sparse.csr_matrix(log.likes)
    if name == "als":
        make = partial(implicit.cpu.als.AlternatingLeastSquares, num_threads=1)
        same = model.dimensions, model.regularisation, model.confidence
        yield "implicit", lambda: make(*same, iterations=model.iterations).fit(likes, False)
    if name == "itemknn":
        cosine = partial(implicit.nearest_neighbours.CosineRecommender, model.neighbours, 1)
        yield "implicit", lambda: cosine().fit(likes, False)
    from lenskit import als, knn
    from lenskit.data import from_interactions_df

    data = from_interactions_df(pd.DataFrame({"user_id": log.users, "item_id": log.items}))
    if name == "als":
        scorer = partial(
            als.ImplicitMFScorer,
            embedding_size=model.dimensions,
            epochs=model.iterations,
            regularization=model.regularisation,
            weight=model.confidence - 1,
        )
    elif name == "itemknn":
        scorer = partial(knn.ItemKNNScorer, save_nbrs=model.neighbours, feedback="implicit")
    elif name == "ease":
        scorer = partial(knn.EASEScorer, regularization=model.regularisation)
    else:
        return
    yield "LensKit", lambda: scorer().train(data)


def main():
    options = parser(__doc__)
    options.add_argument("--model", action="append", choices=TARGETS)
    options.add_argument("--repeats", type=int, default=2)
    arguments = options.parse_args()
    os.environ["LK_NUM_THREADS"] = os.environ["LK_NUM_BACKEND_THREADS"] = "1"
    warnings.simplefilter("ignore")
    data = load(arguments.data, "uba-ml1m")
    seen, held_out = data.train.likes, data.test.likes
    tiny = data.train.take(np.arange(1000))
    for name in arguments.model or TARGETS:
        MODELS[name]().fit(tiny, 0, 1)  # Compiles the kernels.
        with threadpool_limits(1):
            model, settling = timed(
                partial(MODELS[name]().settle, data.settle_train, data.valid, 0, 1)
            )
            scorer, fitting = timed(partial(model.fit, data.train, 0, 1), arguments.repeats)
            ranks, ranking = timed(partial(rank_items, scorer, seen, held_out))
            print(f"{name}: {model}")
            print(f"  NDCG@20 {quality(ranks, held_out).ndcg:.4f} (target {TARGETS[name]})")
            print(f"  settle {settling:.1f} s, fit {fitting:.2f} s, rank all {ranking:.2f} s")
            for library, train in peers(name, model, data.train):
                print(f"  {library}: fit {timed(train, arguments.repeats)[1]:.2f} s", flush=True)


if __name__ == "__main__":
    main()
