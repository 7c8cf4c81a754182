"""Training steps: propagate, sample, differentiate, propagate back, update by Adam."""

from typing import NamedTuple

import numpy as np

from shillscan.kernels.adversary import Adversary, perturb
from shillscan.kernels.barrier import meet
from shillscan.kernels.compiler import kernel, subroutine
from shillscan.kernels.gradients import item_gradients, user_gradients
from shillscan.kernels.propagation import Graph, propagate
from shillscan.kernels.sampling import Sample, draw_sample
from shillscan.kernels.vectors import Width, load, sqrt, store


class Adam(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    decays: np.ndarray
    """Each row's L2 factor. Rows that take no part in the loss have -1."""
    trainable: np.ndarray
    """1 for the columns that learn: a row for users and a row for items."""
    rates: np.ndarray
    """One for each step."""
    beta1: float
    beta2: float
    epsilon: float


class Tables(NamedTuple):
    """Working space. All but `item_sums` are packed."""

    inputs: np.ndarray
    gradients: np.ndarray
    scratch: np.ndarray
    result: np.ndarray
    item_sums: np.ndarray


class Shares(NamedTuple):
    """Where each thread's work starts, and the last one's ends."""

    rows: np.ndarray
    """Two columns: rows, and hubs."""
    groups: np.ndarray
    items: np.ndarray
    updates: np.ndarray


@subroutine
def adam_update(
    graph: Graph,
    adam: Adam,
    gradients: np.ndarray,
    inputs: np.ndarray,
    step: int,
    first: int,
    last: int,
    width: Width,
) -> None:
    weights, means, squares, decays = adam.weights, adam.means, adam.squares, adam.decays
    beta1, beta2 = adam.beta1, adam.beta2
    correction = np.sqrt(1 - beta2 ** (step + 1.0))
    rate = adam.rates[step] * correction / (1 - beta1 ** (step + 1.0))
    for row in range(first, last):
        if decays[row] < 0:
            continue
        weight = load(weights, row, width)
        gradient = load(gradients, row, width) + weight * decays[row]
        mean = load(means, row, width) * beta1 + gradient * (1 - beta1)
        store(means, row, mean)
        square = load(squares, row, width) * beta2 + gradient * gradient * (1 - beta2)
        store(squares, row, square)
        change = mean * rate / (sqrt(square) + adam.epsilon * correction)
        weight = weight - change * load(adam.trainable, np.int64(row >= graph.n_users), width)
        store(weights, row, weight)
        store(inputs, row, weight * graph.entry_scale[row])


@kernel
def train(
    graph: Graph,
    sample: Sample,
    adam: Adam,
    adversary: Adversary,
    tables: Tables,
    shares: Shares,
    barrier: np.ndarray,
    bce_negatives: float,
    seed: int,
    first_step: int,
    last_step: int,
    thread: int,
    width: Width,
) -> None:
    """One thread's part of some steps. After the last step of all, `weights` are the final vectors.

    `bce_negatives` is the BCE loss's negatives for each like, or 0 for BPR.
    """
    threads = len(shares.rows) - 1
    inputs, gradients, scratch, result, item_sums = tables
    first_row, last_row = shares.rows[thread, 0], shares.rows[thread + 1, 0]
    first_group, last_group = shares.groups[thread], shares.groups[thread + 1]
    first_item, last_item = shares.items[thread], shares.items[thread + 1]
    first_update, last_update = shares.updates[thread], shares.updates[thread + 1]
    if first_step == 0:
        for row in range(first_update, last_update):
            store(inputs, row, load(adam.weights, row, width) * graph.entry_scale[row])
    for step in range(first_step, last_step):
        vectors = propagate(graph, inputs, scratch, result, shares.rows, barrier, thread, width)
        if step == len(adam.rates):
            for row in range(first_update, last_update):
                store(adam.weights, row, load(vectors, row, width))
            return
        draw_sample(graph, sample, seed, step, first_group, last_group)
        for turn in range(1 + (step >= adversary.first_step)):
            add = turn > 0
            if add:
                meet(barrier, threads)
                perturb(graph, adversary, vectors, gradients, scratch, first_row, last_row, width)
                meet(barrier, threads)
                vectors = scratch
            user_gradients(
                graph,
                sample,
                vectors,
                gradients,
                add,
                bce_negatives,
                first_group,
                last_group,
                width,
            )
            meet(barrier, threads)
            item_gradients(
                graph, sample, vectors, item_sums, gradients, add, first_item, last_item, width
            )
        spread = propagate(graph, gradients, scratch, result, shares.rows, barrier, thread, width)
        adam_update(graph, adam, spread, inputs, step, first_update, last_update, width)
