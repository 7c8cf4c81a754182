"""Adversarial training: each vector is moved a short way in the direction that hurts most."""

from typing import NamedTuple

import numpy as np

from shillscan.kernels.compiler import subroutine
from shillscan.kernels.propagation import Graph
from shillscan.kernels.vectors import Width, load, store, total


class Adversary(NamedTuple):
    first_step: int
    """The steps before it are a warm-up."""
    radius: float
    personal: float
    """If above 0, a user's radius is multiplied by up to this, more so for a longer vector."""


@subroutine
def perturb(
    graph: Graph,
    adversary: Adversary,
    vectors: np.ndarray,
    gradients: np.ndarray,
    perturbed: np.ndarray,
    first: int,
    last: int,
    width: Width,
) -> None:
    """Fill rows `first` to `last` of `perturbed`."""
    squares, active = 1e-30, 0
    # Every thread takes the whole mean, so that its rounding doesn't depend on their number.
    for user in range(graph.n_users if adversary.personal else 0):
        if graph.starts[user + 1] > graph.starts[user]:
            vector = load(vectors, user, width)
            squares, active = squares + total(vector * vector), active + 1
    for row in range(first, last):
        vector, gradient = load(vectors, row, width), load(gradients, row, width)
        radius = adversary.radius
        if adversary.personal:
            relative = total(vector * vector) * active / squares if row < graph.n_users else 1.0
            radius *= adversary.personal / (1 + np.exp(1 - relative))
        length = np.sqrt(total(gradient * gradient) + 1e-20)
        store(perturbed, row, vector + gradient * (radius / length))
