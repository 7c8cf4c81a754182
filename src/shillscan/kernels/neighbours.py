"""Products of sparse matrices, a row at a time."""

import numpy as np

from shillscan.kernels.compiler import kernel

_TILE = 32
_STRIP = 256


@kernel
def nearest(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    other_starts: np.ndarray,
    others: np.ndarray,
    other_values: np.ndarray,
    rows: np.ndarray,
    norms: np.ndarray,
    shrink: float,
    k: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, the `k` other rows with the highest positive cosine, and the cosines.

    The first CSR matrix holds the rows. The second is the transpose of the candidates among them.
    Unused places have a cosine of zero.
    """
    found = np.zeros((len(rows), k), np.int32)
    cosines = np.zeros((len(rows), k), np.float32)
    sums = np.zeros(len(norms), np.float32)
    met = np.empty(len(norms) + 1, np.uint32)
    alike = np.empty(len(norms), np.float32)
    for place, row in enumerate(rows):
        work = 0
        for column in columns[starts[row] : starts[row + 1]]:
            work += other_starts[column + 1] - other_starts[column]
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], columns[entry]
            for at in range(other_starts[column], other_starts[column + 1]):
                sums[others[np.uint64(at)]] += value * other_values[np.uint64(at)]
        sums[row] = 0
        count = 0
        if 16 * work > len(sums):
            for other in range(len(sums)):
                met[count], alike[count] = other, sums[other]
                count += int(sums[other] > 0)
            sums[:] = 0
        else:
            # A row that meets few others costs no more than they do.
            for column in columns[starts[row] : starts[row + 1]]:
                for other in others[other_starts[column] : other_starts[column + 1]]:
                    met[count], alike[count] = other, sums[other]
                    count += int(sums[other] > 0)
                    sums[other] = 0
        for at in range(count):
            alike[at] /= norms[row] * norms[met[at]] + np.float32(shrink)
        floor = _kth_largest(alike[:count], k) if count > k else np.float32(0)
        ties = k - np.count_nonzero(alike[:count] > floor)
        taken = 0
        for at in range(count):
            if alike[at] > floor or (alike[at] == floor and ties > 0):
                ties -= int(alike[at] == floor)
                found[place, taken], cosines[place, taken] = met[at], alike[at]
                taken += 1
    return found, cosines


@kernel
def _kth_largest(positive: np.ndarray, k: int) -> np.float32:
    """Positive floats are ordered as their bits are, and counting is vectorised."""
    bits = positive.view(np.int32)
    floor = np.zeros(1, np.int32)
    for bit in range(30, -1, -1):
        trial, above = np.int32(floor[0] | (1 << bit)), np.int32(0)
        for at in range(len(bits)):
            above = np.int32(above + (bits[at] >= trial))
        if above >= k:
            floor[0] = trial
    return floor.view(np.float32)[0]


@kernel
def multiply_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    right_starts: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray,
    rows: np.ndarray,
    width: int,
) -> np.ndarray:
    """These rows of the product of two CSR matrices, dense."""
    product = np.zeros((len(rows), width), np.float32)
    for place, row in enumerate(rows):
        sums = product[place]
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], columns[entry]
            for at in range(right_starts[column], right_starts[column + 1]):
                sums[right_columns[np.uint64(at)]] += value * right_values[np.uint64(at)]
    return product


@kernel
def count_pairs(
    starts: np.ndarray, items: np.ndarray, liker_starts: np.ndarray, likers: np.ndarray
) -> np.ndarray:
    """How many users like both items, in the lower triangle. Each user's items are sorted."""
    size = len(liker_starts) - 1
    counts = np.zeros((size, size), np.float32)
    ends = starts[:-1].copy()
    for item in range(size):
        row = counts[item]
        for user in likers[liker_starts[item] : liker_starts[item + 1]]:
            ends[user] += 1
            for other in items[starts[user] : ends[user]]:
                row[other] += 1
    return counts


@kernel
def add_rows(starts: np.ndarray, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The sum of each list of the matrix's rows, in strips of columns that stay in the cache."""
    sums = np.zeros((len(starts) - 1, matrix.shape[1]), np.float32)
    for left in range(0, matrix.shape[1], _STRIP):
        for place in range(len(sums)):
            total = sums[place, left : left + _STRIP]
            at, end = starts[place], starts[place + 1]
            while at + 4 <= end:
                a, b = matrix[rows[at], left:], matrix[rows[at + 1], left:]
                c, d = matrix[rows[at + 2], left:], matrix[rows[at + 3], left:]
                for column in range(len(total)):
                    total[column] += (a[column] + b[column]) + (c[column] + d[column])
                at += 4
            for row in rows[at:end]:
                a = matrix[row, left:]
                for column in range(len(total)):
                    total[column] += a[column]
    return sums


@kernel
def mirror(matrix: np.ndarray) -> None:
    """Copy the lower triangle into the upper."""
    size = len(matrix)
    for top in range(0, size, _TILE):
        for left in range(top, size, _TILE):
            for row in range(top, min(top + _TILE, size)):
                for column in range(max(left, row + 1), min(left + _TILE, size)):
                    matrix[row, column] = matrix[column, row]
