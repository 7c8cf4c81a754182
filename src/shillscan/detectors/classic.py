"""The classic rating features, one value for each user code.

Chirita et al., "Preventing Shilling Attacks in Online Recommender Systems" (WIDM 2005), and Burke
et al., "Classification Features for Attack Detection in Collaborative Recommender Systems" (KDD
2006). Authors swap the names MeanVar and FMV. Empty sets and undefined correlations give 0.
"""

import numpy as np

from shillscan.attacks import Goal
from shillscan.detectors.profiles import Profiles, ratio
from shillscan.kernels.compiler import kernel


def wda(profiles: Profiles) -> np.ndarray:
    """Weighted degree of agreement: the sum of |rating - item mean| / item popularity."""
    return profiles.user_sums(np.abs(profiles.deviations) / profiles.popularity[profiles.items])


def rdma(profiles: Profiles) -> np.ndarray:
    """Rating deviation from mean agreement: WDA for each rating."""
    return ratio(wda(profiles), profiles.lengths)


def wdma(profiles: Profiles) -> np.ndarray:
    """Weighted deviation from mean agreement: RDMA with the popularity squared."""
    popularity = profiles.popularity[profiles.items]
    return profiles.user_means(np.abs(profiles.deviations) / popularity**2)


def mean_var(profiles: Profiles, goal: Goal = "push") -> np.ndarray:
    """The mean squared deviation from item means, without the possible target that adds most."""
    squares = profiles.deviations**2
    largest = profiles.user_maxima(squares * _possible_targets(profiles, goal))
    return ratio(profiles.user_sums(squares) - largest, np.maximum(profiles.lengths - 1, 0))


def fmv(profiles: Profiles, goal: Goal = "push") -> np.ndarray:
    """Filler mean variance: the mean squared deviation, without any possible target."""
    return profiles.user_means(profiles.deviations**2, ~_possible_targets(profiles, goal))


def fmtd(profiles: Profiles, goal: Goal = "push") -> np.ndarray:
    """Filler mean target difference: the gap between possible targets' and the others' ratings."""
    targets = _possible_targets(profiles, goal)
    on_targets, on_fillers = (profiles.user_means(profiles.stars, m) for m in (targets, ~targets))
    return np.abs(on_targets - on_fillers) * (profiles.user_sums(~targets) > 0)


def length_var(profiles: Profiles) -> np.ndarray:
    """How far a profile's length is from the mean, over the sum of all such squares."""
    active = profiles.lengths > 0
    gaps = np.abs(profiles.lengths - len(profiles.users) / max(active.sum(), 1)) * active
    return ratio(gaps, np.square(gaps).sum())


def entropy(profiles: Profiles) -> np.ndarray:
    """The entropy in bits of a user's rating values."""
    values, levels = np.unique(profiles.stars, return_inverse=True)
    keys, counts = np.unique(profiles.users * np.int64(len(values)) + levels, return_counts=True)
    users = keys // max(len(values), 1)
    shares = counts / profiles.lengths[users]
    return np.bincount(users, -shares * np.log2(shares), len(profiles.lengths))


def deg_sim(profiles: Profiles, neighbours: int) -> np.ndarray:
    """The mean Pearson correlation, over co-rated items, with the most similar other users."""
    by_user = profiles.matrix(profiles.stars)
    by_item = by_user.T.tocsr()
    others = int(np.count_nonzero(profiles.lengths)) - 1
    if others < 1:
        return np.zeros(len(profiles.lengths))
    return _top_correlations(
        (by_user.indptr, by_user.indices, by_user.data),
        (by_item.indptr, by_item.indices, by_item.data),
        min(neighbours, others),
        others,
    )


def _possible_targets(profiles: Profiles, goal: Goal) -> np.ndarray:
    """The rows that carry their user's highest rating, or lowest for a nuke."""
    signed = profiles.stars if goal == "push" else -profiles.stars
    return signed == profiles.user_maxima(signed)[profiles.users]


@kernel
def _top_correlations(by_user: tuple, by_item: tuple, neighbours: int, others: int) -> np.ndarray:
    user_starts, items, own_stars = by_user
    item_starts, raters, their_stars = by_item
    n_users = len(user_starts) - 1
    means = np.zeros(n_users)
    sums = np.zeros((n_users, 6))
    met = np.empty(n_users + 1, np.uint32)
    best = np.empty(neighbours)
    for user in range(n_users):
        n_met = 0
        sums[user, 0] = 1  # So that it never meets itself.
        for row in range(user_starts[user], user_starts[user + 1]):
            x = own_stars[row]
            first, last = np.uint64(item_starts[items[row]]), np.uint64(item_starts[items[row] + 1])
            for entry in range(first, last):
                other, y = np.uint32(raters[entry]), their_stars[entry]
                met[np.uint64(n_met)] = other
                n_met += sums[other, 0] == 0
                sums[other, 0] += 1
                sums[other, 1] += x
                sums[other, 2] += y
                sums[other, 3] += x * x
                sums[other, 4] += y * y
                sums[other, 5] += x * y
        sums[user] = 0
        # Ascending. Users who share no item have correlation 0.
        for place in range(neighbours):
            best[place] = 0.0 if neighbours - place <= others - n_met else -2.0
        for other in met[:n_met]:
            n, sum_x, sum_y = sums[other, 0], sums[other, 1], sums[other, 2]
            sum_xx, sum_yy, sum_xy = sums[other, 3], sums[other, 4], sums[other, 5]
            for column in range(6):
                sums[other, column] = 0
            spread_x, spread_y = n * sum_xx - sum_x**2, n * sum_yy - sum_y**2
            correlation = 0.0
            if min(spread_x, spread_y) > 1e-9 * n * n:
                correlation = (n * sum_xy - sum_x * sum_y) / np.sqrt(spread_x * spread_y)
            place = 0
            while place < neighbours and best[place] < correlation:
                if place:
                    best[place - 1] = best[place]
                best[place] = correlation
                place += 1
        means[user] = best.mean()
    return means
