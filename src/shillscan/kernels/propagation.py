"""LightGCN's propagation: the mean of A^0 X to A^L X, for the normalised adjacency A.

It is linear and symmetric, so the same passes carry a gradient back. With each row divided by the
root of its degree, a layer is a plain mean over neighbours and needs no edge weights.
"""

from typing import NamedTuple

import numpy as np

from shillscan.kernels.barrier import meet
from shillscan.kernels.compiler import subroutine
from shillscan.kernels.vectors import Width, load, prefetch, store

LOOKAHEAD = 16


class Graph(NamedTuple):
    """The likes as one adjacency list, in which users are the first rows and items follow."""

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


@subroutine
def propagate(
    graph: Graph,
    source: np.ndarray,
    scratch: np.ndarray,
    result: np.ndarray,
    first: int,
    last: int,
    barrier: np.ndarray,
    threads: int,
    width: Width,
) -> np.ndarray:
    """The table with the propagated `source`. This thread writes rows `first` to `last`."""
    starts, neighbours = graph.starts, graph.neighbours
    entry_scale, layer_scale = graph.entry_scale, graph.layer_scale
    previous = source
    meet(barrier, threads)
    for remaining in range(graph.layers - 1, -1, -1):
        current = scratch if remaining % 2 else result
        for row in range(np.uint64(first), np.uint64(last)):
            # Scaling each term is quicker than scaling the sum: multiply-adds have their own units.
            summed, scale = load(source, row, width), layer_scale[row]
            for edge in range(starts[row], starts[row + np.uint64(1)]):
                prefetch(previous, neighbours[edge + np.uint64(LOOKAHEAD)], width)
                summed += load(previous, neighbours[edge], width) * scale
            if not remaining:
                summed = summed * (np.float32(1 / (graph.layers + 1)) / entry_scale[row])
            store(current, row, summed)
        meet(barrier, threads)
        previous = current
    return previous
