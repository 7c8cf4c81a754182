"""Reasons in plain words for detectors whose scores don't explain themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shillscan.detectors.profiles import Profiles
from shillscan.detectors.protocol import Case

SHOWN = 2


@dataclass(frozen=True, eq=False)
class Clue:
    """Something measured for every account (NaN where it can't be)."""

    wording: str
    """With ``{}`` for the value."""
    values: np.ndarray
    low_is_suspect: bool = False
    """Whether to look for a campaign among the lowest values.

    Never the highest popularity or range: those accounts share the top items by definition.
    """


def profile_clues(profiles: Profiles) -> list[Clue]:
    """The traits of a profile that anyone can check against the log."""
    clues = [
        Clue("its profile's length is {}", profiles.lengths),
        popularity_clue(profiles.user_means(profiles.popularity[profiles.items])),
    ]
    if scale := profiles.log.scale:
        gaps = profiles.user_means(np.abs(profiles.deviations)) * (scale.high - scale.low) / 4
        clues += [
            Clue("its ratings are {} away from the items' means on average", gaps),
            Clue(
                "{}% of its ratings are the top one", 100 * profiles.user_means(profiles.stars == 5)
            ),
        ]
    return clues


def popularity_clue(means: np.ndarray) -> Clue:
    return Clue("the mean number of accounts on its items is {}", means, low_is_suspect=True)


def explain(flagged: np.ndarray, verdicts: Sequence[str], clues: list[Clue]) -> dict[int, str]:
    """For each flagged code, its verdict and the clues on which it is rarest among the rest."""
    codes = np.flatnonzero(flagged)
    rest = flagged if flagged.all() else ~flagged
    rarities, sentences = [], []
    for clue in clues:
        usual = np.sort(clue.values[rest & ~np.isnan(clue.values)])
        if not len(usual):
            continue
        own = clue.values[codes]
        tail = np.minimum(
            np.searchsorted(usual, own, side="right"), len(usual) - np.searchsorted(usual, own)
        )
        rarities.append(np.where(np.isnan(own), np.inf, tail / len(usual)))
        median = _number(np.median(usual)) + "%" * ("{}%" in clue.wording)
        sentences.append(
            [
                ""
                if np.isnan(value)
                else f"{clue.wording.format(_number(value))} (median: {median})"
                for value in own
            ]
        )
    rarest = np.argsort(np.reshape(rarities, (-1, len(codes) or 1)), axis=0, kind="stable")[:SHOWN]
    return {
        int(code): "; ".join(
            filter(None, [verdicts[at], *(sentences[clue][at] for clue in rarest[:, at])])
        )
        + "."
        for at, code in enumerate(codes)
    }


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"


def unused_snapshot(case: Case) -> list[str]:
    """The note, if one is due, of a detector that has no use for a trusted snapshot."""
    return [] if case.trusted is None else ["This detector makes no use of the trusted log."]


def ranking(scores: np.ndarray, eligible: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The eligible codes, highest score first. Ties fall at random."""
    codes = rng.permutation(np.flatnonzero(eligible))
    return codes[np.argsort(-scores[codes], kind="stable")]


def top_accounts(
    scores: np.ndarray, eligible: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """A mask of the first `count` accounts of the `ranking`."""
    return np.isin(np.arange(len(scores)), ranking(scores, eligible, rng)[:count])
