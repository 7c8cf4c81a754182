"""Our fits beside LensKit's and implicit's: same likes, same threads, same evaluator, one run.

A time runs from the likes in memory to the final vectors, after imports and compilation. Needs
the `peers` extra.
"""

import os
import time
from statistics import mean, median

import numpy as np
import pandas as pd
from scipy import sparse
from splits import load, parser
from threadpoolctl import threadpool_limits

from shillscan.models import Factors, LightGCN, MatrixFactorisation
from shillscan.models.metrics import quality, rank_items

STEP_LADDER = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
SEEDS = (0, 1, 2)
IMPLICIT_BEST_NDCG, LENSKIT_BEST_NDCG = 0.0658, 0.0647


def lenskit_fit(likes, threads, **config):
    os.environ["LK_NUM_THREADS"] = os.environ["LK_NUM_BACKEND_THREADS"] = str(threads)
    import torch
    from lenskit.data import from_interactions_df
    from lenskit.graphs.lightgcn import LightGCNScorer
    from lenskit.training import TrainingOptions

    torch.set_num_threads(threads)
    users, items = likes.nonzero()
    dataset = from_interactions_df(pd.DataFrame({"user_id": users, "item_id": items}))
    model = LightGCNScorer(**config)
    started = time.perf_counter()
    model.train(dataset, TrainingOptions(rng=0, device="cpu"))
    with torch.no_grad():
        nodes = model.model.get_embedding(model._edges).numpy()
    seconds = time.perf_counter() - started
    tables = [np.zeros((size, nodes.shape[1]), np.float32) for size in likes.shape]
    tables[0][model.users.ids()] = nodes[len(model.items) :]
    tables[1][model.items.ids()] = nodes[: len(model.items)]
    return Factors(*tables), seconds


def implicit_fit(likes, threads, seed):
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    model = BayesianPersonalizedRanking(
        factors=64,
        learning_rate=0.01,
        regularization=0.001,
        iterations=25,
        num_threads=threads,
        random_state=seed,
    )
    matrix = sparse.csr_matrix(likes, copy=True)
    with threadpool_limits(1, "blas"):
        _, seconds = timed(model.fit, matrix, show_progress=False)
    return Factors(model.user_factors, model.item_factors), seconds


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - started


def main():
    options = parser(__doc__)
    options.add_argument("--set", default="uba-ml1m")
    options.add_argument("--same-size", action="store_true", help="LensKit at our size too: slow")
    arguments = options.parse_args()
    data, threads = load(arguments.data, arguments.set), arguments.jobs
    likes, held_out = data.train.likes, data.test.likes

    def measure(fits):
        """The mean NDCG@20 and the median time of some (scorer, seconds)."""
        scores = [quality(rank_items(s, likes, held_out, threads), held_out).ndcg for s, _ in fits]
        return mean(scores), median(seconds for _, seconds in fits)

    def ours(model):
        return measure([timed(model.fit, data.train, seed, threads) for seed in SEEDS])

    def show(name, result, peer=None):
        ratio = f"{peer[1] / result[1]:7.1f}x" if peer else ""
        print(f"{name:64} NDCG@20 {result[0]:.4f} {result[1]:8.2f} s {ratio}", flush=True)

    def compare(model, peer, goal):
        settled, seconds = timed(model.settle, data.settle_train, data.valid, 0, threads)
        default = ours(settled)
        show(f"  shillscan, default: {settled.steps} steps, decay {settled.decay:g}", default, peer)
        show("  the same with the settling, once per log", (default[0], default[1] + seconds), peer)
        for steps in STEP_LADDER:
            result = ours(settled.model_copy(update={"steps": steps}))
            if result[0] >= goal:
                show(f"  shillscan, to NDCG@20 {goal:.4f}: {steps} steps", result, peer)
                return default
        print(f"  shillscan doesn't reach NDCG@20 {goal:.4f}")
        return default

    LightGCN(steps=1, decay=0).fit(data.train)
    print(f"{arguments.set}, {threads} threads")
    peer = measure([implicit_fit(likes, threads, seed) for seed in SEEDS])
    show("MF-BPR: implicit, tuned", peer)
    goal = max(peer[0], IMPLICIT_BEST_NDCG) if arguments.set == "uba-ml1m" else peer[0]
    compare(MatrixFactorisation(), peer, goal)

    peer = measure([lenskit_fit(likes, threads)])
    show("LightGCN: LensKit, default fit (16 dimensions, 2 layers)", peer)
    goal = max(peer[0], LENSKIT_BEST_NDCG) if arguments.set == "uba-ml1m" else peer[0]
    default = compare(LightGCN(), peer, goal)
    if arguments.same_size:
        peer = measure([lenskit_fit(likes, threads, embedding_size=64, layer_count=3)])
        show("LightGCN: LensKit at our 64 dimensions and 3 layers", peer)
        show("  shillscan, default", default, peer)


if __name__ == "__main__":
    main()
