"""Training examples: made-up campaigns, described exactly as a real one in the log would be.

Injection shifts every item's statistics a little. If all genuine examples came from the log as it
is, a model would learn to tell the logs apart, and not the accounts. So each injected log also
gives genuine examples: accounts (bystanders) and cohorts (decoys).
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from shillscan.attacks.poison import append_fakes
from shillscan.detectors.auto.cohorts import MIN_SIZE, Cohorts, Members, level_ranges
from shillscan.detectors.auto.graph import Features, Graph, Groups, rating_levels
from shillscan.detectors.auto.profiles import Profiles, select, stack
from shillscan.detectors.auto.simulate import Campaign, join
from shillscan.runs.parallel import run_tasks
from shillscan.seeds import generator

PER_CAMPAIGN = 25
"""The accounts of each class that one campaign gives to learn from, however large it is."""
MORE_ROWS, MORE_ACCOUNTS = 0.2, 0.4
"""Campaigns are injected together until they add one of these shares to the log."""
LARGEST_DECOY = 1_500


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """Cohorts, some of them attacked, with all their votes; and the bystanders."""

    cohorts: Features
    items: np.ndarray
    attacked: np.ndarray
    sizes: np.ndarray
    votes: Features
    is_fake: np.ndarray
    voters: np.ndarray
    """For each vote, the real account's code, or the target of the fake's campaign."""
    bystanders: Features
    bystander_accounts: np.ndarray

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.sizes)


def rehearse(graph: Graph, campaigns: list[Campaign], seed: int, jobs: int) -> Rehearsal:
    def describe(world: tuple[int, list[Campaign]], threads: int) -> Rehearsal:
        return _describe(graph, world[1], generator(seed, "world", world[0]))

    worlds = list(enumerate(share_out(graph, campaigns)))
    return combine(run_tasks("Rehearsing campaigns", describe, worlds, jobs))


def combine(rehearsals: list[Rehearsal]) -> Rehearsal:
    joined: dict[str, Any] = {}
    for name in (field.name for field in fields(Rehearsal)):
        parts = [getattr(rehearsal, name) for rehearsal in rehearsals]
        joined[name] = stack(parts) if isinstance(parts[0], dict) else np.concatenate(parts)
    return Rehearsal(**joined)


def share_out(graph: Graph, campaigns: list[Campaign]) -> Iterator[list[Campaign]]:
    """Sets of campaigns with distinct targets, each too small to change the log's character."""
    while campaigns:
        together: list[Campaign] = []
        later = []
        targets: set[int] = set()
        rows, accounts = MORE_ROWS * len(graph.log), MORE_ACCOUNTS * len(graph.active)
        for campaign in campaigns:
            fits = len(campaign.fakes.items) <= rows and campaign.fakes.count <= accounts
            if not together or (fits and targets.isdisjoint(campaign.targets)):
                together.append(campaign)
                targets.update(campaign.targets)
                rows -= len(campaign.fakes.items)
                accounts -= campaign.fakes.count
            else:
                later.append(campaign)
        yield together
        campaigns = later


def _describe(real: Graph, campaigns: list[Campaign], rng: np.random.Generator) -> Rehearsal:
    fakes = join([campaign.fakes for campaign in campaigns])
    times = [campaign.times for campaign in campaigns if campaign.times is not None]
    log = append_fakes(real.log, fakes, np.concatenate(times) if times else None)
    graph = Graph(log, real.levels, rng)

    attacked = _attacked(graph, campaigns, len(real.log))
    decoys = _decoys(graph, campaigns, rng)
    cohorts = Cohorts(np.r_[attacked.items, decoys.items], np.r_[attacked.kinds, decoys.kinds])
    bystanders = real.draw_accounts(PER_CAMPAIGN * len(campaigns), rng)
    profiles = Profiles(graph, np.union1d(cohorts.accounts(graph), bystanders))
    members = Members(profiles, cohorts)
    targets = np.repeat(attacked.items, [campaign.fakes.count for campaign in campaigns])
    fake_numbers = members.accounts - real.log.n_users
    return Rehearsal(
        cohorts=members.cohort_features(),
        items=cohorts.items,
        attacked=np.arange(len(cohorts)) < len(attacked),
        sizes=members.groups.sizes,
        votes=members.vote_features(),
        is_fake=fake_numbers >= 0,
        voters=np.where(fake_numbers >= 0, targets[fake_numbers.clip(0)], members.accounts),
        bystanders=select(profiles.features, profiles.place[bystanders]),
        bystander_accounts=bystanders,
    )


def _attacked(graph: Graph, campaigns: list[Campaign], first_row: int) -> Cohorts:
    """For each campaign, the narrowest cohort that holds all its votes for its first target."""
    ranges = level_ranges(graph)
    levels = rating_levels(graph.log.take(np.arange(first_row, len(graph.log))), graph.levels)
    ends = np.cumsum([len(campaign.fakes.items) for campaign in campaigns])
    kinds = []
    for campaign, own in zip(campaigns, np.split(levels, ends[:-1]), strict=True):
        given = own[campaign.fakes.items == campaign.targets[0], None]
        kinds.append(((ranges[:, 0] <= given) & (given < ranges[:, 1])).sum(axis=0).argmax())
    return Cohorts(np.array([campaign.targets[0] for campaign in campaigns]), np.array(kinds))


def _decoys(graph: Graph, campaigns: list[Campaign], rng: np.random.Generator) -> Cohorts:
    """About one cohort for each campaign, of items that nobody targets, favouring popular ones."""
    items = graph.items[rng.integers(len(graph.items), size=4 * len(campaigns))]
    drawn = Cohorts(items, rng.integers(len(level_ranges(graph)), size=len(items)))
    sizes = drawn.slices(graph)[1]
    targeted = np.isin(items, np.concatenate([campaign.targets for campaign in campaigns]))
    usable = (sizes >= MIN_SIZE) & (sizes <= LARGEST_DECOY) & ~targeted
    return drawn.take(np.flatnonzero(usable)[: len(campaigns)])
