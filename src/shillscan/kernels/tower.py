"""NeuMF's scores and their gradient.

The tower takes `PAIRS` (user, item) pairs at once, one in each lane. Its units are the rows of a
flat table, layer after layer, starting from the first layer's sums.
"""

from typing import NamedTuple

import numpy as np

from shillscan.kernels.compiler import kernel, subroutine
from shillscan.kernels.gradients import scores_to_slopes
from shillscan.kernels.propagation import Graph
from shillscan.kernels.sampling import Sample, draw_sample
from shillscan.kernels.training import Adam, adam_update
from shillscan.kernels.vectors import LANES, Width, load, prefetch, store, total, zeros

PAIRS = 2 * LANES
_PAIRS = (0, 0)


class Network(NamedTuple):
    """What scores are computed from, or the loss's derivatives by those numbers."""

    table: np.ndarray
    factor_weights: np.ndarray
    """The dot product's weight for each column of the table."""
    parts: np.ndarray
    """Each row's part of the first layer's sums."""
    weights: np.ndarray
    """Of the later layers: for each unit, one for each input and then its bias."""


@subroutine
def _forward(widths: np.ndarray, weights: np.ndarray, units: np.ndarray) -> None:
    first, at = np.uint64(0), np.uint64(0)
    for layer in range(len(widths) - 1):
        inputs, outputs = widths[layer], widths[layer + 1]
        last = first + inputs
        for cell in range(first * np.uint64(PAIRS), last * np.uint64(PAIRS)):
            # `max` would compile to masked stores, which are very slow on AMD processors.
            units[cell] = (units[cell] + abs(units[cell])) * np.float32(0.5)
        for output in range(last, last + outputs):
            summed = zeros(_PAIRS) + weights[at + inputs]
            for unit in range(inputs):
                summed += load(units, first + unit, _PAIRS) * weights[at + unit]
            store(units, output, summed)
            at += inputs + np.uint64(1)
        first = last


@subroutine
def _backward(
    widths: np.ndarray, weights: np.ndarray, units: np.ndarray, slopes: np.ndarray, sums: np.ndarray
) -> None:
    """Fill the units' `slopes` from the last one's, and add to each weight's row of `sums`."""
    last, start = np.uint64(len(units) // PAIRS - 1), np.uint64(len(weights))
    for layer in range(len(widths) - 2, -1, -1):
        inputs, outputs = widths[layer], widths[layer + 1]
        first, stride = last - inputs, inputs + np.uint64(1)
        start -= outputs * stride
        for unit in range(inputs):
            activation, summed = load(units, first + unit, _PAIRS), zeros(_PAIRS)
            for output in range(outputs):
                slope, at = load(slopes, last + output, _PAIRS), start + output * stride + unit
                summed += slope * weights[at]
                store(sums, at, load(sums, at, _PAIRS) + slope * activation)
            store(slopes, first + unit, summed)
        for output in range(outputs):
            at = start + output * stride + inputs
            store(sums, at, load(sums, at, _PAIRS) + load(slopes, last + output, _PAIRS))
        for cell in range(first * np.uint64(PAIRS), last * np.uint64(PAIRS)):
            slopes[cell] *= np.float32(units[cell] > 0)
        last = first


@kernel
def differentiate(
    graph: Graph,
    sample: Sample,
    network: Network,
    gradient: Network,
    widths: np.ndarray,
    units: np.ndarray,
    unit_slopes: np.ndarray,
    bce_negatives: float,
    seed: int,
    step: int,
    width: Width,
) -> None:
    """Add one step's gradient to `gradient`, in which each of `weights` has `PAIRS` lanes."""
    users, sizes, items, slopes = sample.users, sample.sizes, sample.items, sample.slopes
    table, factor_weights, parts, weights = network
    table_sums, factor_sums, part_sums, weight_sums = gradient
    output, lanes, pairs = len(units) // PAIRS - 1, np.uint64(LANES), np.uint64(PAIRS)
    draw_sample(graph, sample, seed, step, 0, len(users))
    for group in range(len(users)):
        user, likes = users[group], np.uint64(2 * group)
        if not sizes[likes]:
            continue
        vector = load(table, user, width) * load(factor_weights, 0, width)
        for side in range(np.uint64(2)):
            for slot in range(np.uint64(sizes[likes + side])):
                prefetch(table, items[likes + side + np.uint64(2), slot], width)
                item, lane = items[likes + side, slot], side * lanes + slot
                slopes[likes + side, slot] = total(vector * load(table, item, width))
                for unit in range(widths[0]):
                    units[unit * pairs + lane] = parts[item, unit]
        for unit in range(widths[0]):
            store(units, unit, load(units, unit, _PAIRS) + parts[user, unit])
        _forward(widths, weights, units)
        store(slopes, group, load(slopes, group, _PAIRS) + load(units, output, _PAIRS))

        scores_to_slopes(slopes, 2 * group, sizes[likes], sizes[2 * group + 1], bce_negatives)
        for side in range(2 * group, 2 * group + 2):
            for slot in range(np.uint64(sizes[side]), lanes):
                slopes[side, slot] = 0
        store(unit_slopes, output, load(slopes, group, _PAIRS))
        _backward(widths, weights, units, unit_slopes, weight_sums)
        summed = zeros(width)
        for side in range(np.uint64(2)):
            for slot in range(np.uint64(sizes[likes + side])):
                item, lane = items[likes + side, slot], side * lanes + slot
                slope = slopes[likes + side, slot]
                summed += load(table, item, width) * slope
                store(table_sums, item, load(table_sums, item, width) + vector * slope)
                for unit in range(widths[0]):
                    part_sums[item, unit] += unit_slopes[unit * pairs + lane]
        for unit in range(widths[0]):
            part_sums[user, unit] += total(load(unit_slopes, unit, _PAIRS))
            # Lanes that the next group leaves unused must not pile up its user's part.
            store(units, unit, zeros(_PAIRS))
        weighted = summed * load(factor_weights, 0, width)
        store(table_sums, user, load(table_sums, user, width) + weighted)
        store(factor_sums, 0, load(factor_sums, 0, width) + summed * load(table, user, width))


@kernel
def descend(
    graph: Graph, adam: Adam, gradients: np.ndarray, packed: np.ndarray, step: int, width: Width
) -> None:
    """One step of Adam. `packed` gets a copy of the new weights, and `gradients` becomes zeros."""
    adam_update(graph, adam, gradients, packed, step, 0, len(gradients), width)
    for row in range(len(gradients)):
        store(gradients, row, zeros(width))


@kernel
def add_tower_scores(
    widths: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    user_parts: np.ndarray,
    item_parts: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`item_parts` is tiles x units x `PAIRS` items, and `scores` has a column for each of them."""
    output, tiles = len(units) // PAIRS - 1, len(item_parts)
    for tile in range(tiles):
        for user in range(len(user_parts)):
            for unit in range(widths[0]):
                part = load(item_parts, np.uint64(tile) * widths[0] + unit, _PAIRS)
                store(units, unit, part + user_parts[user, unit])
            _forward(widths, weights, units)
            at = user * tiles + tile
            store(scores, at, load(scores, at, _PAIRS) + load(units, output, _PAIRS))
