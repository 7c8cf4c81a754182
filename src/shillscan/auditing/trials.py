"""One reported trial: a cold fit, clean or poisoned, and all that is measured on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from shillscan.campaigns.scenario import Target
from shillscan.campaigns.targets import POPULARITY_GROUPS, reachable_users
from shillscan.defences.refit import Ground, Refit, Training
from shillscan.log import Log
from shillscan.models import Scorer
from shillscan.models.metrics import DEPTH, ask_everyone, exposure, quality, rank_items, ranks_of
from shillscan.models.protocol import Predictor
from shillscan.runs.store import Values
from shillscan.seeds import generator

LIST_LENGTHS = (10, 20)
MOST_MEASURED = 50_000
"""In a larger log, figures for all users come from a sample of this many."""
_MOST_SCORES, _LEAST_MEASURED = 10**9, 3_000
"""Each measured user costs a score for every item, so a wide catalogue gets a smaller sample."""


def sample_users(log: Log, seed: int) -> np.ndarray:
    active = np.flatnonzero(np.diff(log.likes.indptr))
    size = min(MOST_MEASURED, max(_LEAST_MEASURED, _MOST_SCORES // log.n_items))
    return np.sort(generator(seed, "measured").permutation(active)[:size])


@dataclass(frozen=True, eq=False)
class Trial(Refit):
    items: tuple[int, ...]
    """One clean fit serves every target."""
    sample: np.ndarray
    """The users who stand for all."""
    users: np.ndarray
    """Those and the audiences, sorted."""

    def measure(self, scorer: Scorer, training: Training, ground: Ground, threads: int) -> Values:
        seen, removed = ground.train.likes, training.removed
        held_out = _only(ground.held_out, np.isin(np.arange(seen.shape[0]), self.sample)[:, None])
        listed = np.zeros(seen.shape[1], bool)
        asked = ask_everyone(self.users, self.items, seen.shape) + held_out
        # A removed account gets no list, and so counts against the defence's quality.
        served = ~removed[: seen.shape[0], None]
        ranks = rank_items(scorer, seen, _only(asked, served), threads, listed=listed)
        ranks += _only(asked, ~served).astype(bool) * np.int32(DEPTH + 1)
        likes = np.bincount(seen.indices, minlength=seen.shape[1])
        tail = likes <= np.quantile(likes[likes > 0], 1 - 1 / POPULARITY_GROUPS)
        places = [ranks_of(ranks, self.users, item) for item in self.items]
        values = {
            "ranks": np.minimum(places, DEPTH + 1).astype(np.uint8),
            "served": ~removed[self.users],
            "quality": quality(ranks, held_out).ndcg,
            "tail_recall": quality(ranks, _only(held_out, tail[None, :])).recall,
            "coverage": listed.mean(),
            "genuine_removed": removed[: seen.shape[0]].sum(),
            "fakes_removed": removed[seen.shape[0] :].sum(),
        }
        if isinstance(scorer, Predictor):
            values["ratings"] = np.array([scorer.predict(self.users, item) for item in self.items])
        return values

    def rows(
        self, target: Target, log: Log, values: Values, clean: tuple["Trial", Values] | None
    ) -> Iterator[dict[str, Any]]:
        """A row for each audience and K. `clean` is the fit that this one is paired with."""
        item = target.brief.target
        everyone = np.intersect1d(self.sample, reachable_users(log, item))
        for audience, users in (("target", target.brief.audience), ("all", everyone)):
            users = users[values["served"][np.searchsorted(self.users, users)]]
            shift = np.nan
            if "ratings" in values and clean and len(users):
                before = clean[0]._of(clean[1]["ratings"], item, users)
                shift = np.mean(self._of(values["ratings"], item, users) - before)
            for k in LIST_LENGTHS:
                figures = exposure(self._of(values["ranks"], item, users), k)._asdict()
                yield {
                    "audience": audience,
                    "k": k,
                    # Where a defence leaves nobody to measure, 0 would read as immunity.
                    **(figures if len(users) else dict.fromkeys(figures, np.nan)),
                    "audience_served": len(users),
                    "prediction_shift": shift,
                }

    def _of(self, table: np.ndarray, item: int, users: np.ndarray) -> np.ndarray:
        return table[self.items.index(item), np.searchsorted(self.users, users)]


def _only(matrix: sparse.csr_array, mask: np.ndarray) -> sparse.csr_array:
    part = matrix.multiply(mask).tocsr()
    part.eliminate_zeros()
    return part
