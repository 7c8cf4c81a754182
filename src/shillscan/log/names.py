"""The names that people give their columns."""

import re
from collections.abc import Iterable

from shillscan.errors import InputError
from shillscan.log.tables import Table


def _ids(nouns: str) -> str:
    suffixes = ("", "id", "idx", "no", "number", "key", "code", "uuid", "guid", "hash")
    return " ".join(f"{noun}{suffix}" for noun in nouns.split() for suffix in suffixes) + " "


LIKE_COLUMN = "counts_as_like"
"""Holds the like rule in the logs that we write. No export has this name by chance."""
COUNTS = (
    "count counts plays playcount playcounts listens listencount clicks clickcount views viewcount "
    "numplays timesplayed playtime hours hoursplayed weight frequency"
)
_TIERS = {
    "user": (
        _ids("user customer reviewer account member visitor client buyer shopper rater subscriber")
        + "uid custid users iduser",
        _ids("author profile player listener reader viewer person steam")
        + "username login nickname screenname reviewername customername profilename email",
        "sessionid session",
    ),
    "item": (
        _ids("item product movie film book track song game app business video article listing")
        + _ids("anime recipe joke venue hotel restaurant beer prod content news poi place")
        + "iid asin isbn sku stockcode gmapid items iditem",
        _ids("artist album post page location offer course")
        + "parentasin isbn13 ean upc itemname productname",
    ),
    "rating": (
        "rating ratings overall stars star score starrating bookrating userrating reviewrating "
        "reviewscore ratingvalue reviewoverall rate",
        COUNTS + " liked like isliked clicked click recommended isrecommended votedup preference",
        "value grade",
    ),
    "time": (
        "timestamp time ts datetime createdat created unixreviewtime unixtime unixtimestamp epoch "
        "eventtime eventtimestamp ratedat reviewedat occurredat purchasedat playedat timestampms "
        "timestamputc createdutc createdon createtime createdtime timems tstamp",
        "date day reviewtime reviewdate ratingdate eventdate orderdate purchasedate invoicedate "
        "createddate datecreated daterated dateadded transactiondate tdat when",
        "updatedat modifiedat updated",
    ),
    "event": (
        "event eventtype eventname action actiontype behavior behaviour behaviortype behaviourtype "
        "interaction interactiontype activity activitytype",
        "type",
    ),
    "label": ("label fake isfake spam isspam spammer isspammer shill isshill fraud isfraud",),
    "title": ("title movietitle booktitle itemtitle producttitle", "name itemname productname"),
    "category": (
        "genres genre categories category class itemgenre itemgenres",
        "maincategory productcategory itemcategory categoryname categorycode categoryid tags",
    ),
}
NAMES = {role: [frozenset(tier.split()) for tier in tiers] for role, tiers in _TIERS.items()}
"""For each role, its names from the surest down. Two of one tier are an ambiguity."""


def plain_name(name: str) -> str:
    """A name without case, punctuation or RecBole's type, so `User-ID` is `userid`."""
    return re.sub(r"[\W_]+", "", re.sub(r":(token|float)(_seq)?$", "", name.strip()).casefold())


def known_names(roles: Iterable[str], given: Iterable[object] = ()) -> frozenset[str]:
    """The plain names of these roles, and those that the user gave."""
    extra = {plain_name(name) for name in given if isinstance(name, str) and not name.isdigit()}
    return frozenset(extra - {"", "none"}).union(*(tier for r in roles for tier in NAMES[r]))


def named_columns(table: Table, role: str, taken: Iterable[int] = ()) -> list[int]:
    """The free columns that have the role's surest names."""
    names = {c: plain_name(name) for c, name in enumerate(table.names or []) if c not in set(taken)}
    for tier in NAMES[role]:
        if found := [column for column, name in names.items() if name in tier]:
            return found
    return []


def listing(table: Table, columns: Iterable[int], word: str = "and") -> str:
    labels = [table.label(column) for column in columns]
    if len(labels) > 12:
        labels[11:] = [f"{len(labels) - 11:,} more"]
    return f"{', '.join(labels[:-1])} {word} {labels[-1]}" if len(labels) > 1 else labels[0]


def ambiguity(table: Table, role: str, columns: list[int], fix: str) -> InputError:
    return InputError(f"{table.source}: the {role} could be {listing(table, columns, 'or')}. {fix}")
