"""What can be said of each like from the likes alone: of its account, and of its company."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from shillscan.detectors.auto.cohorts import kinship
from shillscan.detectors.auto.graph import Graph, Groups
from shillscan.detectors.auto.profiles import match
from shillscan.log import Log
from shillscan.seeds import generator

_SOURCES = 3
_LENGTH_GROUPS, _LEAST_IN_GROUP = 24, 80
_RIDGE = 0.01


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
    graph = Graph(log.latest.take(log.latest.liked), 1, generator(seed, "traits"))
    accounts, liked, voters = graph.active, np.flatnonzero(graph.raters), graph.voters
    profiles, items = Groups(graph.lengths[accounts]), np.arange(log.n_items).repeat(graph.raters)
    sources = match(graph, accounts, _SOURCES).figures
    company = kinship(graph, liked, Groups(graph.raters[liked]), voters)[:, 0]
    habits = {
        "popularity": profiles.mean(np.log(graph.raters[graph.items])),
        "copied": sources["items_whole"].max(axis=1) / profiles.sizes,
        "mixed": sources["items_part"].sum(axis=1) / profiles.sizes,
        "coherence": np.bincount(voters, company, log.n_users)[accounts] / profiles.sizes,
    }
    scores = _for_their_length(np.column_stack(list(habits.values())), graph.log_lengths[accounts])
    # Habits go together in real people. Tuning one of them to look usual tends to break that.
    precision = np.linalg.inv(scores.T @ scores / len(scores) + _RIDGE * np.eye(len(habits)))
    clashes = scores @ precision
    of_accounts = dict(zip(habits, scores.T, strict=True)) | {
        "discord": clashes[:, -1],
        "oddity": np.sqrt((clashes * scores).sum(axis=1).clip(0)),
    }
    places = np.searchsorted(accounts, np.arange(log.n_users))[voters]
    values = {name: column.astype(np.float32)[places] for name, column in of_accounts.items()}
    values |= {"length": graph.log_lengths[voters], "company": company}
    return Traits(voters, items, values)


def _for_their_length(habits: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Normal scores among the accounts of about the same length."""
    scores = np.empty(habits.shape)
    groups = min(_LENGTH_GROUPS, max(1, len(lengths) // _LEAST_IN_GROUP))
    for peers in np.array_split(np.argsort(lengths, kind="stable"), groups):
        scores[peers] = ndtri((pd.DataFrame(habits[peers]).rank().to_numpy() - 0.5) / len(peers))
    return scores
