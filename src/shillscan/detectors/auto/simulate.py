"""Made-up campaigns against the user's own log, as varied as can be, for the models to learn."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from shillscan.attacks import Fakes, Goal
from shillscan.attacks.protocol import CLICKS, MAX_SELECTED
from shillscan.campaigns.timing import fake_times
from shillscan.detectors.auto.graph import Graph, Groups

Family = Literal["random", "average", "bandwagon", "segment", "popular", "copy", "mixed", "cover"]
FAMILIES: dict[Family, float] = dict(
    zip(get_args(Family), (0.9, 0.9, 0.9, 0.5, 1.4, 3.3, 4.5, 1.4), strict=True)
)
"""How often each is drawn. The families that hide best get the most practice."""
CLASSIC = ("random", "average", "bandwagon", "segment")

LENGTHS, CLASSIC_LENGTHS = (0.06, 0.22, 0.26, 0.06, 0.4), (0.04, 0.14, 0.3, 0.3, 0.22)
"""The odds of under 3 fillers, 3 to 10, 10 to 60, more, and as many as real accounts have."""

TIMINGS = {"scattered": 0.3, "inherited": 0.2, "borrowed": 0.35, "burst": 0.15}

SMALLEST, USUAL, LARGEST = 8, 150, 800
LONGEST = 400
"""The most rows in a made-up profile."""
SOURCES, VIEW_ROWS = 10_000, 100_000
DAY = np.timedelta64(1, "D")


@dataclass(frozen=True, eq=False)
class Campaign:
    family: Family
    goal: Goal
    targets: np.ndarray
    fakes: Fakes
    times: np.ndarray | None
    """For each row. Until the campaign is timed, the time of the real row it copies, or NaT."""


@dataclass(frozen=True, eq=False)
class _Rows:
    accounts: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    origins: np.ndarray
    """The real row that each row copies, or -1."""

    def take(self, rows: np.ndarray) -> "_Rows":
        return _Rows(*(column[rows] for column in vars(self).values()))

    def plus(self, other: "_Rows") -> "_Rows":
        return _Rows(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )


class Simulator:
    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        self.graph, self.log, self.rng = graph, graph.log, rng
        self.scale = self.log.scale or CLICKS
        rated = np.flatnonzero(graph.raters)
        self.by_popularity = rated[np.argsort(graph.raters[rated] + rng.random(len(rated)))]
        self.popularity = graph.raters[self.by_popularity]
        drawn = graph.draw_accounts(SOURCES, rng)
        lengths = graph.lengths[drawn]
        self.sources = drawn[lengths <= max(5 * LONGEST, lengths.min())]
        viewed = self.sources[
            : 1 + np.searchsorted(graph.lengths[self.sources].cumsum(), VIEW_ROWS)
        ]
        self.view = self.log.take(graph.rows_of(np.sort(viewed))[1])
        """The accounts that lend their times."""
        self.item_moments = _moments(graph.token_counts, graph.grades)
        self.overall_moments = _moments(graph.token_counts.sum(axis=0), graph.grades)

    def campaigns(self, count: int, leave_out: Collection[Family] = ()) -> list[Campaign]:
        families = [family for family in FAMILIES if family not in leave_out]
        odds = np.array([FAMILIES[family] for family in families])
        drawn = self.rng.choice(len(families), count, p=odds / odds.sum())
        campaigns = [self._campaign(families[family]) for family in drawn]
        return campaigns if self.log.times is None else self._timed(campaigns)

    def _between(self, low: float, high: float) -> int:
        """A whole number, with every order of magnitude equally likely."""
        return round(np.exp(self.rng.uniform(np.log(low), np.log(max(low, high)))))

    def _chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def _campaign(self, family: Family) -> Campaign:
        rng = self.rng
        most = 0.2 * len(self.graph.active)
        size = self._between(SMALLEST, min(LARGEST if self._chance(0.1) else USUAL, most))
        can_nuke = self.log.scale is not None and self.graph.levels > 1
        goal: Goal = "nuke" if can_nuke and self._chance(0.25) else "push"
        n_targets = self._between(2, 20) if self._chance(0.25) else 1
        # Blatant fakes can be told even among many genuine raters.
        blatant = family in CLASSIC and self._chance(0.5)
        raters = (2 * size, max(12 * size, min(30 * size, 1_000))) if blatant else (0, 12 * size)
        targets = rng.permutation(np.unique([self._target(*raters) for _ in range(n_targets)]))
        lengths = self._lengths(size, CLASSIC_LENGTHS if family in CLASSIC else LENGTHS)
        if family in CLASSIC:
            rows = self._classic(family, targets[0], goal, lengths)
        elif family == "cover":
            rows = self._cover(targets[0], lengths)
        else:
            rows = self._imitate(family, targets[0], lengths)

        rows = self._votes(size, targets, goal).plus(rows.take(~np.isin(rows.items, targets)))
        rows = rows.take(np.argsort(rows.accounts, kind="stable"))
        ratings = self.scale.snap(rows.ratings)
        accounts, items = rows.accounts.astype(np.int32), rows.items.astype(np.int32)
        fakes = Fakes(size, accounts, items, ratings, self.scale.likes(ratings))
        times = None
        if self.log.times is not None:
            times = np.where(rows.origins < 0, np.datetime64("NaT"), self.log.times[rows.origins])
        return Campaign(family, goal, targets, fakes, times)

    def _target(self, fewest: int, most: int) -> int:
        """Any item, or one of any popularity, with about so many raters."""
        within = max(int(np.searchsorted(self.popularity, most, "right")), 1)
        within = max(within, min(20, len(self.popularity)))
        low, high = 0, within
        if fewest or self._chance(0.6):
            most = self.popularity[within - 1]
            wanted = self._between(max(self.popularity[0], min(fewest, most // 3), 4), most)
            low, high = np.searchsorted(self.popularity[:within], [0.7 * wanted, 1.4 * wanted])
            low = min(low, within - 1)
        return self.by_popularity[self.rng.integers(low, max(high, low + 1))]

    def _lengths(self, size: int, odds: tuple[float, ...]) -> np.ndarray:
        """How many other items each fake rates."""
        rng = self.rng
        style = rng.choice(5, p=odds)
        if style == 4:
            lengths = self.graph.lengths[rng.choice(self.sources, size)] - rng.integers(2)
        else:
            low, high = [(1, 3), (3, 10), (10, 60), (60, LONGEST)][style]
            lengths = np.full(size, self._between(low, high) - (style == 0))
            if self._chance(0.4):
                lengths = (lengths * rng.lognormal(0, rng.uniform(0.1, 0.6), size)).round()
        longest = min(LONGEST, len(self.popularity) // 2, max(20_000 // size, 30))
        return np.minimum(lengths, longest).astype(np.int64)

    def _votes(self, size: int, targets: np.ndarray, goal: Goal) -> _Rows:
        """Every fake rates the first target, and all or some rate the others."""
        rng, scale = self.rng, self.scale
        voted = rng.random((size, len(targets))) < rng.choice([1, 1, 0.7, 0.3])
        voted[:, 0] = True
        accounts, which = np.nonzero(voted)
        restraint = np.zeros(len(accounts))
        if self.graph.levels > 4 and self._chance(0.15):
            step = scale.step or 0.2 * (scale.high - scale.low)
            steps = rng.integers(
                1, max(int(0.3 * (scale.high - scale.low) / step), 1) + 1, len(accounts)
            )
            restraint = step * steps * (rng.random(len(accounts)) < rng.uniform(0.2, 0.6))
        ratings = scale.high - restraint if goal == "push" else scale.low + restraint
        return _Rows(accounts, targets[which], ratings, np.full(len(accounts), -1))

    def _classic(self, family: Family, target: int, goal: Goal, lengths: np.ndarray) -> _Rows:
        """Fillers that ignore taste: any item, a popular one, or one from a short list."""
        rng, scale, pool = self.rng, self.scale, self.by_popularity
        style, least = rng.random(), int(lengths.max()) + 2
        if style < 0.35:
            pool = pool[-max(round(rng.uniform(0.03, 0.5) * len(pool)), least) :]
        elif style < 0.42:
            pool = rng.choice(pool, self._between(least, 5 * least))
        accounts = Groups(2 * lengths).owners
        items = rng.choice(pool, len(accounts))
        if family == "segment":
            ratings = np.full(len(items), scale.low if goal == "push" else scale.high)
        else:
            ratings = self._drawn_ratings(items, by_item=family == "average" or self._chance(0.1))
        rows = _Rows(accounts, items, ratings, np.full(len(items), -1))
        priority = rng.random(len(items))
        if family in ("bandwagon", "segment"):
            selected = self._selected(family, target, len(lengths))
            rows, priority = rows.plus(selected), np.r_[priority, np.zeros(len(selected.items))]
            lengths = lengths + len(selected.items) // len(lengths)
        return _cut(rows, priority, lengths, target)

    def _selected(self, family: Family, target: int, size: int) -> _Rows:
        """Top ratings for the log's or an audience's favourites: the same ones, or some of them."""
        rng, count = self.rng, self._between(1, MAX_SELECTED)
        ranked = self.by_popularity
        if family == "segment":
            items, counts = self._audience_items(target)
            ranked = items[np.argsort(counts + rng.random(len(items)))]
        if self._chance(0.3):
            items = rng.choice(ranked[-self._between(count, 10 * count) :], (size, count))
        else:
            items = np.tile(ranked[-count:], (size, 1))
        accounts = np.arange(size).repeat(items.shape[1])
        ratings = np.full(items.size, self.scale.high)
        return _Rows(accounts, items.ravel(), ratings, np.full(items.size, -1))

    def _audience_items(self, target: int) -> tuple[np.ndarray, np.ndarray]:
        """The items of some accounts that a campaign aims at, and how many of them have each."""
        audience = self.rng.choice(self._source_pool(target, 50), self._between(5, 150))
        rows = self.graph.rows_of(np.unique(audience))[1]
        return np.unique(self.graph.items[rows], return_counts=True)

    def _cover(self, target: int, lengths: np.ndarray) -> _Rows:
        """Liked fillers that many of an audience have and few others do, shared out at random."""
        rng, scale = self.rng, self.scale
        items, counts = self._audience_items(target)
        merit = counts / self.graph.raters[items] ** rng.uniform(0.2, 1)
        odds = (merit / merit.max()) ** rng.uniform(1, 6)
        accounts = Groups(3 * lengths).owners
        items = rng.choice(items, len(accounts), p=odds / odds.sum())
        ratings = self._drawn_ratings(items, by_item=True)
        if self._chance(0.8):
            fresh = rng.uniform(scale.like_above, scale.high + scale.step / 2, len(items))
            ratings = np.where(scale.likes(scale.snap(ratings)), ratings, fresh)
            ratings = np.maximum(ratings, min(scale.like_above + scale.step, scale.high))
        rows = _Rows(accounts, items, ratings, np.full(len(items), -1))
        return _cut(rows, rng.random(len(items)), lengths, target)

    def _drawn_ratings(self, items: np.ndarray, by_item: bool) -> np.ndarray:
        """Normal ratings around each item's mean or the log's."""
        scale = self.scale
        if self.log.scale is None:
            return np.full(len(items), scale.high)
        means, spreads = self.item_moments if by_item else self.overall_moments
        if by_item:
            means, spreads = means[items], spreads[items]
        if self._chance(0.4):
            spreads = np.array(self.rng.uniform(0.1, 0.3))
        return scale.low + (scale.high - scale.low) * self.rng.normal(means, spreads, len(items))

    def _imitate(self, family: Family, target: int, lengths: np.ndarray) -> _Rows:
        """Profiles made of real rows: of one account, of several, or of anyone."""
        rng, size = self.rng, len(lengths)
        padding = np.zeros(size, np.int64)
        origins, accounts, priority = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
        if family != "popular":
            blend = 1 if family == "copy" else rng.choice([2, 2, 3, 3, 3, 4, 5])
            sources = rng.choice(self._source_pool(target, size), size * blend)
            groups, origins = self.graph.rows_of(sources)
            accounts = groups.owners // blend
            # Either each source gives an equal part, or a long one gives more.
            weights = (
                groups.sizes / groups.sizes.max() if self._chance(0.5) else np.ones(len(sources))
            )
            priority = rng.random(len(origins)) * groups.spread(weights)
            if self._chance(0.2):
                own = groups.sizes.reshape(size, blend)
                lengths = np.minimum(
                    own[:, 0] if self._chance(0.5) else own.mean(axis=1), 2 * LONGEST
                )
            if self._chance(0.15):
                padding = (lengths * rng.uniform(0.1, 0.6)).astype(np.int64)
        else:
            padding = 2 * lengths
        padded = rng.integers(len(self.log), size=padding.sum())
        origins, accounts = np.r_[origins, padded], np.r_[accounts, Groups(padding).owners]
        priority = np.r_[priority, 1e-6 * rng.random(len(padded))]

        items = self.log.items[origins]
        rows = _Rows(accounts, items, self._ratings(origins), origins)
        return _cut(rows, priority, lengths, target)

    def _source_pool(self, target: int, size: int) -> np.ndarray:
        """The accounts to copy: anyone, one item's raters, or the target's likeliest audience."""
        rng, graph = self.rng, self.graph
        wanted = self._between(1 if self._chance(0.1) else max(size / 10, 3), 4 * size)
        style = rng.random()
        if style < 0.3:
            return self.sources
        if style < 0.6:
            return rng.choice(self.sources, wanted)
        if style < 0.75:
            found = self._any_rater(
                np.full(4 * wanted, self.log.items[rng.integers(len(self.log))])
            )
        else:
            fans = self._any_rater(np.full(4_000, target))
            found = self._any_rater(
                graph.items[rng.integers(graph.starts[fans], graph.starts[fans + 1])]
            )
        raters = graph.voters[graph.votes_for(target)]
        pool, visits = np.unique(found[~np.isin(found, raters)], return_counts=True)
        merit = (visits + rng.random(len(pool))) / graph.lengths[pool] ** rng.choice([0, 0.5])
        pool = pool[np.argsort(-merit)]
        pool = pool[graph.lengths[pool] <= 5 * LONGEST][:wanted]
        return pool if len(pool) else self.sources

    def _any_rater(self, items: np.ndarray) -> np.ndarray:
        firsts = self.graph.token_starts[items * np.int64(self.graph.levels)]
        return self.graph.voters[firsts + self.rng.integers(self.graph.raters[items])]

    def _ratings(self, origins: np.ndarray) -> np.ndarray:
        """The copied rows' ratings: as they are, blurred, or drawn afresh."""
        rng, scale = self.rng, self.scale
        ratings = np.where(self.log.liked[origins], scale.high, scale.low)
        if self.log.ratings is None:
            return ratings
        ratings = np.where(np.isnan(self.log.ratings[origins]), ratings, self.log.ratings[origins])
        span, style = scale.high - scale.low, rng.random()
        if style < 0.12:
            return ratings + rng.normal(0, span * rng.uniform(0.05, 0.2), len(origins))
        if style < 0.3:
            return self._drawn_ratings(self.log.items[origins], by_item=self._chance(0.8))
        return np.full(len(origins), scale.high) if style < 0.33 else ratings

    def _timed(self, campaigns: list[Campaign]) -> list[Campaign]:
        """Most get times that give nothing away, so that no model comes to rely on them."""
        styles = self.rng.choice(list(TIMINGS), len(campaigns), p=list(TIMINGS.values()))
        timed = []
        for style in np.unique(styles):
            chosen = [campaigns[at] for at in np.flatnonzero(styles == style)]
            if style in ("scattered", "inherited"):
                runs = list(
                    map(self._scattered if style == "scattered" else self._inherited, chosen)
                )
            else:
                parts = [campaign.fakes for campaign in chosen]
                together = fake_times(self.view, join(parts), style, self.rng)
                assert together is not None
                runs = np.split(
                    together, np.cumsum([len(part.items) for part in parts[:-1]], dtype=int)
                )
            for campaign, times in zip(chosen, runs, strict=True):
                if self._chance(0.5 if style == "burst" else 0.1):
                    times = self._in_lockstep(campaign.fakes, times)
                timed.append(replace(campaign, times=times))
        return [timed[at] for at in self.rng.permutation(len(timed))]

    def _scattered(self, campaign: Campaign) -> np.ndarray:
        """Each fake's times are drawn from one real account's."""
        assert self.log.times is not None
        lenders = self.rng.choice(self.sources, campaign.fakes.count)[campaign.fakes.accounts]
        starts = self.graph.starts
        return self.log.times[self.rng.integers(starts[lenders], starts[lenders + 1])]

    def _inherited(self, campaign: Campaign) -> np.ndarray:
        """Copied rows keep their times, and a target's takes that of its account's last row."""
        assert campaign.times is not None
        groups = Groups(np.bincount(campaign.fakes.accounts))
        last = groups.spread(campaign.times[groups.bounds[1:] - 1])
        times = np.where(np.isnat(campaign.times), last, campaign.times)
        return np.where(np.isnat(times), self._scattered(campaign), times)

    def _in_lockstep(self, fakes: Fakes, times: np.ndarray) -> np.ndarray:
        """Move each account, so that the first target's votes fall within hours or weeks."""
        groups = Groups(np.bincount(fakes.accounts))
        votes = times[groups.bounds[:-1]]
        window = self.rng.integers(self._between(3_600, 45 * 86_400), size=fakes.count)
        shifts = self.rng.choice(votes) + window.astype("timedelta64[s]") - votes
        return times + groups.spread(shifts // DAY * DAY if self.view.whole_day_times else shifts)


def _moments(counts: np.ndarray, grades: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and deviations of the grades that have these counts."""
    totals = np.maximum(counts.sum(axis=-1), 1)
    means = counts @ grades / totals
    return means, np.sqrt(np.maximum(counts @ grades**2 / totals - means**2, 0))


def _cut(rows: _Rows, priority: np.ndarray, lengths: np.ndarray, target: int) -> _Rows:
    """Each account's distinct fillers of lowest `priority` (from 0 to 1), up to its length."""
    order = np.argsort(rows.accounts + 0.5 * priority)
    accounts, items = rows.accounts[order], rows.items[order]
    kept = ~pd.Index((accounts << 32) + items).duplicated() & (items != target)
    order, accounts = order[kept], accounts[kept]
    ranks = np.arange(len(order)) - np.searchsorted(accounts, np.arange(len(lengths)))[accounts]
    return rows.take(order[ranks < lengths[accounts]])


def join(parts: list[Fakes]) -> Fakes:
    """Several campaigns' accounts, numbered one after another."""
    firsts = np.cumsum([0] + [part.count for part in parts], dtype=np.int32)
    return Fakes(
        int(firsts[-1]),
        np.concatenate([part.accounts + first for part, first in zip(parts, firsts, strict=False)]),
        np.concatenate([part.items for part in parts]),
        np.concatenate([part.ratings for part in parts]),
        np.concatenate([part.liked for part in parts]),
    )
