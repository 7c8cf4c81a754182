"""What can be said of each account from its own rows and its nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from shillscan.detectors.auto.graph import Features, Graph, Groups, batches
from shillscan.kernels.likeness import PAIR_FIGURES, match_accounts
from shillscan.runs.parallel import run_tasks

NEIGHBOURS = 8
TIME_BITS = 39
"""Seconds since the earliest time fit in this many bits, below a group's number."""


@dataclass(frozen=True, eq=False)
class Matches:
    """Some accounts' likeliest sources, best first."""

    neighbours: np.ndarray
    """Accounts x neighbours; -1 where there are too few."""
    figures: Features
    """Accounts x neighbours for each of `PAIR_FIGURES`; 0 where there is no neighbour."""
    holders: np.ndarray
    """For each row of the accounts, a bit for each neighbour that has its item."""


def match(graph: Graph, accounts: np.ndarray, width: int = NEIGHBOURS) -> Matches:
    neighbours = np.full((len(accounts), width), -1, np.int32)
    figures = np.zeros((len(accounts), width, len(PAIR_FIGURES)), np.float32)
    holders = np.zeros(graph.lengths[accounts].sum(), np.uint32)
    match_accounts(
        accounts.astype(np.int64),
        graph.starts,
        graph.items,
        graph.tokens,
        graph.token_starts,
        graph.voters,
        graph.levels,
        graph.log_lengths,
        np.zeros(graph.log.n_users, np.float32),
        np.empty(graph.log.n_users + 1, np.int32),
        np.zeros(graph.log.n_items, np.int32),
        np.empty(width, np.float32),
        neighbours,
        figures,
        holders,
    )
    return Matches(
        neighbours, dict(zip(PAIR_FIGURES, figures.transpose(2, 0, 1), strict=True)), holders
    )


class Profiles:
    """The features of some of a graph's accounts, which must have rows and be in order."""

    def __init__(self, graph: Graph, accounts: np.ndarray, jobs: int = 1) -> None:
        self.graph, self.accounts = graph, accounts
        self.place = np.zeros(graph.log.n_users, np.int32)
        """Where each of `accounts` is in the features."""
        self.place[accounts] = np.arange(len(accounts))
        self.holders = np.zeros(len(graph.log), np.uint8)
        """As in `Matches`, for each vote of `accounts`."""
        parts = [accounts[part] for part in batches(graph.lengths[accounts])]
        if len(parts) == 1:
            described = [self._describe(accounts)]
        else:
            described = run_tasks("Describing accounts", self._describe, parts, jobs)
        names = list(described[0])
        self.table = np.concatenate([table(described.pop(0)) for _ in parts])
        """Accounts x features."""
        self.features = dict(zip(names, self.table.T, strict=True))

    def _describe(self, accounts: np.ndarray, threads: int = 1) -> Features:
        graph = self.graph
        groups, rows = graph.rows_of(accounts)
        matches = match(graph, accounts)
        self.holders[graph.votes[rows]] = matches.holders
        features = _choices(graph, accounts, groups, rows) | _likeness(graph, groups, matches)
        if graph.levels > 1:
            features |= _ratings(graph, groups, rows) | _copying(groups, matches, "tokens", "same")
        if graph.log.times is not None:
            features |= _pace(groups, graph.seconds(graph.votes[rows]))
        return {name: values.astype(np.float32) for name, values in features.items()}


def table(features: Features) -> np.ndarray:
    return np.column_stack(list(features.values())).astype(np.float32, copy=False)


def stack(parts: list[Features]) -> Features:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def select(features: Features, rows: np.ndarray | slice) -> Features:
    return {name: values[rows] for name, values in features.items()}


def _choices(graph: Graph, accounts: np.ndarray, groups: Groups, rows: np.ndarray) -> Features:
    raters = graph.raters[graph.items[rows]]
    popularity = np.log(raters / len(graph.log))
    own = groups.spread(graph.log_lengths[accounts])
    # A lone rater's company is taken to be like itself.
    company = (graph.rater_lengths[graph.items[rows]] - 0.9 * own) / (raters - 0.9)
    return {
        "length": np.log(groups.sizes),
        "popularity": groups.mean(popularity),
        "popularity_spread": groups.deviation(popularity),
        "popularity_least": groups.quantile(popularity, 0),
        "popularity_low": groups.quantile(popularity, 0.25),
        "popularity_high": groups.quantile(popularity, 0.75),
        "company": groups.mean(company - own),
        "company_spread": groups.deviation(company),
    }


