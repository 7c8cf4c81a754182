"""Fraudar: the densest block of accounts and items, with popular items discounted.

Hooi et al., "FRAUDAR: Bounding Graph Fraud in the Face of Camouflage" (KDD 2016).
"""

import heapq

import numpy as np
from pydantic import Field
from scipy import sparse

from shillscan.detectors.evidence import unused_snapshot
from shillscan.detectors.profiles import Profiles
from shillscan.detectors.protocol import Case, Detection, Verdicts
from shillscan.kernels.compiler import kernel
from shillscan.seeds import generator
from shillscan.settings import Settings

NOTE = (
    "fraudar always finds a densest block. In a clean log that is the most active genuine "
    "accounts, so a flag is no evidence of an attack."
)


class Fraudar(Settings):
    blocks: int = Field(1, ge=1, le=100)
    """How many blocks to find. Each one's edges are deleted before the next."""

    def detect(self, case: Case) -> Detection:
        profiles, n_users = Profiles(case.log), case.log.n_users
        rng = generator(case.seed, "fraudar")
        users, items = profiles.users, profiles.items + n_users
        scores, flagged = np.zeros(n_users), np.zeros(n_users, bool)
        reasons: dict[int, str] = {}
        for block in range(self.blocks):
            if not len(users):
                break
            inside, density, depth = densest_block(users, items, n_users + case.log.n_items, rng)
            within = inside[users] & inside[items]
            degrees = np.bincount(users[within], minlength=n_users)
            members, size = inside[:n_users], inside[n_users:].sum()
            description = f"In a block of {members.sum():,} accounts and {size:,} items"
            for user in np.flatnonzero(members & ~flagged):
                reasons[int(user)] = (
                    f"{description} with weighted density {density:.2f}; {degrees[user]:,} of its "
                    f"{profiles.lengths[user]:,} items are in the block."
                )
            # Members score above 1, earlier blocks higher; the longer a node lasts, the higher.
            bonus = members * (self.blocks - block)
            scores = np.maximum(scores, depth[:n_users] / (1 + depth[:n_users]) + bonus)
            flagged |= members
            users, items = users[~within], items[~within]
        return Detection(Verdicts(scores, flagged, reasons), notes=[NOTE, *unused_snapshot(case)])


def densest_block(
    users: np.ndarray, items: np.ndarray, n_nodes: int, rng: np.random.Generator
) -> tuple[np.ndarray, float, np.ndarray]:
    """A mask of the block's nodes, its density, and each node's depth in the peeling.

    `users` and `items` are the edges' ends, numbered as nodes of one graph. A node's depth is the
    largest weighted degree at which any node had been removed by its turn.
    """
    weights = 1 / np.log(np.bincount(items)[items] + 5)
    # Nodes are renumbered at random, because the heap breaks ties by number.
    number = rng.permutation(n_nodes)
    graph = sparse.csr_array((weights, (number[users], number[items])), shape=(n_nodes, n_nodes))
    graph = graph + graph.T
    order, lost = _peel(graph.indptr, graph.indices.astype(np.int64), graph.data, graph.sum(axis=1))
    densities = np.cumsum(lost[::-1])[::-1] / np.arange(n_nodes, 0, -1)
    turn = np.argsort(order)[number]
    return turn >= densities.argmax(), float(densities.max()), np.maximum.accumulate(lost)[turn]


@kernel
def _peel(
    starts: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Remove the lightest node until none is left: the order, and the weight lost each time."""
    heap = [(degrees[node], node) for node in range(len(degrees))]
    heapq.heapify(heap)
    gone = np.zeros(len(degrees), np.bool_)
    order, lost = np.empty(len(degrees), np.int64), np.empty(len(degrees))
    for turn in range(len(degrees)):
        degree, node = heapq.heappop(heap)
        while gone[node]:
            degree, node = heapq.heappop(heap)
        gone[node] = True
        order[turn], lost[turn] = node, max(degree, 0.0)
        for edge in range(starts[node], starts[node + 1]):
            other = int(neighbours[edge])
            if not gone[other]:
                degrees[other] -= weights[edge]
                heapq.heappush(heap, (degrees[other], other))
    return order, lost
