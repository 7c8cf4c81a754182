"""One side of a sweep of alternating least squares, by conjugate gradients."""

import numpy as np

from shillscan.kernels.compiler import kernel
from shillscan.kernels.vectors import Width, load, store, total, zeros

_STEPS = 3
_SOLVED = 1e-20


@kernel
def improve_rows(
    starts: np.ndarray,
    partners: np.ndarray,
    vectors: np.ndarray,
    fixed: np.ndarray,
    gram: np.ndarray,
    confidence: float,
    first: int,
    last: int,
    width: Width,
) -> None:
    """Move rows `first` to `last` of `vectors` towards their best values, given `fixed`.

    The CSR matrix lists the rows of `fixed` that each shares a like with. `gram` is the regularised
    Gram matrix of `fixed`, which accounts for every pair at a weight of 1.
    """
    extra = np.float32(confidence - 1)
    lanes = np.empty(gram.shape[1], np.float32)
    for row in range(first, last):
        own = partners[starts[row] : starts[row + 1]]
        if not len(own):
            store(vectors, row, zeros(width))
            continue
        vector = direction = load(vectors, row, width)
        residual, error = zeros(width), np.float32(0)
        # The first pass applies the normal equations to the start, and so finds its residual.
        for step in range(1 + _STEPS):
            wanted = np.float32(0 if step else confidence)
            store(lanes, 0, direction)
            product = zeros(width)
            for column in range(len(gram)):
                product += load(gram, column, width) * lanes[column]
            for edge in range(len(own)):
                partner = load(fixed, own[edge], width)
                product += partner * (total(partner * direction) * extra - wanted)
            if step:
                length = error / total(direction * product)
                vector += direction * length
                residual = residual - product * length
            else:
                residual = residual - product
            before, error = error, total(residual * residual)
            if error < _SOLVED:
                break
            direction = residual + direction * (error / before if step else np.float32(0))
        store(vectors, row, vector)
