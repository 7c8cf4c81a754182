"""XGB-SAD: boosted trees on an account's pace and the popularity of its items.

Shao and Sun, "Shilling attack detection for collaborative recommender systems: a gradient
boosting method" (Mathematical Biosciences and Engineering 19(7), 2022).
"""

import numpy as np
from pydantic import Field

from shillscan.detectors.evidence import Clue, popularity_clue
from shillscan.detectors.profiles import Profiles, RankedCounts, ratio
from shillscan.detectors.protocol import Case
from shillscan.detectors.supervised import Learner, Supervised, classify
from shillscan.log import Log


class XgbSad(Supervised):
    trees: int = Field(100, ge=1, le=10_000)
    depth: int = Field(3, ge=1, le=16)
    rate: float = Field(0.1, gt=0, le=1)

    def check(self, profiles: Profiles, case: Case) -> list[str]:
        if case.log.times is None:
            return ["The log has no times, so xgb-sad runs without its timing feature, RIUT."]
        if case.log.whole_day_times:
            return ["The log's times are whole days, so xgb-sad can't see bursts within a day."]
        return []

    def learner(self, profiles: Profiles, case: Case) -> Learner:
        from xgboost import XGBClassifier

        columns = list(miub_and_riub(profiles, case.trusted))
        if profiles.log.times is not None:
            columns.append(riut(profiles.log))
        features = np.column_stack(columns)

        def learn(labels: np.ndarray, seed: int) -> np.ndarray:
            model = XGBClassifier(
                n_estimators=self.trees, max_depth=self.depth, learning_rate=self.rate, n_jobs=1
            )
            return classify(model, features, labels)

        return learn

    def clues(self, profiles: Profiles, case: Case) -> list[Clue]:
        miub, riub = miub_and_riub(profiles, case.trusted)
        clues = [popularity_clue(miub), Clue("its items' popularity has a range of {}", riub)]
        if case.log.times is not None:
            spans, counts = _spans(case.log)
            pace = np.where(counts > 1, ratio(spans, counts), np.nan)
            clues.append(Clue("it spent {} s an item", pace, low_is_suspect=True))
        return clues


def riut(log: Log) -> np.ndarray:
    """Each account's time for one rating, over the whole log's; NaN if it has no times."""
    spans, counts = _spans(log)
    overall = spans.sum() / max(counts.sum(), 1)
    return np.where(counts > 0, ratio(ratio(spans, counts), overall), np.nan)


def miub_and_riub(profiles: Profiles, trusted: Log | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The mean popularity of each account's items, and its range without the two extremes.

    The paper counts only genuine raters, which needs the answer. Here the counts come from the
    trusted snapshot, or else from all accounts.
    """
    ranked = RankedCounts(profiles, (Profiles(trusted) if trusted else profiles).popularity)
    spread = ranked.at(ranked.sizes - 2) - ranked.at(1)
    return ranked.means, np.where(ranked.sizes >= 4, spread, 0.0)


def _spans(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """The seconds from each account's first row to its last, and how many rows have times."""
    assert log.times is not None
    timed = ~np.isnat(log.times)
    users, seconds = log.users[timed], log.times[timed].view(np.int64) / 1e6
    first, last = np.full(log.n_users, np.inf), np.full(log.n_users, -np.inf)
    np.minimum.at(first, users, seconds)
    np.maximum.at(last, users, seconds)
    return np.maximum(last - first, 0), np.bincount(users, minlength=log.n_users)
