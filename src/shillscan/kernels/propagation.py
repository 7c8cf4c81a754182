"""LightGCN's propagation: the mean of A^0 X to A^L X, for the normalised adjacency A.

It is linear and symmetric, so the same passes carry a gradient back. With each row divided by the
root of its degree, a layer is a plain mean over neighbours and needs no edge weights.
"""

from typing import Any, NamedTuple

import numpy as np

from shillscan.kernels.barrier import meet
from shillscan.kernels.compiler import inlined, subroutine
from shillscan.kernels.vectors import Width, load, prefetch, store

LOOKAHEAD = 16


class Graph(NamedTuple):
    """The likes as one adjacency list, in which users are the first rows and items follow.

    Where the users' rows outgrow the cache, the lists of well-liked items (hubs) are cut into
    *tiles*, each for a range of users that fits. Those follow the rows, tile by tile.
    """

    n_users: int
    starts: np.ndarray
    neighbours: np.ndarray
    """Sorted within a row, and followed by `LOOKAHEAD` zeros."""
    layers: int
    entry_scale: np.ndarray
    """What a row is multiplied by before it is propagated."""
    layer_scale: np.ndarray
    """What the sum of a row's neighbours is multiplied by."""
    influence: np.ndarray
    """How many accounts each user counts as, for the items."""
    hubs: np.ndarray
    """Each row's number as a hub, from 1, or 0."""
    hub_sums: np.ndarray


@subroutine
def propagate(
    graph: Graph,
    source: np.ndarray,
    scratch: np.ndarray,
    result: np.ndarray,
    shares: np.ndarray,
    barrier: np.ndarray,
    thread: int,
    width: Width,
) -> np.ndarray:
    """The table with the propagated `source`. `shares` holds each thread's first row and hub."""
    starts, neighbours, hubs, sums = graph.starts, graph.neighbours, graph.hubs, graph.hub_sums
    entry_scale, layer_scale = graph.entry_scale, graph.layer_scale
    threads, rows, previous = len(shares) - 1, len(hubs), source
    first_row, last_row = shares[thread, 0], shares[thread + 1, 0]
    first_hub, last_hub = shares[thread, 1], shares[thread + 1, 1]
    meet(barrier, threads)
    for remaining in range(graph.layers - 1, -1, -1):
        current = scratch if remaining % 2 else result
        for tile in range(rows, len(starts) - 1, len(sums)):
            for hub in range(first_hub, last_hub):
                summed = load(sums, hub, width) * np.float32(tile > rows)
                first, last = starts[tile + hub], starts[tile + hub + 1]
                store(sums, hub, _gather(summed, previous, neighbours, first, last, 1, width))
        if len(sums) > 1:
            meet(barrier, threads)
        for row in range(np.uint64(first_row), np.uint64(last_row)):
            first, last = starts[row], starts[row + np.uint64(1)]
            if first == last and row < graph.n_users:
                continue
            summed, scale = load(source, row, width), layer_scale[row]
            if hubs[row]:
                summed += load(sums, hubs[row], width) * scale
            summed = _gather(summed, previous, neighbours, first, last, scale, width)
            if not remaining:
                summed = summed * (np.float32(1 / (graph.layers + 1)) / entry_scale[row])
            store(current, row, summed)
        meet(barrier, threads)
        previous = current
    return previous


@inlined
def _gather(
    summed: Any,
    table: np.ndarray,
    neighbours: np.ndarray,
    first: int,
    last: int,
    scale: float,
    width: Width,
) -> Any:
    # Scaling each term is quicker than scaling the sum: multiply-adds have their own units.
    for edge in range(first, last):
        prefetch(table, neighbours[edge + np.uint64(LOOKAHEAD)], width)
        summed += load(table, neighbours[edge], width) * scale
    return summed
