"""Test campaigns for the detectors.

They share no code with the campaigns that the detectors train on: profiles, ratings and times are
all made here, from plain Python containers and another random generator. Only the profiles of
`cover` come from the audit's attack of that name, which the detectors don't train on.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from random import Random
from statistics import fmean, pstdev

import numpy as np

from shillscan.attacks import ATTACKS, Brief, Fakes
from shillscan.attacks.poison import append_fakes
from shillscan.campaigns.disguise import disguise
from shillscan.detectors import Case
from shillscan.log import Log, attacker_view
from shillscan.scanning import make_case

Profile = dict[int, float]


@dataclass(frozen=True)
class Plan:
    family: str
    """random, average, bandwagon, segment, popular, copy, mixed or cover."""
    fakes: int
    length: int | None = None
    """Items besides the target. None: as long as a real profile."""
    raters: tuple[int, int] = (5, 20)
    """The least and most ratings that a target has beforehand."""
    audience: bool = False
    """Whether the sources are the target's likeliest audience, or any 50 accounts."""
    redrawn: bool = False
    """Whether copied ratings are drawn afresh."""
    restrained: bool = False
    """Whether the target gets one of the top three ratings, or the top one."""
    nuke: bool = False
    targets: int = 1
    burst: bool = False
    """Whether a fake's rows are 1 to 5 seconds apart, or have a real account's times."""
    campaigns: int = 1
    """How many such campaigns to plant, each with its own sources and targets."""


@dataclass(frozen=True)
class Planted:
    log: Log
    is_fake: np.ndarray
    targets: list[int]

    def case(self, seed: int, jobs: int) -> tuple[Case, np.ndarray]:
        """The log as a scan shows it to a detector, and which of its accounts are fake."""
        case = make_case(self.log, {}, None, seed, jobs)
        return case, self.is_fake[self.log.user_codes(case.log.user_ids)]


