"""FAP: suspicion spreads from known fakes to their items, and on to those items' raters.

Zhang et al., "Catch the Black Sheep: Unified Framework for Shilling Attack Detection Based on
Fraudulent Action Propagation" (IJCAI 2015).
"""

import numpy as np
from pydantic import Field

from shillscan.detectors.evidence import top_accounts, unused_snapshot
from shillscan.detectors.profiles import Profiles, ratio
from shillscan.detectors.protocol import FAKE, UNKNOWN, Case, Detection, Verdicts
from shillscan.errors import InputError
from shillscan.seeds import generator
from shillscan.settings import Settings

MOST_FLAGGED = 0.1


class Fap(Settings):
    share: float | None = Field(None, gt=0, le=1)
    """The share of unlabelled accounts to flag. By default the upper of two score clusters."""
    rounds: int = Field(10, ge=1, le=1_000)
    """Left to converge, every account connected to a known fake would score 1."""
    polish: bool = False
    """Divide each weight by its account's and its item's total, as the paper does."""

    def detect(self, case: Case) -> Detection:
        profiles = Profiles(case.log)
        active = profiles.lengths > 0
        known = active & (case.labels == FAKE)
        if not known.any():
            raise InputError(
                "fap needs known fakes to start from. Give --labels a file of user,label rows "
                "with 1 for at least one account in the log."
            )
        scores = self.propagate(profiles, known)
        eligible = active & (case.labels == UNKNOWN)
        if self.share:
            count = round(self.share * eligible.sum())
        else:
            count = min(_upper_cluster(scores[eligible]), round(MOST_FLAGGED * active.sum()))
        flagged = top_accounts(scores, eligible & (scores > 0), count, generator(case.seed, "fap"))
        touched = profiles.item_sums(known[profiles.users]) > 0
        shared = profiles.user_sums(touched[profiles.items])
        median = np.median(scores[eligible]) if eligible.any() else 0
        reasons = {
            int(user): f"Suspicion spread from the known fakes reaches {scores[user]:.2g} here "
            f"(median: {median:.2g}); it shares {shared[user]:,.0f} of its "
            f"{profiles.lengths[user]:,} items with them."
            for user in np.flatnonzero(flagged)
        }
        note = (
            "fap ranks accounts by their closeness to the known fakes, and some account is always "
            "closest. Set detector.share to the share of fakes if you know it."
        )
        return Detection(Verdicts(scores, flagged, reasons), notes=[note, *unused_snapshot(case)])

    def propagate(self, profiles: Profiles, known: np.ndarray) -> np.ndarray:
        stars, users, items = profiles.stars, profiles.users, profiles.items
        means = (profiles.user_means(stars)[users], profiles.item_means[items], stars.mean())
        weights = 1 + np.sum([np.abs(stars - mean) / mean for mean in means], axis=0)
        if self.polish:
            weights /= profiles.user_sums(weights)[users] * profiles.item_sums(weights)[items]
        graph = profiles.matrix(weights)
        user_totals, item_totals = profiles.user_sums(weights), profiles.item_sums(weights)
        scores = known.astype(float)
        for _ in range(self.rounds):
            scores = ratio(graph @ ratio(scores @ graph, item_totals), user_totals)
            scores[known] = 1
        return scores


def _upper_cluster(scores: np.ndarray) -> int:
    """How many scores lie above the cut with the most variance between its sides (Otsu's rule)."""
    if len(scores) < 2 or np.ptp(scores) < 1e-12:
        return 0
    excess = np.cumsum(np.sort(scores)[::-1] - scores.mean())[:-1]
    above = np.arange(1, len(scores))
    return int(above[np.argmax(excess**2 / (above * (len(scores) - above)))])