def _ratings(graph: Graph, groups: Groups, rows: np.ndarray) -> Features:
    items, tokens = graph.items[rows], graph.tokens[rows]
    grades = graph.grades[tokens - items * graph.levels]
    raters = graph.raters[items]
    consensus = (graph.grade_sums[items] - grades + graph.mean_grade) / raters
    errors = grades - consensus
    agreeing = graph.token_counts.ravel()[tokens] - 1 + 1 / graph.levels
    mean, spread = groups.mean(grades), groups.deviation(grades)
    covariance = groups.mean(grades * consensus) - mean * groups.mean(consensus)
    return {
        "rating": mean,
        "rating_spread": spread,
        "top_share": groups.mean(grades == 1),
        "bottom_share": groups.mean(grades == 0),
        "generosity": groups.mean(errors),
        "disagreement": groups.deviation(errors),
        "conformity": covariance / (spread * groups.deviation(consensus) + 0.005),
        "oddness": -groups.mean(np.log(agreeing / raters)),
        "quality": groups.mean(consensus),
    }


def _copying(groups: Groups, matches: Matches, unit: str, count: str) -> Features:
    """How well one, two or three other accounts explain the items or the tokens."""
    missing = matches.neighbours < 0
    lengths = groups.sizes[:, None]
    whole = np.where(missing, -3, matches.figures[f"{unit}_whole"] / lengths)
    part = np.sort(np.where(missing, -0.5, matches.figures[f"{unit}_part"] / lengths), axis=1)
    return {
        f"{unit}_copied": whole.max(axis=1),
        f"{unit}_first": part[:, -1],
        f"{unit}_second": part[:, -2],
        f"{unit}_third": part[:, -3],
        f"{unit}_lead": part[:, -1] - part[:, 0],
        f"{unit}_contained": matches.figures[count].max(axis=1) / groups.sizes,
        f"{unit}_left": np.log1p(groups.sizes - matches.figures[count].max(axis=1)),
    }


def _likeness(graph: Graph, groups: Groups, matches: Matches) -> Features:
    shared, same = matches.figures["shared"], matches.figures["same"]
    lengths = np.where(
        matches.neighbours < 0, groups.sizes[:, None], graph.lengths[matches.neighbours]
    )
    features = _copying(groups, matches, "items", "shared") | {
        "covered_by_three": groups.mean(matches.holders & 7 > 0),
        "covered": groups.mean(matches.holders > 0),
        "overlap": shared.mean(axis=1) / groups.sizes,
        "nearest_length": np.log(lengths[:, 0] / groups.sizes),
        "nearest_contained": shared[:, 0] / lengths[:, 0],
        "neighbour_lengths": np.log(lengths).mean(axis=1) - np.log(groups.sizes),
    }
    if graph.levels > 1:
        agreement = (same + 1) / (shared + 3)
        features["agreement"] = agreement.max(axis=1)
        features["agreement_of_three"] = agreement[:, :3].mean(axis=1)
        kept = np.sort(matches.figures["ratings_kept"], axis=1)
        features["ratings_kept"] = np.arcsinh(kept[:, -1] / 3)
        features["ratings_kept_third"] = np.arcsinh(kept[:, -3] / 3)
        features["ratings_kept_each"] = kept[:, -3:].clip(0).sum(axis=1) / groups.sizes
    return features


def time_keys(groups: Groups, seconds: np.ndarray) -> np.ndarray:
    """Numbers that sort by group and then by time, and differ by seconds within a group."""
    return (groups.owners << TIME_BITS) + np.minimum(seconds - seconds.min(), 2 ** (TIME_BITS - 1))


def _pace(groups: Groups, seconds: np.ndarray) -> Features:
    gaps = np.diff(np.sort(time_keys(groups, seconds)), prepend=0)
    gaps[groups.bounds[:-1]] = 0
    steps = np.maximum(groups.sizes - 1, 1)
    return {
        "span": np.log1p(groups.sum(gaps)),
        "gap": groups.sum(np.log1p(gaps)) / steps,
        "returns": groups.sum(gaps > 6 * 3600) / steps,
    }