class Planter:
    def __init__(self, log: Log) -> None:
        self.log = log = log.latest
        self.low, self.high = (log.scale.low, log.scale.high) if log.scale else (1.0, 1.0)
        ratings = np.full(len(log), 1.0) if log.ratings is None else log.ratings
        self.histories: dict[int, Profile] = defaultdict(dict)
        self.given: dict[int, Profile] = defaultdict(dict)
        for user, item, rating in zip(
            log.users.tolist(), log.items.tolist(), ratings.tolist(), strict=True
        ):
            self.histories[user][item] = self.given[item][user] = rating
        self.overall = (float(ratings.mean()), float(ratings.std()))
        self.moments = {
            item: (fmean(given.values()), pstdev(given.values()))
            for item, given in self.given.items()
        }
        self.ranked = sorted(self.given, key=lambda item: -len(self.given[item]))
        self.rows = log.items.tolist()

    def plant(self, plan: Plan, seed: int) -> Planted:
        log, targets = self.log, []
        for number in range(plan.campaigns):
            fakes, times, own = self.campaign(plan, seed * plan.campaigns + number)
            log, targets = append_fakes(log, fakes, times), targets + own
        hidden = disguise(log, self.log.n_users, seed)
        return Planted(hidden.log, hidden.is_fake, targets)

    def campaign(self, plan: Plan, seed: int) -> tuple[Fakes, np.ndarray | None, list[int]]:
        """The fakes, their rows' times, and their targets."""
        random = Random(f"{plan} {seed}")
        fewest, most = plan.raters
        eligible = [item for item in self.ranked if fewest <= len(self.given[item]) <= most]
        targets = random.sample(eligible, plan.targets)
        sources = self._sources(targets[0], plan, random)
        if plan.family == "cover":
            profiles = self._cover(plan, targets[0], sources, random.getrandbits(32))
        else:
            profiles = [self._profile(plan, sources, random) for _ in range(plan.fakes)]
        step = self.log.scale.step if self.log.scale else 0
        for profile in profiles:
            for target in targets:
                restraint = step * random.randrange(3) * plan.restrained
                profile[target] = self.low + restraint if plan.nuke else self.high - restraint
        accounts = np.repeat(np.arange(plan.fakes, dtype=np.int32), [len(p) for p in profiles])
        items = np.array([item for p in profiles for item in sorted(p)], np.int32)
        ratings = np.array([p[item] for p in profiles for item in sorted(p)])
        liked = np.ones(len(items), bool)
        if self.log.scale:
            ratings = self.log.scale.snap(ratings)
            liked = self.log.scale.likes(ratings)
        fakes = Fakes(plan.fakes, accounts, items, ratings, liked)
        times = self._times(profiles, random)
        if plan.burst and times is not None:
            gaps = np.cumsum(random.choices(range(1, 6), k=len(times)))
            firsts = np.searchsorted(accounts, accounts)
            times = times[firsts] + (gaps - gaps[firsts]).astype("timedelta64[s]")
        return fakes, times, targets

    def _cover(self, plan: Plan, target: int, sources: list[int], seed: int) -> list[Profile]:
        audience = np.array(sources)
        brief = Brief(attacker_view(self.log, 0.2, audience, seed), target, audience, plan.length)
        anchors, rng = np.resize(audience, plan.fakes), np.random.default_rng(seed)
        return [
            dict(zip(profile.fillers.tolist(), profile.filler_ratings.tolist(), strict=True))
            for profile in ATTACKS["cover"]().propose(brief, anchors, rng)
        ]

    def _sources(self, target: int, plan: Plan, random: Random) -> list[int]:
        strangers = [user for user in self.histories if target not in self.histories[user]]
        if not plan.audience:
            return random.sample(strangers, 50)
        together = Counter(item for fan in self.given[target] for item in self.histories[fan])
        nearness = {item: count / len(self.given[item]) ** 0.5 for item, count in together.items()}

        def affinity(user: int) -> float:
            history = self.histories[user]
            return sum(nearness.get(item, 0) for item in history) / len(history) ** 0.5

        return sorted(strangers, key=affinity)[-50:]

    def _profile(self, plan: Plan, sources: list[int], random: Random) -> Profile:
        history = self.histories[random.choice(sources)]
        length = plan.length or len(history)
        if plan.family == "copy":
            profile = _sample(history, length, random)
        elif plan.family == "mixed":
            profile = {}
            for part, source in enumerate(random.sample(sources, 3)):
                unused = {i: r for i, r in self.histories[source].items() if i not in profile}
                profile |= _sample(unused, (length - len(profile)) // (3 - part), random)
        elif plan.family == "popular":
            drawn = list(dict.fromkeys(random.choices(self.rows, k=3 * length)))[:length]
            profile = {item: random.gauss(*self.moments[item]) for item in drawn}
        else:
            profile = self._classic(plan.family, length, sources, random)
        if plan.redrawn:
            profile = {item: random.gauss(*self.moments[item]) for item in profile}
        return profile

    def _classic(self, family: str, length: int, sources: list[int], random: Random) -> Profile:
        fillers = random.sample(self.ranked, length)
        if family == "average":
            return {item: random.gauss(*self.moments[item]) for item in fillers}
        if family == "segment":
            favourites = Counter(item for user in sources[:5] for item in self.histories[user])
            selected = [item for item, _ in favourites.most_common(5)]
            return dict.fromkeys(fillers, self.low) | dict.fromkeys(selected, self.high)
        selected = self.ranked[:10] if family == "bandwagon" else []
        rated = {item: random.gauss(*self.overall) for item in fillers}
        return rated | dict.fromkeys(selected, self.high)

    def _times(self, profiles: list[Profile], random: Random) -> np.ndarray | None:
        """Each fake takes the times of one of the 20 real accounts nearest in length."""
        if self.log.times is None:
            return None
        lengths = np.bincount(self.log.users)
        starts = np.cumsum(lengths) - lengths
        shuffled = np.array(random.sample(list(self.histories), len(self.histories)))
        rows = []
        for profile in profiles:
            distances = np.abs(lengths[shuffled] - len(profile))
            lender = random.choice(shuffled[np.argsort(distances, kind="stable")[:20]])
            own = list(range(starts[lender], starts[lender] + lengths[lender]))
            own += random.choices(own, k=max(len(profile) - len(own), 0))
            rows += random.sample(own, len(profile))
        return self.log.times[rows]


def _sample(history: Profile, count: int, random: Random) -> Profile:
    return dict(random.sample(list(history.items()), min(count, len(history))))
