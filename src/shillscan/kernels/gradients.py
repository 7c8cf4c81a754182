"""The gradient of a sample's BPR or BCE loss by the final user and item vectors."""

import numpy as np

from shillscan.kernels.compiler import subroutine
from shillscan.kernels.propagation import Graph
from shillscan.kernels.sampling import Sample
from shillscan.kernels.vectors import LANES, Width, exp, load, prefetch, store, total, zeros

_GROUP = (0,)


@subroutine
def scores_to_slopes(
    slopes: np.ndarray, likes: int, n_likes: int, n_others: int, bce_negatives: float
) -> None:
    """Replace the scores in rows `likes` and `likes` + 1 by the loss's derivatives."""
    others = likes + 1
    for slot in range(n_others, LANES):
        slopes[others, slot] = -np.inf
    like_odds, other_odds = exp(load(slopes, likes, _GROUP)), exp(load(slopes, others, _GROUP))
    if bce_negatives:
        store(slopes, likes, (n_others / n_likes) / (-1 - like_odds))
        store(slopes, others, other_odds / (other_odds + 1) * bce_negatives)
        return
    # Every like meets every other item: the same expected loss as fixed triples, less noise.
    store(slopes, likes, like_odds)
    share = np.float32(1) / np.float32(n_likes)
    other_slopes = zeros(_GROUP)
    for slot in range(np.uint64(n_likes)):
        misranked = other_odds / (other_odds + slopes[likes, slot])
        other_slopes += misranked
        slopes[likes, slot] = -total(misranked) * share
    store(slopes, others, other_slopes * share)


@subroutine
def user_gradients(
    graph: Graph,
    sample: Sample,
    vectors: np.ndarray,
    gradients: np.ndarray,
    add: bool,
    bce_negatives: float,
    first: int,
    last: int,
    width: Width,
) -> None:
    """Fill the slopes of groups `first` to `last`; fill or `add` to their users' `gradients`."""
    users, sizes, items, slopes = sample.users, sample.sizes, sample.items, sample.slopes
    gradient = zeros(width)
    for group in range(first, last):
        user = users[group]
        if sizes[2 * group]:
            vector = load(vectors, user, width)
            for side in range(np.uint64(2 * group), np.uint64(2 * group + 2)):
                for slot in range(np.uint64(sizes[side])):
                    prefetch(vectors, items[side + np.uint64(2), slot], width)
                    slopes[side, slot] = total(vector * load(vectors, items[side, slot], width))
            scores_to_slopes(
                slopes, 2 * group, sizes[2 * group], sizes[2 * group + 1], bce_negatives
            )
            for side in range(np.uint64(2 * group), np.uint64(2 * group + 2)):
                for slot in range(np.uint64(sizes[side])):
                    gradient += load(vectors, items[side, slot], width) * slopes[side, slot]
        if group + 1 == last or users[group + 1] != user:
            gradient = gradient * graph.entry_scale[user]
            store(gradients, user, gradient + load(gradients, user, width) if add else gradient)
            gradient = zeros(width)


@subroutine
def item_gradients(
    graph: Graph,
    sample: Sample,
    vectors: np.ndarray,
    sums: np.ndarray,
    gradients: np.ndarray,
    add: bool,
    first: int,
    last: int,
    width: Width,
) -> None:
    """Fill or `add` to item rows `first` to `last` of `gradients`. `sums` starts and ends as zeros.

    Each item has one thread, which adds in user order, so no sum depends on the thread count.
    """
    users, sizes, items, slopes = sample.users, sample.sizes, sample.items, sample.slopes
    n_users, ahead = graph.n_users, sample.sweep > 0
    for group in range(len(users)):
        vector = load(vectors, users[group], width) * graph.influence[users[group]]
        for side in range(np.uint64(2 * group), np.uint64(2 * group + 2)):
            for slot in range(np.uint64(sizes[side])):
                if first <= items[side, slot] < last:
                    if ahead:
                        prefetch(sums, np.int64(items[side + np.uint64(2), slot]) - n_users, width)
                    item = items[side, slot] - n_users
                    store(sums, item, load(sums, item, width) + vector * slopes[side, slot])
    for row in range(first, last):
        gradient = load(sums, row - n_users, width) * graph.entry_scale[row]
        store(gradients, row, gradient + load(gradients, row, width) if add else gradient)
        store(sums, row - n_users, zeros(width))
