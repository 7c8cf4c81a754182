"""What can be said of each like from the likes alone: of its account, and of its company."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shillscan.detectors.auto.graph import REACH, Graph, Groups
from shillscan.detectors.auto.profiles import match
from shillscan.kernels.likeness import match_cohorts
from shillscan.log import Log
from shillscan.seeds import generator

_SOURCES = 3


@dataclass(frozen=True, eq=False)
class Traits:
    """The likes of a log, ordered by item."""

    users: np.ndarray
    items: np.ndarray
    values: dict[str, np.ndarray]

    def by_row(self, log: Log, weights: np.ndarray) -> np.ndarray:
        """A weight for each like, as one for each row of the log. Other pairs get 1."""
        light, rows = weights < 1, np.ones(len(log))
        pairs = pd.Index(self.users[light].astype(np.int64) * log.n_items + self.items[light])
        touched = np.flatnonzero(np.isin(log.items, self.items[light], kind="table"))
        places = pairs.get_indexer(pd.Index(log.take(touched).pair_keys()))
        rows[touched] = np.append(weights[light], 1)[places]
        return rows


def describe_likes(log: Log, seed: int) -> Traits:
    likes = log.latest.take(log.latest.liked)
    graph = Graph(likes, 1, generator(seed, "traits"))
    accounts, liked = graph.active, np.flatnonzero(graph.raters)
    profiles = Groups(graph.lengths[accounts])
    voters = graph.voters

    def per_like(values: np.ndarray) -> np.ndarray:
        spread = np.zeros(log.n_users, np.float32)
        spread[accounts] = values
        return spread[voters]

    sources = match(graph, accounts, _SOURCES).figures
    company, surprise = _kinship(graph, liked, Groups(graph.raters[liked]), voters).T
    values = {
        "length": graph.log_lengths[voters],
        "popularity": per_like(profiles.mean(np.log(graph.raters[graph.items]))),
        "copied": per_like(sources["items_whole"].max(axis=1) / profiles.sizes),
        "mixed": per_like(sources["items_part"].sum(axis=1) / profiles.sizes),
        "coherence": per_like(np.bincount(voters, company, log.n_users)[accounts] / profiles.sizes),
        "company": company,
        "surprise": surprise,
    }
    return Traits(voters, np.arange(log.n_items).repeat(graph.raters), values)


def _kinship(graph: Graph, items: np.ndarray, groups: Groups, accounts: np.ndarray) -> np.ndarray:
    n_items = graph.log.n_items
    figures = np.empty((len(accounts), 2), np.float32)
    match_cohorts(
        items.astype(np.int64),
        groups.bounds,
        accounts,
        graph.starts,
        graph.items,
        REACH,
        graph.reached,
        np.zeros(n_items, np.int32),
        np.empty(n_items + 1, np.int32),
        np.empty(n_items, np.float32),
        np.empty(n_items, np.float32),
        figures,
    )
    return figures
