"""Realistic made-up logs, for the demo and for tests."""

from dataclasses import dataclass

import numpy as np

from shillscan.errors import InputError
from shillscan.log.catalogue import Catalogue
from shillscan.log.log import Log
from shillscan.log.scale import Scale
from shillscan.seeds import generator

GENRES = (
    "Drama Comedy Action Thriller Romance Horror Sci-Fi Crime Animation Documentary Fantasy "
    "Mystery Adventure Musical Western War"
)
ADJECTIVES = (
    "Silent Last Crimson Hidden Distant Broken Golden Endless Northern Paper Hollow Electric "
    "Patient Borrowed Seventh Salt"
)
NOUNS = (
    "Harbour Orchard Signal Winter Lantern Frontier Garden Engine Letter Island Parade Witness "
    "River Station Compass Mirror Tide"
)

FIRST_SECOND = 1_672_531_200  # 2023-01-01
DAYS = 730
TASTES = np.array([0.5, 0.22, 0.1, 0.18])
"""How often a user picks from a first, second and third cluster, and from anywhere."""
STAR_SHARES = np.array([0.08, 0.06, 0.13, 0.28, 0.45])
OLD_ITEMS = 0.7
"""The share of items on offer from the first day."""


@dataclass(frozen=True)
class _World:
    """Who likes what, and when they come by."""

    clusters: int
    item_cluster: np.ndarray
    item_appeal: np.ndarray
    item_release: np.ndarray
    user_tastes: np.ndarray
    first_session: np.ndarray
    """Where each user's sessions begin in `session_day`, and where the last one's end."""
    session_day: np.ndarray


