"""NeuMF's quality on uba-ml1m, and its speed beside a plain PyTorch loop of the same size.

The loop has the published schedule: Adam at 1e-3, on batches of 2048. It is stopped as soon as its
test NDCG@20 reaches the target, which flatters it, or else at `--cap`. Times are CPU seconds on
one thread, without imports, compilation or evaluation. Needs the `neural` extra.
"""

import time
from functools import partial
from itertools import count, pairwise
from statistics import mean, median

import numpy as np
import torch
from models import timed
from splits import load, parser
from torch import nn
from torch.nn.functional import softplus

from shillscan.models import NeuMF
from shillscan.models.metrics import quality, rank_items

TARGET = 0.065
BATCH, RATE, DECAY = 2048, 1e-3, 1e-4


class PlainNeuMF(nn.Module):
    def __init__(self, shape, model):
        super().__init__()
        self.factors = model.dimensions
        self.users, self.items = (nn.Embedding(n, self.factors + model.tower // 2) for n in shape)
        for table in (self.users, self.items):
            nn.init.normal_(table.weight, std=0.01)
        widths = [model.tower >> layer for layer in range(model.layers + 1)]
        self.tower = nn.Sequential(
            *(part for sizes in pairwise(widths) for part in (nn.Linear(*sizes), nn.ReLU()))
        )
        self.output = nn.Linear(self.factors + widths[-1], 1)

    def forward(self, users, items):
        cut = self.factors
        hidden = self.tower(torch.cat([users[:, cut:], items[:, cut:]], 1))
        return self.output(torch.cat([users[:, :cut] * items[:, :cut], hidden], 1))

    @torch.no_grad()
    def score(self, users):
        """What `forward` gives for every item, but for a constant."""
        cut, items, users = self.factors, self.items.weight, self.users.weight[users]
        on_factors, on_tower = self.output.weight[0, :cut], self.output.weight[0, cut:]
        scores = (users[:, :cut] * on_factors) @ items[:, :cut].T
        from_user, from_item = self.tower[0].weight.T.chunk(2)
        item_parts = items[:, cut:] @ from_item + self.tower[0].bias
        for row, part in zip(scores, users[:, cut:] @ from_user, strict=True):
            row += self.tower[1:](item_parts + part) @ on_tower
        return scores.numpy()


def draw_epoch(likes, rng):
    """As many (user, like, other item) as there are likes, with users drawn uniformly."""
    degrees = np.diff(likes.indptr)
    users = rng.choice(np.flatnonzero(degrees), likes.nnz)
    liked = likes.indices[likes.indptr[users] + rng.integers(degrees[users])]
    is_liked, others = likes.astype(bool).toarray(), liked.copy()
    while (again := np.flatnonzero(is_liked[users, others])).size:
        others[again] = rng.integers(likes.shape[1], size=len(again))
    return torch.from_numpy(np.stack([users, liked, others], 1))


def plain_epochs(likes, model):
    """After each epoch of BPR: its number, the network, and the seconds so far."""
    torch.manual_seed(0)
    network, rng, seconds = PlainNeuMF(likes.shape, model), np.random.default_rng(0), 0
    optimiser = torch.optim.Adam(network.parameters(), RATE)
    for epoch in count(1):
        start = time.process_time()
        for triples in draw_epoch(likes, rng).split(BATCH):
            users, (liked, others) = network.users(triples[:, 0]), network.items(triples.T[1:])
            misranked = softplus(network(users, others) - network(users, liked)).mean()
            size = sum(rows.square().sum() for rows in (users, liked, others)) / len(triples)
            optimiser.zero_grad()
            (misranked + DECAY / 2 * size).backward()
            optimiser.step()
        seconds += time.process_time() - start
        yield epoch, network, seconds


def main():
    options = parser(__doc__)
    options.add_argument("--cap", type=float, default=150, help="the plain loop's seconds")
    arguments = options.parse_args()
    torch.set_num_threads(1)
    data = load(arguments.data, "uba-ml1m")
    likes, held_out = data.train.likes, data.test.likes

    def ndcg(scorer):
        return quality(rank_items(scorer, likes, held_out), held_out).ndcg

    ndcg(NeuMF(steps=1, decay=0).fit(data.train))  # Compiles the kernels.
    for loss in ("bce", "bpr"):
        settle = partial(NeuMF(loss=loss).settle, data.settle_train, data.valid, 0, 1)
        model, settling = timed(settle)
        scorers, fitting = zip(
            *(timed(partial(model.fit, data.train, s)) for s in range(3)), strict=True
        )
        scores, ranking = zip(*(timed(partial(ndcg, scorer)) for scorer in scorers), strict=True)
        print(f"ncf, {loss}: {model.steps} steps, decay {model.decay:g}")
        print(f"  NDCG@20 {mean(scores):.4f}, at least {min(scores):.4f} (target {TARGET})")
        fit = median(fitting)
        print(f"  settle {settling:.1f} s, fit {fit:.2f} s, rank all {median(ranking):.2f} s")
    by_torch = model.model_copy(update={"engine": "torch"})
    scorer, seconds = timed(partial(by_torch.fit, data.train))
    print(f"  model.engine=torch: NDCG@20 {ndcg(scorer):.4f}, fit {seconds:.1f} s", flush=True)

    for epoch, network, seconds in plain_epochs(likes, model):
        reached = ndcg(network)
        print(f"plain loop, epoch {epoch}: NDCG@20 {reached:.4f}, {seconds:.1f} s", flush=True)
        if reached >= TARGET or seconds > arguments.cap:
            break
    bound = "" if reached >= TARGET else "The loop never reached the target. More than "
    ratios = seconds / fit, seconds / (fit + settling)
    print(f"{bound}{ratios[0]:.1f}x for a fit, and {ratios[1]:.1f}x with the settling")


if __name__ == "__main__":
    main()
