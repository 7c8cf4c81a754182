"""Ranks within a block of scores. A tie, like a NaN, always counts against the item asked about."""

import numpy as np

from shillscan.kernels.compiler import kernel

UNRANKED = np.iinfo(np.int32).max
_STRIDE = 32


@kernel
def rank_block(
    scores: np.ndarray,
    seen_starts: np.ndarray,
    seen: np.ndarray,
    asked_starts: np.ndarray,
    asked: np.ndarray,
    depth: int,
    listed: np.ndarray,
) -> np.ndarray:
    """The 1-based rank of each asked item among its row's unseen items, or `UNRANKED` past `depth`.

    `seen` and `asked` list items row by row, as in a CSR matrix. `scores` is overwritten.
    Unless `listed` is empty, it gets True for each item that some row ranks within `depth`.
    """
    ranks = np.empty(len(asked), np.int32)
    best = np.empty(depth + 1, scores.dtype)
    for user in range(len(scores)):
        row = scores[user]
        for entry in range(seen_starts[user], seen_starts[user + 1]):
            row[seen[entry]] = -np.inf
        for place in range(depth + 1):
            best[place] = -np.inf
        for start in range(0, len(row), _STRIDE):
            # Few stretches hold a new best, and counting them is vectorised.
            stretch = row[start : start + _STRIDE]
            floor, above = best[depth], np.int32(0)
            for item in range(len(stretch)):
                above = np.int32(above + (stretch[item] > floor))
            if not above:
                continue
            for score in stretch:
                if score > best[depth]:
                    place = depth
                    while place and best[place - 1] < score:
                        best[place] = best[place - 1]
                        place -= 1
                    best[place] = score
        floor = best[depth]
        for item in range(len(listed)):
            listed[item] |= row[item] > floor
        for entry in range(asked_starts[user], asked_starts[user + 1]):
            score = row[asked[entry]]
            ranks[entry] = UNRANKED
            if score > best[depth]:
                rank = 0
                while best[rank] >= score:
                    rank += 1
                ranks[entry] = rank
    return ranks
