"""How much accounts resemble one another, without comparing all pairs.

The arrays are those of `shillscan.detectors.auto.graph.Graph`. A token is an (item, rating level)
pair, coded as ``item * levels + level``, and each account's rows come rarest item first.
"""

import numpy as np

from shillscan.kernels.compiler import inlined, kernel
from shillscan.kernels.vectors import prefetch_entry

_at = np.uint64
"""An unsigned index spares Numba's check for one that counts from the end."""
_AHEAD = 4

PAIR_FIGURES = (
    *("shared", "same"),
    *("items_whole", "items_part", "tokens_whole", "tokens_part", "ratings_kept"),
)
"""What `match_accounts` measures for a pair: two counts, then log likelihood ratios."""

WHOLE, PART = 0.9, 0.35
"""The share of a profile that is taken from one source, in a copy and in a mixture."""
KEPT = 0.7
"""Of the items that a fake shares with a source, the share whose rating it took from there."""


@kernel
def match_accounts(
    accounts: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    tokens: np.ndarray,
    token_starts: np.ndarray,
    voters: np.ndarray,
    levels: int,
    log_lengths: np.ndarray,
    tally: np.ndarray,
    touched: np.ndarray,
    place: np.ndarray,
    best: np.ndarray,
    neighbours: np.ndarray,
    figures: np.ndarray,
    holders: np.ndarray,
) -> None:
    """Find each account's likeliest sources, and measure what it shares with them.

    Candidates come from the account's rarest items and tokens, within a budget of visits that
    follows its length. `tally` and `place` are zeroed scratch space, one entry for each account and
    item. `holders` gets, for each row of `accounts`, a bit for each neighbour that has its item.
    """
    total = len(items)
    width = neighbours.shape[1]
    done = 0
    for at in range(len(accounts)):
        account = accounts[at]
        first, length = starts[account], starts[account + 1] - starts[account]
        found = 0
        for item in items[first : first + min(length, 32)]:
            _prefetch_run(voters, token_starts[item * levels], 32)
        for by_token in range(2):
            budget = min(600 + 30 * length, 4000)
            for row in range(first, first + length):
                low, high = (
                    token_starts[items[row] * levels],
                    token_starts[(items[row] + 1) * levels],
                )
                raters = high - low
                if by_token:
                    low, high = token_starts[tokens[row]], token_starts[tokens[row] + 1]
                if high - low > budget or (by_token and levels == 1):
                    continue
                budget -= high - low
                rarity = np.float32(np.log((raters if by_token else total) / (high - low)))
                discount = np.float32(1 - by_token)
                for voter in voters[low:high]:
                    other = _at(voter)
                    touched[_at(found)] = other
                    found += tally[other] == 0
                    tally[other] += max(rarity - discount * log_lengths[other], np.float32(0.05))

        kept = 0
        for entry in range(found):
            other = touched[_at(entry)]
            merit = tally[_at(other)]
            tally[_at(other)] = 0
            if kept == width and merit <= best[width - 1]:
                continue
            # A vast account holds nearly everything, so a match with it says nothing.
            if other == account or starts[other + 1] - starts[other] > 2048 + 4 * length:
                continue
            kept = min(kept + 1, width)
            slot = kept - 1
            while slot > 0 and best[slot - 1] < merit:
                best[slot], neighbours[at, slot] = best[slot - 1], neighbours[at, slot - 1]
                slot -= 1
            best[slot], neighbours[at, slot] = merit, other

        for slot in range(kept):
            _prefetch_run(items, starts[neighbours[at, slot]], 32)
        for row in range(length):
            place[items[first + row]] = row + 1
        for slot in range(kept):
            other = neighbours[at, slot]
            exposure = (starts[other + 1] - starts[other]) / total
            shared = same = 0
            sums = figures[at, slot]
            items_whole = items_part = tokens_whole = tokens_part = ratings_kept = 1.0
            for theirs in range(starts[other], starts[other + 1]):
                item = items[_at(theirs)]
                if place[_at(item)] == 0:
                    continue
                row = place[item] - 1
                holders[done + row] |= 1 << slot
                shared += 1
                raters = token_starts[(item + 1) * levels] - token_starts[item * levels]
                lift = 1 / (exposure * raters)
                items_whole *= 1 + WHOLE / (1 - WHOLE) * lift
                items_part *= 1 + PART / (1 - PART) * lift
                token = tokens[theirs]
                if token == tokens[first + row]:
                    same += 1
                    alike = token_starts[token + 1] - token_starts[token]
                    lift = 1 / (exposure * alike)
                    # How often others give this rating, were the pair not among them.
                    usual = (alike - 2 + 3 / levels) / (raters + 1)
                    ratings_kept *= 1 + KEPT / (1 - KEPT) / usual
                    tokens_whole *= 1 + WHOLE / (1 - WHOLE) * lift
                    tokens_part *= 1 + PART / (1 - PART) * lift
                # Products spare a logarithm for each row, but must be emptied before they overflow.
                if max(items_whole, tokens_whole, ratings_kept) > 1e200:
                    sums[2] += np.log(items_whole)
                    sums[3] += np.log(items_part)
                    sums[4] += np.log(tokens_whole)
                    sums[5] += np.log(tokens_part)
                    sums[6] += np.log(ratings_kept)
                    items_whole = items_part = tokens_whole = tokens_part = ratings_kept = 1.0
            sums[0], sums[1] = shared, same
            sums[2] += np.log(items_whole) + length * np.log(1 - WHOLE)
            sums[3] += np.log(items_part) + length * np.log(1 - PART)
            sums[4] += np.log(tokens_whole) + length * np.log(1 - WHOLE)
            sums[5] += np.log(tokens_part) + length * np.log(1 - PART)
            sums[6] += np.log(ratings_kept) + shared * np.log(1 - KEPT)
        for row in range(length):
            place[items[first + row]] = 0
        done += length


