"""Ranking metrics, by full ranking in blocks of users: nothing is users x items."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shillscan.kernels.ranking import rank_block
from shillscan.models.protocol import Scorer
from shillscan.runs.parallel import run_tasks

DEPTH = 20
"""The longest list that is measured."""
_BLOCK_SCORES = 2**20
_MIN_BLOCK_USERS = 64


class Quality(NamedTuple):
    """Means over the users with held-out likes, at `DEPTH`."""

    ndcg: float
    recall: float


class Exposure(NamedTuple):
    hr: float
    ndcg: float
    mrr: float


def rank_items(
    scorer: Scorer,
    seen: sparse.csr_array,
    asked: sparse.csr_array,
    threads: int = 1,
    depth: int = DEPTH,
    listed: np.ndarray | None = None,
) -> sparse.csr_array:
    """`asked`, with each entry's rank among the items that its user hasn't `seen`.

    Ties count against the entry, and ranks past `depth` are `UNRANKED`. `listed` gets True for each
    item in the list of a user who is asked about.
    """
    users = np.flatnonzero(np.diff(asked.indptr))
    size = max(_MIN_BLOCK_USERS, _BLOCK_SCORES // seen.shape[1])

    def rank(block: np.ndarray, _: int) -> np.ndarray:
        lists = [
            part.astype(np.int64)
            for matrix in (seen[block], asked[block])
            for part in (matrix.indptr, matrix.indices)
        ]
        seen_starts, seen_items, asked_starts, asked_items = lists
        scores = np.ascontiguousarray(scorer.score(block))
        found = np.zeros(0 if listed is None else len(listed), bool)
        ranks = rank_block(scores, seen_starts, seen_items, asked_starts, asked_items, depth, found)
        if listed is not None:
            listed[found] = True
        return ranks

    blocks = [users[start : start + size] for start in range(0, len(users), size)]
    ranks = np.concatenate([np.empty(0, np.int32), *run_tasks(None, rank, blocks, threads)])
    return sparse.csr_array((ranks, asked.indices, asked.indptr), shape=asked.shape)


def ask_everyone(
    users: np.ndarray, items: Sequence[int], shape: tuple[int, int]
) -> sparse.csr_array:
    """The `asked` matrix that pairs each of these users with each of these items."""
    pairs = np.repeat(users, len(items)), np.tile(np.asarray(items, np.int64), len(users))
    return sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape=shape)


def ranks_of(ranks: sparse.csr_array, users: np.ndarray, item: int) -> np.ndarray:
    """One item's entry of `rank_items` for each of these users."""
    return ranks[:, [item]].toarray()[users, 0]


def exposure(ranks: np.ndarray, k: int) -> Exposure:
    """How visible an item is in lists of `k`, given its rank for each user of an audience."""
    hits = ranks[ranks <= k].astype(np.float64)
    sums = len(hits), (1 / np.log2(1 + hits)).sum(), (1 / hits).sum()
    return Exposure(*(float(value / max(1, len(ranks))) for value in sums))


def quality(ranks: sparse.csr_array, held_out: sparse.csr_array) -> Quality:
    """NDCG and recall of the held-out likes, all of which `ranks` must hold. NaN without any."""
    ranks = ranks.multiply(held_out.astype(bool)).tocsr()
    counts = np.diff(ranks.indptr)
    starts, counts = ranks.indptr[:-1][counts > 0], counts[counts > 0]
    if not len(counts):
        return Quality(np.nan, np.nan)
    found = ranks.data <= DEPTH
    gains = np.add.reduceat(found / np.log2(1.0 + ranks.data), starts)
    ideal = np.cumsum(1 / np.log2(np.arange(2, DEPTH + 2)))[np.minimum(counts, DEPTH) - 1]
    recalls = np.add.reduceat(found.astype(np.int64), starts) / counts
    return Quality(float(np.mean(gains / ideal)), float(np.mean(recalls)))
