"""How much accounts resemble one another, without comparing all pairs.

The arrays are those of `shillscan.detectors.auto.graph.Graph`. A token is an (item, rating level)
pair, coded as ``item * levels + level``, and each account's rows come rarest item first.
"""

import numpy as np

from shillscan.kernels.compiler import kernel

PAIR_FIGURES = ("shared", "same", "items_whole", "items_part", "tokens_whole", "tokens_part")
"""What `match_accounts` measures for a pair: two counts, then four log likelihood ratios."""

WHOLE, PART = 0.9, 0.35
"""The share of a profile that is taken from one source, in a copy and in a mixture."""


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
                for vote in range(low, high):
                    other = voters[vote]
                    touched[found] = other
                    found += tally[other] == 0
                    tally[other] += max(rarity - discount * log_lengths[other], np.float32(0.05))

        kept = 0
        for entry in range(found):
            other = touched[entry]
            merit = tally[other]
            tally[other] = 0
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

        for row in range(length):
            place[items[first + row]] = row + 1
        for slot in range(kept):
            other = neighbours[at, slot]
            exposure = (starts[other + 1] - starts[other]) / total
            shared = same = 0
            sums = figures[at, slot]
            items_whole = items_part = tokens_whole = tokens_part = 1.0
            for theirs in range(starts[other], starts[other + 1]):
                item = items[theirs]
                if place[item] == 0:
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
                    lift = 1 / (exposure * (token_starts[token + 1] - token_starts[token]))
                    tokens_whole *= 1 + WHOLE / (1 - WHOLE) * lift
                    tokens_part *= 1 + PART / (1 - PART) * lift
                # Products spare a logarithm for each row, but must be emptied before they overflow.
                if max(items_whole, tokens_whole) > 1e200:
                    sums[2] += np.log(items_whole)
                    sums[3] += np.log(items_part)
                    sums[4] += np.log(tokens_whole)
                    sums[5] += np.log(tokens_part)
                    items_whole = items_part = tokens_whole = tokens_part = 1.0
            sums[0], sums[1] = shared, same
            sums[2] += np.log(items_whole) + length * np.log(1 - WHOLE)
            sums[3] += np.log(items_part) + length * np.log(1 - PART)
            sums[4] += np.log(tokens_whole) + length * np.log(1 - WHOLE)
            sums[5] += np.log(tokens_part) + length * np.log(1 - PART)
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
    for cohort in range(len(cohort_items)):
        own = cohort_items[cohort]
        found = rows = 0
        for vote in range(bounds[cohort], bounds[cohort + 1]):
            first = starts[members[vote]]
            for row in range(first, min(first + reach, starts[members[vote] + 1])):
                touched[found] = items[row]
                found += counts[items[row]] == 0
                counts[items[row]] += 1
                rows += items[row] != own
        for entry in range(found):
            item = touched[entry]
            seen, expected = counts[item] - 1, rows * reached[item] + 1e-9
            counts[item] = 0
            lifts[item] = np.log((seen + 0.3) / (expected + 0.3))
            surprises[item] = max(seen * lifts[item] - seen + expected, 0) if seen > expected else 0
        for vote in range(bounds[cohort], bounds[cohort + 1]):
            first = starts[members[vote]]
            lift = surprise = 0.0
            others = 0
            for row in range(first, min(first + reach, starts[members[vote] + 1])):
                if items[row] != own:
                    others += 1
                    lift += lifts[items[row]]
                    surprise = max(surprise, surprises[items[row]])
            figures[vote, 0], figures[vote, 1] = lift / max(others, 1), surprise