@kernel
def match_cohorts(
    cohort_items: np.ndarray,
    bounds: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    reach: int,
    reached: np.ndarray,
    counts: np.ndarray,
    touched: np.ndarray,
    lifts: np.ndarray,
    surprises: np.ndarray,
    figures: np.ndarray,
) -> None:
    """What each member of a cohort shares with the rest, among its `reach` rarest other items.

    `reached` is each item's share of all such rows, and `counts` is zeroed scratch space. A member
    gets the mean log lift of its items within the cohort, and the greatest surprise among them.
    """
    last = len(members) - 1
    for cohort in range(len(cohort_items)):
        own = cohort_items[cohort]
        found = rows = 0
        for vote in range(bounds[cohort], bounds[cohort + 1]):
            prefetch_entry(starts, members[min(vote + 2 * _AHEAD, last)])
            _prefetch_run(items, starts[members[min(vote + _AHEAD, last)]], reach)
            first = starts[members[vote]]
            for item in items[first : min(first + reach, starts[members[vote] + 1])]:
                touched[_at(found)] = item
                found += counts[_at(item)] == 0
                counts[_at(item)] += 1
                rows += item != own
        for item in touched[:found]:
            seen, expected = counts[_at(item)] - 1, rows * reached[_at(item)] + 1e-9
            counts[_at(item)] = 0
            lift = lifts[_at(item)] = np.log(np.float32((seen + 0.3) / (expected + 0.3)))
            surprises[_at(item)] = max(seen * lift - seen + expected, 0) * (seen > expected)
        lifts[own] = surprises[own] = 0
        for vote in range(bounds[cohort], bounds[cohort + 1]):
            _prefetch_run(items, starts[members[min(vote + _AHEAD, last)]], reach)
            first = starts[members[vote]]
            lift = surprise = np.float32(0)
            others = 0
            for item in items[first : min(first + reach, starts[members[vote] + 1])]:
                others += item != own
                lift += lifts[_at(item)]
                surprise = max(surprise, surprises[_at(item)])
            figures[vote, 0], figures[vote, 1] = lift / max(others, 1), surprise


@inlined
def _prefetch_run(codes: np.ndarray, first: int, count: int) -> None:
    for entry in range(first, first + count, 16):
        prefetch_entry(codes, entry)
