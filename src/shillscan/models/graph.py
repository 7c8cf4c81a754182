"""Lays out the likes for propagation, in an order that suits the processor's cache."""

import numpy as np
from scipy import sparse

from shillscan.kernels.propagation import LOOKAHEAD, Graph
from shillscan.kernels.vectors import LANES, Width, new_table

TILE_BYTES = 2**21
"""Of packed user rows. A tile should stay in the last cache, which other cores use too."""
_LEAST_TILES = 3
_EDGES_A_TILE = 4
"""A hub has at least this many in the mean. Fewer cost less to fetch than its sum does."""
_ROW_COST = 12
"""What finishing a propagated row costs, in edges."""


def lay_out(likes: sparse.csr_array, layers: int, influence: np.ndarray, width: Width) -> Graph:
    n_users, n_items = likes.shape
    likers, hubs = _likers(likes if layers else sparse.csr_array(likes.shape), width)
    starts = np.concatenate([likes.indptr, likes.nnz + likers.indptr[1:].astype(np.int64)])
    neighbours = np.concatenate(
        [likes.indices + n_users, likers.indices, np.zeros(LOOKAHEAD, np.int32)],
        dtype=np.uint32,
        casting="unsafe",
    )
    # A user's row holds the sum over all the accounts that it counts as.
    counts = np.concatenate([influence, np.ones(n_items)])
    degrees = np.maximum(np.concatenate([np.diff(likes.indptr), influence @ likes]), 1)
    entry_scale = counts / np.sqrt(degrees) if layers else np.ones(len(counts))
    return Graph(
        n_users=n_users,
        starts=starts.astype(np.uint64),
        neighbours=neighbours,
        layers=layers,
        entry_scale=entry_scale.astype(np.float32),
        layer_scale=(counts / degrees).astype(np.float32),
        influence=influence.astype(np.float32),
        hubs=np.pad(hubs.astype(np.uint32), (n_users, 0)),
        hub_sums=new_table(hubs.max(initial=0) + 1, width),
    )


def _likers(likes: sparse.csr_array, width: Width) -> tuple[sparse.csc_array, np.ndarray]:
    """A column for each item, then for each tile and hub; and each item's number as a hub."""
    n_users, n_items = likes.shape
    lengths = np.diff(likes.indptr)
    tiles = np.cumsum(lengths > 0) // (TILE_BYTES // (2 * LANES * len(width)))
    if (n_tiles := tiles[-1] + 1) < _LEAST_TILES:
        return likes.tocsc(), np.zeros(n_items, int)
    is_hub = np.bincount(likes.indices, minlength=n_items) >= _EDGES_A_TILE * n_tiles
    hubs, stride = np.cumsum(is_hub, dtype=np.int32) * is_hub, is_hub.sum() + 1
    columns = np.repeat((n_items + tiles * stride).astype(np.int32), lengths) + hubs[likes.indices]
    columns = np.where(is_hub[likes.indices], columns, likes.indices)
    shape = n_users, n_items + n_tiles * stride
    return sparse.csr_array((likes.data, columns, likes.indptr), shape).tocsc(), hubs


def propagation_costs(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Of each row and of each hub, in edges."""
    rows, tiled = np.split(np.diff(graph.starts).astype(np.int64), [len(graph.hubs)])
    skipped = (rows == 0) & (np.arange(len(rows)) < graph.n_users)
    hubs = (tiled + _ROW_COST).reshape(-1, len(graph.hub_sums)).sum(axis=0)
    return rows + _ROW_COST * ~skipped, hubs
