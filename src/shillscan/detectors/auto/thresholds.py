"""Where to cut the scores that were learnt from labels, and how many errors to expect there."""

from dataclasses import dataclass

import numpy as np

from shillscan.detectors.protocol import FAKE, GENUINE, UNKNOWN

MOST_FAKE = 0.45
LEAST_JUDGED = 0.05
"""With fakes alone labelled, they must be this share of the accounts that score as they do."""
FLATNESS = 0.75


@dataclass(frozen=True)
class Cut:
    score: float = np.inf
    """Unlabelled accounts from this score up are flagged."""
    expected_false: float = 0.0


def _at_least(scores: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return len(scores) - np.searchsorted(np.sort(scores), cuts)


def best_cut(scores: np.ndarray, labels: np.ndarray, false_alarms: float | None) -> Cut:
    """The cut of highest cross-fitted F1, or the lowest within a budget of false alarms.

    People label suspects more often than others, so the unlabelled accounts' share of fakes is
    estimated from their scores, unless those agree with the labels' share.
    """
    fake, genuine, unknown = (scores[labels == label] for label in (FAKE, GENUINE, UNKNOWN))
    gap = fake.mean() - genuine.mean()
    if not len(unknown) or gap <= 2 * np.sqrt(
        fake.var() / len(fake) + genuine.var() / len(genuine)
    ):
        return Cut()
    share = len(fake) / (len(fake) + len(genuine))
    estimate = np.clip((unknown.mean() - genuine.mean()) / gap, 0, 1)
    variances = (
        unknown.var() / len(unknown)
        + estimate**2 * fake.var() / len(fake)
        + (1 - estimate) ** 2 * genuine.var() / len(genuine)
    )
    error = np.sqrt(variances) / gap
    if estimate <= 2 * error:
        return Cut()
    if abs(estimate - share) > 2 * error:
        share = estimate

    cuts = np.unique(np.r_[fake, genuine, np.quantile(unknown, np.linspace(0, 1, 200))])
    found = share * _at_least(fake, cuts) / len(fake)
    wrong = (1 - share) * (_at_least(genuine, cuts) + 0.5) / (len(genuine) + 1)
    flagged = _at_least(unknown, cuts)
    # A few labelled accounts can miss errors that the sheer number of flags gives away.
    wrong = np.maximum(wrong, flagged / len(unknown) - found - 2 * error)
    false_share = wrong / (found + wrong)
    if false_alarms is None:
        f1 = 2 * found / (found + wrong + share)
        # F1 is flat and noisy near its peak. The middle of the near-best cuts is steadier.
        near = np.flatnonzero(f1 >= f1.max() - 0.003)
        at = near[len(near) // 2]
    elif (false_share <= false_alarms).any():
        at = np.argmax(false_share <= false_alarms)
    else:
        return Cut()
    return Cut(float(cuts[at]), float(false_share[at] * flagged[at]))


def fakes_only_cut(scores: np.ndarray, labels: np.ndarray, false_alarms: float) -> Cut:
    """Takes the best-scoring accounts to be all fake, and known fakes to be a fair sample.

    The labelled share at the top then tells how many fakes lie above any cut (Elkan and Noto,
    KDD 2008). That holds only if most known fakes sit on a plateau, so without one there is no cut.
    """
    cuts = np.sort(scores[labels == FAKE])[::-1]
    above = _at_least(scores, cuts)
    judged = _at_least(cuts, cuts) / above
    top, most = int(0.6 * len(cuts)), int(0.85 * len(cuts))
    purest = judged[top]
    if (
        purest < LEAST_JUDGED
        or judged[most] < FLATNESS * purest
        or above[most] > MOST_FAKE * len(scores)
    ):
        return Cut()
    flagged = _at_least(scores[labels == UNKNOWN], cuts)
    # Errors within the noise of that share can't be seen, so they are counted anyway.
    unseen = 0.4 * np.sqrt((1 - purest) / top)
    false = np.minimum(above * (1 - judged / purest).clip(unseen), flagged)
    gains = np.where(false <= false_alarms * flagged, flagged - 2 * false, -1)
    at = gains.argmax()
    return Cut(float(cuts[at]), float(false[at])) if gains[at] > 0 else Cut()
