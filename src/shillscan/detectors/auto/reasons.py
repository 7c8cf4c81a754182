"""The evidence behind each flag, in words and numbers that can be checked against the log."""

import numpy as np

from shillscan.detectors.auto.cohorts import Cohorts, level_ranges
from shillscan.detectors.auto.graph import Graph
from shillscan.detectors.auto.profiles import Profiles, match
from shillscan.detectors.evidence import Clue

COPIED = 0.8
"""The share of a profile that must repeat another's for the reasons to call it a repeat."""
SHORTEST_COPY = 3


def clues(profiles: Profiles) -> list[Clue]:
    """Traits of every account. An account's reasons cite those on which it is rarest."""
    graph = profiles.graph

    def trait(wording: str, values: np.ndarray) -> Clue:
        everyone = np.full(graph.log.n_users, np.nan)
        everyone[profiles.accounts] = values
        return Clue(wording, everyone)

    features = profiles.features
    popularity = np.exp(features["popularity"]) * len(graph.log)
    found = [
        trait("its number of items is {}", graph.lengths[profiles.accounts]),
        trait("its typical item has {} accounts", popularity),
        trait("three other accounts hold {}% of its items", 100 * features["covered_by_three"]),
    ]
    if (scale := graph.log.scale) and graph.levels > 1:
        straying = features["disagreement"] * (scale.high - scale.low)
        found += [
            trait("{}% of its ratings are the top one", 100 * features["top_share"]),
            trait("its ratings stray from the items' means by {}", straying),
            trait("one other account has {}% of its ratings", 100 * features["tokens_contained"]),
        ]
    if "span" in features:
        found.append(trait("it was active for {} hours", np.expm1(features["span"]) / 3600))
    return found


def repeats(graph: Graph, flagged: np.ndarray) -> dict[int, str]:
    """For each flagged account that largely repeats another: which one, and how much."""
    accounts = np.flatnonzero(flagged & (graph.lengths > 0))
    matches = match(graph, accounts)
    rated = graph.log.scale is not None
    sentences: dict[int, str] = {}
    units = [("shared", "items", "items are also"), ("same", "tokens", "ratings repeat")]
    for figure, unit, words in units[: 1 + rated]:
        # Among so many accounts, some hold all of a few popular items by chance.
        beyond_chance = matches.figures[f"{unit}_whole"] > np.log(len(graph.active))
        counts = matches.figures[figure] * beyond_chance
        # A fellow fake shares the target too, so the source gets a head start.
        best = (counts - 1.5 * flagged[matches.neighbours] - (counts == 0) * 2).argmax(axis=1)
        for at, account in enumerate(accounts.tolist()):
            count, length = int(counts[at, best[at]]), graph.lengths[account]
            if count >= max(SHORTEST_COPY, COPIED * (length - 1)):
                source = graph.log.user_ids[matches.neighbours[at, best[at]]]
                sentences[account] = f"{count:,} of its {length:,} {words} account {source}'s"
    return sentences


def deed(graph: Graph, cohort: Cohorts, item: str) -> str:
    """What a cohort's members did, such as "gave item 7 the top rating (5)"."""
    ratings, rows = graph.log.ratings, graph.vote_rows[cohort.votes(graph)[1]]
    unrated = ratings is not None and np.isnan(ratings[rows]).any()
    return _rating(graph, cohort.kinds[0], item) + " or have an unrated row for it" * bool(unrated)


def _rating(graph: Graph, kind: int, item: str) -> str:
    scale, (low, high) = graph.log.scale, level_ranges(graph)[kind]
    if scale is None or graph.levels == 1:
        return f"liked {item}" if graph.levels > 1 else f"interacted with {item}"
    pushes = high == graph.levels
    exact = scale.step and round((scale.high - scale.low) / scale.step) + 1 == graph.levels
    if high - low == 1 and exact:
        end, rating = ("top", scale.high) if pushes else ("lowest", scale.low)
        return f"gave {item} the {end} rating ({rating:g})"
    edge = graph.grades[low if pushes else high - 1] * (scale.high - scale.low) + scale.low
    return f"rated {item} {'' if exact else 'about '}{edge:g} or {'more' if pushes else 'less'}"


def item_reason(graph: Graph, cohort: Cohorts, flagged: np.ndarray, copies: dict[int, str]) -> str:
    """For one cohort with flagged members."""
    votes = cohort.votes(graph)[1]
    size, votes = len(votes), votes[flagged[graph.voters[votes]]]
    accounts = graph.voters[votes]
    action = deed(graph, cohort, "it")
    parts = [f"{len(accounts):,} of the {size:,} accounts that {action} are flagged"]
    if graph.levels > 1:
        parts.append(f"its other rows number {graph.raters[cohort.items[0]] - size:,}")
    half = len(accounts) / 2
    if (copied := sum(account in copies for account in accounts.tolist())) > half:
        parts.append(f"{copied:,} of the flagged largely repeat another account's profile")
    lengths = np.bincount(graph.lengths[accounts])
    if lengths.max() > half:
        parts.append(f"{lengths.max():,} have the same number of items, {lengths.argmax():,}")
    if graph.log.times is not None:
        seconds = np.sort(graph.seconds(votes))
        for period, span in (("24 hours", 86_400), ("a week", 7 * 86_400)):
            together = (np.searchsorted(seconds, seconds + span) - np.arange(len(seconds))).max()
            if together > half:
                parts.append(f"{together:,} acted within {period}")
                break
    return "; ".join(parts) + "."
