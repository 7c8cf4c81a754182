"""A real log, described: its accounts, and its cohorts."""

from copy import copy
from typing import Self

import numpy as np

from shillscan.detectors.auto.cohorts import MIN_SIZE, Cohorts, Members, all_cohorts
from shillscan.detectors.auto.graph import Features, Graph, batches
from shillscan.detectors.auto.profiles import Profiles, select, stack
from shillscan.runs.parallel import run_tasks

MIN_ACCOUNTS, MIN_ITEMS = 50, 10
MOST_WITHHELD = 0.4
"""The share of accounts that may be set aside. The rest must stand for the genuine ones."""


def can_survey(graph: Graph) -> bool:
    """Whether the log is large enough to show what is usual in it."""
    tested = np.unique(all_cohorts(graph).items)
    return len(graph.active) >= MIN_ACCOUNTS and len(tested) >= MIN_ITEMS


def swayed(intruders: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which cohorts hold too many fakes to serve as genuine examples."""
    return intruders >= np.maximum(MIN_SIZE, 0.04 * sizes)


class Survey:
    """Describes the given cohorts and their members; by default, all cohorts and accounts."""

    def __init__(self, graph: Graph, jobs: int, cohorts: Cohorts | None = None) -> None:
        self.graph = graph
        self.cohorts = all_cohorts(graph) if cohorts is None else cohorts
        accounts = graph.active if cohorts is None else cohorts.accounts(graph)
        self.profiles = Profiles(graph, accounts, jobs)
        self.sizes = self.cohorts.slices(graph)[1]
        parts = [self.cohorts.take(part) for part in batches(self.sizes)]
        self.features: Features = stack(
            run_tasks(
                "Describing items",
                lambda part, _: Members(self.profiles, part).cohort_features(),
                parts,
                jobs,
            )
        )

    def besides(self, accounts: np.ndarray) -> Self:
        """Without the cohorts that some accounts (a mask) may have swayed."""
        kept = ~swayed(self.count(accounts), self.sizes)
        rest = copy(self)
        rest.cohorts, rest.sizes = self.cohorts.take(kept), self.sizes[kept]
        rest.features = select(self.features, kept)
        return rest

    def count(self, values: np.ndarray) -> np.ndarray:
        """For each cohort, the sum of its members' values."""
        firsts = self.cohorts.slices(self.graph)[0]
        running = np.r_[0, np.cumsum(values[self.graph.voters])]
        return running[firsts + self.sizes] - running[firsts]

    def members(self, cohorts: Cohorts, besides: np.ndarray | None = None) -> np.ndarray:
        """A mask of the accounts in the first of these cohorts, as many as can be set aside."""
        graph = self.graph
        withheld = np.zeros(graph.log.n_users, bool) if besides is None else besides.copy()
        room = MOST_WITHHELD * len(graph.active) - withheld.sum()
        for first, size in zip(*cohorts.slices(graph), strict=True):
            members = graph.voters[first : first + size]
            if (new := np.sum(~withheld[members])) <= room:
                withheld[members] = True
                room -= new
        return withheld


def without(graph: Graph, accounts: np.ndarray, rng: np.random.Generator) -> Graph:
    """The graph less the rows of some accounts (a mask)."""
    return Graph(graph.log.take(~accounts[graph.log.users]), graph.levels, rng)