def generate_log(
    users: int = 1000,
    items: int = 500,
    rows: int | None = None,
    seed: int = 0,
    ratings: bool = True,
    times: bool = True,
) -> tuple[Log, Catalogue]:
    """A log of exactly `rows` distinct pairs (by default, up to 40 a user) in time order.

    Every user has a row. Leaving out ratings or times doesn't change the pairs.
    """
    most = max(1, int(0.6 * items))
    rows = users * min(40, max(1, items // 5)) if rows is None else rows
    if min(users, items) < 1 or not users <= rows <= users * most:
        raise InputError(
            f"Can't generate {rows:,} rows for {users:,} users and {items:,} items: "
            "each user needs at least one item, and takes at most 60% of them."
        )
    rng = generator(seed, "generate")
    activity = _activity(users, rows, most, rng)
    world = _make_world(activity, items, rng)
    row_users, row_items, sessions = _draw_rows(world, activity, rng)
    seconds = _draw_seconds(world, sessions, rng)
    order = np.argsort(seconds * rows + np.arange(rows))
    row_users, row_items = row_users[order], row_items[order]
    catalogue = _make_catalogue(world, rng)
    stars = _draw_stars(world, row_users, row_items, rng) if ratings else None
    scale = Scale(1.0, 5.0, 1.0, 3.0)
    log = Log(
        user_ids=_ids("u", users),
        item_ids=catalogue.ids,
        users=row_users,
        items=row_items,
        liked=np.ones(rows, bool) if stars is None else scale.likes(stars),
        ratings=stars,
        times=((FIRST_SECOND + seconds[order]) * 10**6).view("datetime64[us]") if times else None,
        scale=scale if ratings else None,
    )
    return log, catalogue


def _ids(prefix: str, count: int) -> np.ndarray:
    width = len(str(count))
    return np.array([f"{prefix}{number + 1:0{width}}" for number in range(count)], dtype=object)


def _activity(users: int, rows: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Long-tailed row counts from 1 to `most` that add up to `rows`."""
    weights = 0.15 + rng.lognormal(0, 1, users)
    counts = np.ones(users, np.int64)
    while left := rows - counts.sum():
        weights[counts == most] = 0
        counts = np.minimum(counts + rng.multinomial(left, weights / weights.sum()), most)
    return counts


def _make_world(activity: np.ndarray, items: int, rng: np.random.Generator) -> _World:
    users = len(activity)
    clusters = int(np.clip(np.sqrt(items) / 2.5, 1, 64))
    release = rng.integers(1, DAYS - 30, items)
    # Item n is in cluster n % clusters, so every cluster has items from the first day.
    release[: int(np.ceil(OLD_ITEMS * items))] = 0
    shuffled = rng.permutation(items)
    sizes = rng.lognormal(0, 0.4, clusters)
    tastes = rng.choice(clusters, (users, 3), p=sizes / sizes.sum())
    sessions = 1 + rng.poisson(activity / rng.lognormal(2, 0.7, users))
    joined = rng.random(users)
    stay = (1 - joined) * rng.beta(1.2, 1, users)
    moments = np.repeat(joined, sessions) + np.repeat(stay, sessions) * rng.random(sessions.sum())
    return _World(
        clusters=clusters,
        item_cluster=shuffled % clusters,
        item_appeal=(rng.permutation(items) + 3 + items / 300) ** -1.0,
        item_release=release[shuffled],
        user_tastes=tastes,
        first_session=np.r_[0, np.cumsum(sessions)],
        session_day=(moments * DAYS).astype(np.int32),
    )


def _draw_rows(
    world: _World, activity: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's user, item and session. Repeated pairs are drawn again, ever less by taste."""
    items = len(world.item_cluster)
    # One shelf for each cluster and a last one of everything, each in order of release.
    shelves = np.r_[world.item_cluster, np.full(items, world.clusters)]
    places = shelves * DAYS + np.tile(world.item_release, 2)
    order = np.argsort(places, kind="stable")
    shelved = order % items
    on_offer = np.searchsorted(places[order], np.arange((world.clusters + 1) * DAYS), "right")
    starts = np.searchsorted(shelves[order], np.arange(world.clusters + 1))
    user_shelves = np.c_[world.user_tastes, np.full(len(activity), world.clusters)]
    visits = np.diff(world.first_session)

    pairs: list[np.ndarray] = []
    sessions = []
    missing = activity.copy()
    while missing.any():
        boredom = min(1.0, len(pairs) / 16)
        ends = np.r_[0, np.cumsum(world.item_appeal[shelved] ** (1 - boredom))]
        users = np.repeat(np.arange(len(activity)), missing)
        session = world.first_session[users] + rng.integers(visits[users])
        odds = TASTES * (1 - boredom) + np.array([0, 0, 0, boredom])
        shelf = user_shelves[users, rng.choice(len(odds), len(users), p=odds)]
        last = on_offer[shelf * DAYS + world.session_day[session]]
        drawn = np.searchsorted(ends, rng.uniform(ends[starts[shelf]], ends[last]), "right")
        keys = users * items + shelved[np.minimum(drawn, last) - 1]
        keys, first = np.unique(keys, return_index=True)
        for earlier in filter(len, pairs):
            new = earlier[np.minimum(np.searchsorted(earlier, keys), len(earlier) - 1)] != keys
            keys, first = keys[new], first[new]
        pairs.append(keys)
        sessions.append(session[first])
        missing -= np.bincount(keys // items, minlength=len(activity))
    users, chosen = np.divmod(np.concatenate(pairs), items)
    return users.astype(np.int32), chosen.astype(np.int32), np.concatenate(sessions)


def _draw_seconds(world: _World, sessions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sessions peak in the evening, and last a minute or two for each row."""
    count = len(world.session_day)
    hours = rng.normal(18.5, 4, count) % 24
    begins = world.session_day * 86_400.0 + hours * 3600
    lengths = np.bincount(sessions, minlength=count) * rng.lognormal(4.2, 0.8, count)
    return (begins[sessions] + lengths[sessions] * rng.random(len(sessions))).astype(np.int64)


def _draw_stars(
    world: _World, users: np.ndarray, items: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Generosity, quality, taste and chance, cut into J-shaped shares of 1 to 5 stars."""
    fame = np.log(world.item_appeal)
    quality = 0.15 * (fame - fame.mean()) + rng.normal(0, 0.45, len(fame))
    pleasure = rng.normal(0, 0.45, len(world.user_tastes))[users] + quality[items]
    clusters = world.item_cluster[items]
    for taste, bonus in enumerate((0.7, 0.45, 0.25)):
        pleasure += bonus * (world.user_tastes[users, taste] == clusters)
    pleasure += rng.normal(0, 0.7, len(users))
    return 1.0 + np.searchsorted(np.quantile(pleasure, np.cumsum(STAR_SHARES)[:-1]), pleasure)


def _make_catalogue(world: _World, rng: np.random.Generator) -> Catalogue:
    count = len(world.item_cluster)
    ids = _ids("i", count)
    adjectives, nouns = ADJECTIVES.split(), NOUNS.split()
    titles = {}
    for id_, number in zip(ids, rng.permutation(max(count, 272)).tolist(), strict=False):
        sequel, name = divmod(number, len(adjectives) * len(nouns))
        title = f"The {adjectives[name % len(adjectives)]} {nouns[name // len(adjectives)]}"
        titles[id_] = f"{title} {sequel + 1}" if sequel else title
    genres = np.array(GENRES.split()[: max(3, world.clusters)], dtype=object)
    main = genres[world.item_cluster % len(genres)]
    extras = np.where(
        rng.random((2, count)) < [[0.45], [0.12]], rng.choice(genres, (2, count)), main
    )
    names = (tuple(dict.fromkeys(row)) for row in zip(main, *extras, strict=True))
    return Catalogue(ids, titles, dict(zip(ids, names, strict=True)))
