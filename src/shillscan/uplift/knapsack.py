"""The exact grouped knapsack: how many fakes each target user gets."""

import numpy as np


def allocate_budget(values: np.ndarray, budget: int) -> np.ndarray:
    """The counts ``t``, summing to at most `budget`, with the largest sum of ``values[u, t[u]]``.

    Among equal sums, later users get the fewest, so budget that gains nothing stays unspent.
    """
    n_users, cap = values.shape[0], values.shape[1] - 1
    budget = min(budget, n_users * cap)
    best = np.zeros(budget + 1)
    choices = np.zeros((n_users, budget + 1), np.min_scalar_type(cap))
    for user in range(n_users):
        before, best = best, best + values[user, 0]
        for count in range(1, min(cap, budget) + 1):
            candidate = before[:-count] + values[user, count]
            better = candidate > best[count:]
            best[count:][better] = candidate[better]
            choices[user, count:][better] = count
    counts = np.zeros(n_users, np.int64)
    for user in reversed(range(n_users)):
        counts[user] = choices[user, budget]
        budget -= counts[user]
    return counts
