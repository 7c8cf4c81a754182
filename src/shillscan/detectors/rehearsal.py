"""Known fakes for a supervised detector to learn from: classic campaigns added to the log."""

from itertools import cycle

import numpy as np

from shillscan.attacks import ATTACKS, Brief, Fakes, Goal, make_fakes
from shillscan.attacks.poison import append_fakes
from shillscan.campaigns.timing import Timing, fake_times
from shillscan.log import Log, attacker_view
from shillscan.seeds import generator

FAKE_SHARE = 0.2
FEWEST_FAKES, MOST_FAKES = 56, 3_000
CAMPAIGNS = 28
FILLER_SHARES = (0.01, 0.15)
"""Of the catalogue: the range of the published grids."""
MOST_FILLERS = 300
FEWEST_FILLERS = 15
"""Where the range starts at the latest, however large the catalogue."""
VIEW_ROWS = 200_000
"""Enough for an attack's rating statistics. More would only cost time."""


def rehearsal_targets(log: Log, seed: int, rehearsal: int) -> list[int]:
    return generator(seed, "targets", rehearsal).integers(log.n_items, size=CAMPAIGNS).tolist()


def rehearse(log: Log, seed: int, rehearsal: int) -> Log:
    """The log followed by fakes of many campaigns, each with its own target and filler count."""
    rng = generator(seed, "rehearsal", rehearsal)
    view = attacker_view(log, min(1, VIEW_ROWS / len(log)), (), int(rng.integers(2**62)))
    seen = np.unique(view.users)
    total = np.clip(FAKE_SHARE * log.n_users, FEWEST_FAKES, MOST_FAKES)
    timed = log.times is not None and not log.whole_day_times
    kinds: list[tuple[str, Timing]] = []
    for attack in ("random", "average", "bandwagon"):
        kinds += [(attack, "borrowed"), (attack, "burst" if timed else "borrowed")]
    if timed:
        # Without fakes that only their pace betrays, a model learns popularity and nothing else.
        kinds.append(("copy", "burst"))

    # Kinds take turns as the filler counts rise, so that each kind meets the whole range.
    kinds = [kinds[at] for at in rng.permutation(len(kinds))]
    campaigns, timings = [], []
    targets = rehearsal_targets(log, seed, rehearsal)
    for (attack, timing), target, fillers in zip(
        cycle(kinds), targets, _filler_counts(log.n_items)
    ):
        goal: Goal = "nuke" if log.scale and rng.random() < 0.2 else "push"
        brief = Brief(view, target, seen, fillers, goal, anchored=False)
        anchors = rng.choice(seen, round(total / CAMPAIGNS))
        campaigns.append(make_fakes(ATTACKS[attack](), brief, anchors, rng))
        timings.append(timing)
    return _append(log, campaigns, timings, rng)


def _filler_counts(n_items: int) -> list[int]:
    most = np.clip(FILLER_SHARES[1] * n_items, FEWEST_FILLERS, MOST_FILLERS)
    fewest = np.clip(FILLER_SHARES[0] * n_items, 3, FEWEST_FILLERS)
    counts = np.minimum(np.geomspace(fewest, most, CAMPAIGNS).round(), n_items - 1)
    return counts.astype(int).tolist()


def _append(
    log: Log, campaigns: list[Fakes], timings: list[Timing], rng: np.random.Generator
) -> Log:
    firsts = np.cumsum([0, *(fakes.count for fakes in campaigns)], dtype=np.int32)
    fakes = Fakes(
        int(firsts[-1]),
        np.concatenate([part.accounts + at for part, at in zip(campaigns, firsts, strict=False)]),
        np.concatenate([part.items for part in campaigns]),
        np.concatenate([part.ratings for part in campaigns]),
        np.concatenate([part.liked for part in campaigns]),
    )
    borrowed, burst = (fake_times(log, fakes, timing, rng) for timing in ("borrowed", "burst"))
    if borrowed is None or burst is None:
        return append_fakes(log, fakes)
    bursts = np.repeat(np.array(timings) == "burst", [len(part.items) for part in campaigns])
    return append_fakes(log, fakes, np.where(bursts, burst, borrowed))
