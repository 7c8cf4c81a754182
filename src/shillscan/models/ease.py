"""EASE: each item is a ridge regression on all the others, solved in closed form.

Steck, "Embarrassingly Shallow Autoencoders for Sparse Data" (WWW 2019).
"""

import ctypes
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba.extending import get_cython_function_address
from pydantic import Field
from scipy import sparse
from scipy.linalg import cython_lapack

from shillscan.errors import InputError
from shillscan.kernels.neighbours import add_rows, count_pairs, mirror
from shillscan.log import Log
from shillscan.models.tuning import tune
from shillscan.runs.parallel import run_tasks
from shillscan.runs.room import GIB, free_memory
from shillscan.settings import Settings

_MEMORY_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class ItemWeights:
    likes: sparse.csr_array
    """Users x `items`."""
    inverse: np.ndarray
    items: np.ndarray
    """Those with likes. The weights of all others are zero."""
    n_items: int

    def score(self, users: np.ndarray) -> np.ndarray:
        likes = self.likes[users]
        scores = np.zeros((len(users), self.n_items), np.float32)
        sums = add_rows(likes.indptr.astype(np.int64), likes.indices.astype(np.int64), self.inverse)
        sums /= -self.inverse.diagonal().copy()
        sums[likes.nonzero()] += 1
        scores[:, self.items] = sums
        return scores


class EASE(Settings):
    regularisation: float | None = Field(None, gt=0, le=10**9)
    """The L2 factor. Settled if absent."""

    def settle(self, train: Log, valid: Log | None, seed: int, jobs: int) -> Self:
        return tune(self, {"regularisation": (300.0, 3.0)}, train, valid, seed, jobs)

    def fit(self, log: Log, seed: int = 0, threads: int = 1) -> ItemWeights:
        if self.regularisation is None:
            return self.settle(log, None, seed, 1).fit(log, seed, threads)
        items = _liked_items(log)
        _check_memory(len(items))
        likes = log.likes[:, items]
        # As a task, because that holds BLAS to one thread.
        [inverse] = run_tasks(None, self._invert, [likes], 1)
        return ItemWeights(likes, inverse, items, log.n_items)

    def _invert(self, likes: sparse.csr_array, _: int) -> np.ndarray:
        """The inverse of the regularised Gram matrix, made within one array."""
        likers = likes.tocsc()
        gram = count_pairs(
            *(
                part.astype(np.uint32)
                for part in (likes.indptr, likes.indices, likers.indptr, likers.indices)
            )
        )
        gram[np.diag_indices_from(gram)] += self.regularisation
        if len(gram) and not (_lapack("spotrf", gram) and _lapack("spotri", gram)):
            raise InputError(
                f"ease can't be solved with model.regularisation={self.regularisation:g}. Raise it."
            )
        mirror(gram)
        return gram


def _lapack(routine: str, matrix: np.ndarray) -> bool:
    """Whether the routine succeeded on the lower triangle, in place.

    SciPy's own wrappers hold the GIL, which would make trials take turns.
    """
    address = get_cython_function_address(cython_lapack.__name__, routine)
    call = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)
    size, status = ctypes.c_int(len(matrix)), ctypes.c_int()
    # Our lower triangle is Fortran's upper.
    call(b"U", ctypes.byref(size), matrix.ctypes.data, ctypes.byref(size), ctypes.byref(status))
    return not status.value


def _liked_items(log: Log) -> np.ndarray:
    return np.flatnonzero(np.bincount(log.likes.indices))


def _check_memory(items: int) -> None:
    needed, room = 4 * items**2, _MEMORY_SHARE * free_memory()
    if needed > room:
        raise InputError(
            f"ease needs {needed / GIB:,.1f} GiB for its matrix of {items:,} x {items:,} items, "
            f"but {room / GIB:,.1f} GiB can be spared. "
            "Use fewer items (--set data.core=10) or --model itemknn."
        )
