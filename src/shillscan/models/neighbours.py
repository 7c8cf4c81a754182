"""What the neighbourhood models share."""

import numpy as np
from scipy import sparse

from shillscan.kernels.neighbours import multiply_rows, nearest
from shillscan.runs.parallel import run_tasks

_BLOCK_ROWS = 1024
_VAST, _DOMINANCE = 100_000, 10
"""A column with more entries, and that many times the pairs of all smaller ones, is a crawler or
a step of signing up. A blockbuster among blockbusters is not, and counts in full."""


class SparseProduct:
    """Scores are rows of the product of two sparse matrices."""

    def __init__(self, left: sparse.csr_array, right: sparse.csr_array) -> None:
        self._left, self._right = _parts(left), _parts(right)
        self._rows, self._width = np.arange(left.shape[0]), right.shape[1]

    def score(self, users: np.ndarray) -> np.ndarray:
        # Looking the users up checks their bounds, which the kernel doesn't.
        return multiply_rows(*self._left, *self._right, self._rows[users], self._width)


def nearest_rows(
    vectors: sparse.csr_array,
    k: int,
    threads: int,
    *,
    shrink: float = 0,
    rows: np.ndarray | None = None,
    among: np.ndarray | None = None,
) -> sparse.csr_array:
    """For each of `rows`, its cosines with the `k` nearest others of those in the mask `among`.

    Both default to all rows. Only positive cosines count, and `shrink` adds to their denominator.
    """
    size = vectors.shape[0]
    rows = np.arange(size)[slice(None) if rows is None else rows]
    norms = np.sqrt(vectors.power(2).sum(axis=1)).astype(np.float32)
    candidates = vectors if among is None else vectors.multiply(among[:, None]).tocsr()
    transposed = candidates.T.tocsr(copy=True)
    _thin_vast_columns(transposed, norms, k + 1)
    transposed.eliminate_zeros()
    left, right = _parts(vectors), _parts(transposed)

    def search(block: np.ndarray, _: int) -> sparse.csr_array:
        found, cosines = nearest(*left, *right, block, norms, float(shrink), min(k, size))
        used = cosines > 0
        ends = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
        return sparse.csr_array((cosines[used], found[used], ends), shape=(len(block), size))

    blocks = np.array_split(rows, 1 + len(rows) // _BLOCK_ROWS)
    return sparse.vstack(run_tasks(None, search, blocks, threads), format="csr")


def _thin_vast_columns(transposed: sparse.csr_array, norms: np.ndarray, kept: int) -> None:
    """Keep only the rows that such a column alone would make anyone's nearest."""
    pairs = np.diff(transposed.indptr).astype(np.float64) ** 2
    vast = pairs > max(_VAST**2, _DOMINANCE * pairs[pairs <= _VAST**2].sum())
    for column in np.flatnonzero(vast):
        span = slice(*transposed.indptr[column : column + 2])
        values = transposed.data[span]
        order = np.argsort(values / norms[transposed.indices[span]].clip(1e-30), kind="stable")
        values[order[kept:-kept]] = 0


def _parts(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Unsigned indices spare the kernel its checks for negative ones.
    return (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.uint32),
        matrix.data.astype(np.float32),
    )
