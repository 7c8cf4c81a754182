"""Is an odd cohort a campaign, or a rush of real people?

A front page, a review or a sign-up list brings an item accounts that don't fit it, as a campaign
does. So each rehearsed campaign gets a twin in which real accounts cast the votes, and a model
learns what only made-up accounts show.
"""

from dataclasses import replace

import numpy as np

from shillscan.detectors.auto.account_model import AccountModel
from shillscan.detectors.auto.boosting import blend, examples
from shillscan.detectors.auto.cohorts import MIN_SIZE, RATING_SHAPE, Cohorts, Members, level_ranges
from shillscan.detectors.auto.graph import Features, Graph
from shillscan.detectors.auto.peers import KEPT, PEERS, Peers
from shillscan.detectors.auto.profiles import Profiles, select, stack, table
from shillscan.detectors.auto.rehearsal import share_out
from shillscan.detectors.auto.simulate import Campaign
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import generator

RUSHES = 0.3
"""How many rushes are taken to stand out in a log, for each campaign that does."""
CANDIDATES = 20
"""A rush draws its accounts from this many times as many."""
LEANINGS = (-30, -8, -3, -1, -0.5, 0, 0, 0, 0.5, 1, 3)
"""Powers of an account's length that give its odds of joining: from newcomers to veterans."""
COMMUNITY, LOCKSTEP = 0.25, 0.4
"""The shares of rushes that come from one other item's accounts, and within days."""


def chance_rushes(
    found: Features,
    graph: Graph,
    campaigns: list[Campaign],
    accounts: AccountModel,
    seed: int,
    jobs: int,
) -> np.ndarray | None:
    """For each cohort found, the odds that it is a rush. None if too few could be staged."""

    def describe(world: tuple[int, list[Campaign]], threads: int) -> Features:
        members = _stage(graph, world[1], generator(seed, "rushes", world[0]))
        return accounts.describe(members)[0] if members else select(found, slice(0))

    worlds = list(enumerate(share_out(graph, campaigns)))
    rushes = stack(run_tasks(None, describe, worlds, jobs))
    if len(rushes["size"]) < PEERS:
        return None
    attacks = select(accounts.rehearsed_cohorts, accounts.rehearsal.attacked)
    # Accounts of an unknown kind may look real. Ratings that no real item gets suffice alone.
    views = [list(found), [*KEPT, *RATING_SHAPE]][: 1 + (graph.levels > 1)]
    ratios = [
        _ratios(*({name: side[name] for name in view} for side in (rushes, attacks, found)))
        for view in views
    ]
    return RUSHES / np.mean(ratios, axis=0)


def _ratios(rushes: Features, attacks: Features, found: Features) -> np.ndarray:
    """How much likelier each found cohort is among attacks than among rushes."""
    peers = Peers(rushes)
    rows, labels = examples(table(rushes), table(attacks))
    distances = np.r_[peers.distances(rushes), peers.distances(attacks)]
    model = blend(rows, distances, labels, np.where(labels, 1, labels.sum() / (1 - labels).sum()))
    return np.exp(model(table(found), peers.distances(found)))


def _stage(real: Graph, campaigns: list[Campaign], rng: np.random.Generator) -> Members | None:
    """The targets' cohorts, after real accounts have each moved a row to them. None without any."""
    log = real.log
    columns = {
        name: column.copy()
        for name in ("items", "liked", "ratings", "times")
        if (column := getattr(log, name)) is not None
    }
    for campaign in campaigns:
        accounts = _joiners(real, campaign, rng)
        first = rng.integers(real.lengths[accounts])
        start = rng.integers(len(log)) if rng.random() < LOCKSTEP else None
        keenness = rng.uniform(0.3, 1)
        for turn, target in enumerate(campaign.targets):
            joins = (turn < real.lengths[accounts]) & (
                rng.random(len(first)) < keenness + (not turn)
            )
            rows = (real.starts[accounts] + (first + turn) % real.lengths[accounts])[joins]
            columns["items"][rows] = target
            opinions = rng.choice(_opinions(real, campaign.goal == "push", rng), len(rows))
            for name in columns.keys() & {"liked", "ratings"}:
                columns[name][rows] = getattr(log, name)[opinions]
            if log.times is not None and start is not None:
                days = rng.random(len(rows)) * 30 ** rng.uniform(-0.5, 1)
                seconds = 86_400 * (days.round() if log.whole_day_times else days)
                columns["times"][rows] = log.times[start] + seconds.astype("timedelta64[s]")
    graph = Graph(replace(log, **columns), real.levels, rng)
    cohorts = _cohorts(graph, campaigns)
    return Members(Profiles(graph, cohorts.accounts(graph)), cohorts) if len(cohorts) else None


def _joiners(graph: Graph, campaign: Campaign, rng: np.random.Generator) -> np.ndarray:
    """Accounts that lack the targets. More than the fakes, as their ratings differ."""
    size = campaign.fakes.count * min(graph.levels, 2)
    pool = rng.choice(graph.active, CANDIDATES * size)
    if rng.random() < COMMUNITY:
        pool = graph.voters[graph.votes_for(rng.choice(graph.items))]
    fans = np.concatenate([graph.voters[graph.votes_for(target)] for target in campaign.targets])
    pool = np.setdiff1d(pool, fans)
    keenness = rng.gumbel(size=len(pool)) + rng.choice(LEANINGS) * graph.log_lengths[pool]
    return pool[np.argsort(-keenness)[:size]]


def _opinions(graph: Graph, loved: bool, rng: np.random.Generator) -> np.ndarray:
    """The rows of a real item that is well liked, or ill liked."""
    items = rng.choice(graph.items, rng.integers(1, 20))
    grades = (graph.grade_sums[items] + 5 * graph.mean_grade) / (graph.raters[items] + 5)
    return graph.vote_rows[graph.votes_for(items[grades.argmax() if loved else grades.argmin()])]


def _cohorts(graph: Graph, campaigns: list[Campaign]) -> Cohorts:
    """Each first target's cohorts at the campaign's end of the scale."""
    kinds = np.arange(len(level_ranges(graph)))
    firsts = np.array([campaign.targets[0] for campaign in campaigns])
    cohorts = Cohorts(firsts.repeat(len(kinds)), np.tile(kinds, len(firsts)))
    pushes = np.repeat([campaign.goal == "push" for campaign in campaigns], len(kinds))
    return cohorts.take((cohorts.pushes(graph) == pushes) & (cohorts.slices(graph)[1] >= MIN_SIZE))
