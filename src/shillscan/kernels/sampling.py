"""The liked and unliked items that one step compares.

Draws depend only on (seed, step, user). So they are the same on any number of threads, and real
users draw the same items with and without fakes in the log.
"""

from typing import NamedTuple

import numpy as np

from shillscan.kernels.compiler import subroutine
from shillscan.kernels.propagation import Graph
from shillscan.kernels.vectors import LANES

GOLDEN = 0x9E3779B97F4A7C15
_CACHED_ITEMS, _USERS_AN_ITEM = 2**14, 4


class Sample(NamedTuple):
    """Groups of up to `LANES` likes and `LANES` other items, all of one user."""

    users: np.ndarray
    quotas: np.ndarray
    """How many triples each group stands for, on average over the steps."""
    sizes: np.ndarray
    """The group's likes (at 2 * group) and other items (at 2 * group + 1) in this step."""
    items: np.ndarray
    """Their rows in the graph, ascending; indexed like `sizes`."""
    slopes: np.ndarray
    """The loss's derivative by each of their scores."""
    sweep: int
    """From `sweep_for`."""


def sweep_for(n_items: int) -> int:
    """How far apart two users' draws of unliked items start, in 2**-32 of a stride. 0: at random.

    In a catalogue that outgrows the cache, the start moves slowly from user to user, so that
    those in a row read the same items. Each user's start is still uniform over the steps.
    """
    return 2**32 * LANES // (_USERS_AN_ITEM * n_items) if n_items > _CACHED_ITEMS else 0


@subroutine
def _scramble(counter: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@subroutine
def draw_sample(graph: Graph, sample: Sample, seed: int, step: int, first: int, last: int) -> None:
    """Fill groups `first` to `last`.

    Each side is evenly spaced from a random start, which covers it more evenly than independent
    draws and keeps every item equally likely. Nothing is rejected, so no user can stall it.
    """
    starts, neighbours, sizes, items = graph.starts, graph.neighbours, sample.sizes, sample.items
    n_items = len(graph.hubs) - graph.n_users
    golden, one, half = np.uint64(GOLDEN), np.uint64(1), np.uint64(32)
    stream = _scramble(np.uint64(seed) + golden * np.uint64(step + 1))
    below = np.empty(LANES, np.uint64)
    key = np.uint64(0)
    for group in range(np.uint64(first), np.uint64(last)):
        likes, others = group + group, group + group + one
        same_user = group > first and sample.users[group] == sample.users[group - one]
        key = key + one if same_user else np.uint64(sample.users[group]) << half
        bits = _scramble(stream + golden * key)
        count = np.uint64(sample.quotas[group] + (bits >> half) / 2.0**32)
        start = starts[sample.users[group]]
        degree = starts[sample.users[group] + one] - start
        sizes[likes], sizes[others] = min(count, degree), count
        if not count:
            continue
        bits = _scramble(bits)
        stride = (degree << half) // sizes[likes]
        position = np.uint64((bits >> half) / 2.0**32 * stride)
        for slot in range(np.uint64(sizes[likes])):
            items[likes, slot] = neighbours[start + ((position + slot * stride) >> half)]

        if sample.sweep:
            bits = stream + (key >> half) * np.uint64(sample.sweep) + key * (golden >> half)
        # The r-th unliked item is r plus the likes below it, found by binary searches in step.
        stride = ((np.uint64(n_items) - degree) << half) // count
        position = np.uint64(np.uint32(bits) / 2.0**32 * stride)
        position += np.uint64(graph.n_users) << half
        below[:] = 0
        span = degree + one
        while span > one:
            jump = span >> one
            for slot in range(count):
                probe = below[slot] + jump
                rank = (position + slot * stride) >> half
                below[slot] += jump * np.uint64(neighbours[start + probe - one] < rank + probe)
            span -= jump
        for slot in range(count):
            items[others, slot] = ((position + slot * stride) >> half) + below[slot]
