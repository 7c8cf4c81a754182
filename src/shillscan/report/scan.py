"""A scan's finding in words, its figures and its page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shillscan.log import Log
from shillscan.report.charts import Chart, Figures
from shillscan.report.drawing import label
from shillscan.report.page import render_page
from shillscan.report.scan_charts import item_chart, score_chart, threshold
from shillscan.report.standing import PRIOR_RATINGS, standing
from shillscan.report.tables import Column, Table
from shillscan.report.words import count, listed
from shillscan.scanning import Findings

MOST_CHARTS = 30
"""Campaigns are shown in full, the largest first, until their items have used up this many."""
TARGETS_SHOWN = 3
ACCOUNTS_SHOWN = 100
"""Of each campaign."""
MEASURES = {
    "accounts": ("Accounts", "{:,.0f}"),
    "mean": ("Mean rating", "{:.2f}"),
    "mean_rank": ("Rank by rating", "{:,.0f}"),
    "likes": ("Likes", "{:,.0f}"),
    "like_rank": ("Rank by likes", "{:,.0f}"),
}
_ACCOUNT = Column("user", "Account")
_SCORE = Column("score", "Score", lambda s: f"{s:.3f}" if 0.001 <= abs(s) < 1000 else f"{s:.3g}")
_ROWS, _REASONS = Column("rows", "Rows", "{:,}"), Column("reasons", "Reasons", prose=True)
_PUSHING = {"push": "pushing {}", "nuke": "dragging down {}"}


@dataclass(frozen=True, eq=False)
class Target:
    item: str
    title: str
    name: str
    reasons: str
    goal: str
    measures: dict[str, tuple[str, str, str]]
    """Each one's label, and its value with and without the flagged accounts."""
    chart: Chart | None


@dataclass(frozen=True, eq=False)
class Campaign:
    number: int
    period: str
    accounts: Table
    targets: list[Target]
    further_targets: int

    @property
    def deeds(self) -> str:
        """Such as "pushing A and B, and dragging down C"."""
        by_goal = {g: [t.name for t in self.targets if t.goal == g] for g in _PUSHING}
        parts = [_PUSHING[goal].format(_listed(names)) for goal, names in by_goal.items() if names]
        if self.further_targets:
            parts.append(f"acting on {count(self.further_targets, 'more item')}")
        return ", and ".join(parts)


@dataclass(frozen=True, eq=False)
class ScanReport:
    findings: Findings
    log: Log
    detector: str

    def finding(self) -> list[str]:
        """The few sentences that a reader needs first."""
        accounts, items = self.findings.accounts, self.findings.items
        flagged, targets = int(accounts["flagged"].sum()), len(self._flagged_items)
        if not flagged and not targets:
            return [
                f"The {self.detector} detector flags none of {count(len(accounts), 'account')} "
                f"and none of {count(len(items), 'item')}. That doesn't prove the log clean: "
                "a small or well-disguised campaign can pass."
            ]
        totals = (
            f"The {self.detector} detector flags {flagged:,} of {count(len(accounts), 'account')} "
            f"({100 * flagged / len(accounts):.2f}%) and {count(targets, 'item')}."
        )
        doubt = _expected_false(self.findings.expected_false)
        if not self._campaigns:
            return [f"{totals} No campaign was found.", doubt]
        sizes, largest = self.findings.campaigns["accounts"], self._campaigns[0]
        lead = f"{count(sizes.iloc[0], 'account')} that {_seem(sizes.iloc[0])} to be"
        kind = "campaign" if self._calibrated else "possible campaign"
        found = (
            f"Found a {kind}:"
            if len(sizes) == 1
            else f"Found {len(sizes):,} {kind}s of {sizes.sum():,} accounts in all. The largest:"
        )
        removed = "the" if flagged == sizes.iloc[0] else f"all {flagged:,}"
        lines = [f"{totals} {doubt}", f"{found} {lead} {largest.deeds}.", _effect(largest, removed)]
        if not self._calibrated:
            lines.append("To this detector, genuine people who share a taste can look the same.")
        return lines

    def figures(self) -> Figures:
        charts = {
            f"campaign-{campaign.number}{f'-item-{at}' if at > 1 else ''}": target.chart
            for campaign in self._campaigns
            for at, target in enumerate(campaign.targets, 1)
            if target.chart
        }
        return Figures(charts, scores=score_chart(self.findings.accounts))

    def page(self, reading: Sequence[str], warnings: Sequence[str]) -> str:
        accounts, cut = self.findings.accounts, threshold(self.findings.accounts)
        shown = {target.item for campaign in self._campaigns for target in campaign.targets}
        totals, *rest = self.finding()
        return render_page(
            "scan.html",
            detector=self.detector,
            log=self.log,
            finding=[*rest, totals] if self._campaigns else [totals, *rest],
            tone="alarm" if self._campaigns and self._calibrated else "",
            warnings=warnings,
            notes=self.findings.notes,
            overview=self._campaign_table(),
            campaigns=self._campaigns,
            items=None if shown >= set(self._flagged_items["item"]) else self._item_table(),
            accounts=self._account_table(),
            flagged=int(accounts["flagged"].sum()),
            scores=score_chart(accounts),
            threshold=cut,
            spared=int((accounts.loc[accounts["flagged"] == 0, "score"] >= (cut or 0)).sum()),
            prior_ratings=PRIOR_RATINGS,
            reading=reading,
        )

    @property
    def _calibrated(self) -> bool:
        """Whether the detector knows how often it errs. If not, the report raises no alarm."""
        return self.findings.expected_false is not None

    @cached_property
    def _flagged_items(self) -> pd.DataFrame:
        items = self.findings.items[self.findings.items["flagged"] == 1]
        return items.assign(name=list(map(_item_name, items["item"], items["title"])))

    @cached_property
    def _flagged_users(self) -> np.ndarray:
        """A mask of the log's user codes."""
        accounts, mask = self.findings.accounts, np.zeros(self.log.n_users, bool)
        mask[self.log.user_codes(accounts.loc[accounts["flagged"] == 1, "user"])] = True
        return mask

    @cached_property
    def _standings(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """With and without the flagged accounts."""
        rows = self.log.latest
        return standing(rows), standing(rows.take(~self._flagged_users[rows.users]))

    @cached_property
    def _targets_of(self) -> dict[int, list[Any]]:
        """Each campaign's items, in its own order: the one that all its accounts share first."""
        campaigns, targets = self.findings.campaigns, defaultdict(list)
        for item in self._flagged_items.itertuples():
            for number in str(item.campaigns).split():
                targets[int(number)].append(item)
        for number, ids in zip(campaigns["campaign"], campaigns["items"], strict=True):
            targets[number].sort(key=lambda item: f"; {ids}; ".find(f"; {item.item}; "))
        return targets

    @cached_property
    def _campaigns(self) -> list[Campaign]:
        """Those that are shown in full."""
        accounts, campaigns, charts = self.findings.accounts, [], 0
        for record in self.findings.campaigns.to_dict("records"):
            if charts >= MOST_CHARTS:
                break
            items = self._targets_of[record["campaign"]]
            members = accounts[accounts["campaign"] == record["campaign"]]
            targets = [self._target(item, record["goal"]) for item in items[:TARGETS_SHOWN]]
            columns = [_ACCOUNT, _SCORE, _ROWS, _REASONS]
            table = Table(members, columns, ACCOUNTS_SHOWN, "accounts.csv", shown=5)
            when = "" if pd.isna(record["first"]) else period(record["first"], record["last"])
            further = len(items) - len(targets)
            campaigns.append(Campaign(record["campaign"], when, table, targets, further))
            charts += len(targets)
        return campaigns

    def _target(self, item: Any, goal: str) -> Target:
        whole, rest = self._standings
        code = whole.index.get_loc(item.item)
        rows = self.log.latest.take(self.log.latest.items == code)
        if goal not in _PUSHING:  # The campaign does both.
            goal = "push" if rows.liked[self._flagged_users[rows.users]].mean() > 0.5 else "nuke"

        def written(key: str, side: pd.DataFrame) -> str:
            value = side.at[item.item, key]
            return "none" if pd.isna(value) else MEASURES[key][1].format(value)

        measures = {
            key: (MEASURES[key][0], written(key, whole), written(key, rest))
            for key in MEASURES
            if key in whole and not (key == "accounts" and self.log.liked.all())
        }
        chart = item_chart(rows, self._flagged_users, label(item.title or item.name, 70))
        return Target(item.item, item.title, item.name, item.reasons, goal, measures, chart)

    def _anchors(self, numbers: pd.Series) -> pd.Series:
        shown = {campaign.number: f"campaign-{campaign.number}" for campaign in self._campaigns}
        return numbers.map(shown).astype(object).where(numbers.isin(shown), "")

    def _campaign_table(self) -> Table:
        campaigns = self.findings.campaigns
        names = [[item.name for item in self._targets_of[n]] for n in campaigns["campaign"]]
        frame = campaigns.assign(
            anchor=self._anchors(campaigns["campaign"]),
            names=[_listed(some, TARGETS_SHOWN) for some in names],
            began=campaigns["first"].dt.strftime("%Y-%m-%d"),
        )
        columns = [
            Column("campaign", "Campaign", "{}", link="anchor"),
            Column("accounts", "Accounts", "{:,}"),
            Column("goal", "Goal"),
            *([] if self.log.times is None else [Column("began", "Began")]),
            Column("names", "Items", prose=True),
        ]
        return Table(frame, columns, file="campaigns.csv", shown=10)

    def _item_table(self) -> Table:
        key = "likes" if self.log.ratings is None else "mean"
        name, form = MEASURES[key]
        whole, rest = (self._flagged_items["item"].map(side[key]) for side in self._standings)
        columns = [
            Column("name", "Item"),
            Column("flagged_accounts", "Flagged accounts", "{:,}"),
            Column("whole", name, form),
            Column("rest", "Without them", form),
            _REASONS,
        ]
        frame = self._flagged_items.assign(whole=whole, rest=rest)
        return Table(frame, columns, file="items.csv", shown=10)

    def _account_table(self) -> Table:
        accounts = self.findings.accounts.sort_values("flagged", ascending=False, kind="stable")
        accounts = accounts.fillna({"campaign": 0})
        verdicts = accounts["flagged"].map({0: "no", 1: "yes"})
        members = accounts["campaign"] > 0
        verdicts[members] = accounts["campaign"][members].map("campaign {}".format)
        frame = accounts.assign(verdict=verdicts, anchor=self._anchors(accounts["campaign"]))
        columns = [_ACCOUNT, _SCORE, _ROWS]
        if accounts["flagged"].any():
            columns += [Column("verdict", "Flagged", link="anchor"), _REASONS]
        return Table(frame, columns, file="accounts.csv", shown=10)


def _effect(campaign: Campaign, removed: str) -> str:
    """What the flagged accounts do to the campaign's first item."""
    target = campaign.targets[0]
    owner = "its" if len(campaign.targets) == 1 else "the"
    of = "" if len(campaign.targets) == 1 else f" of {target.name}"
    key, rank = ("mean", "mean_rank") if "mean" in target.measures else ("likes", "like_rank")
    (name, now, without), (rank_name, rank_now, rank_without) = (
        target.measures[measure] for measure in (key, rank)
    )
    name = "number of likes" if key == "likes" else name.lower()
    if without == "none":
        return f"No account but the flagged ones rated {target.name}."
    return (
        f"Without {removed} flagged accounts, {owner} {name}{of} would be {_change(now, without)}, "
        f"and its {rank_name.lower()} {_change(rank_now, rank_without)}."
    )


def _change(now: str, without: str) -> str:
    return f"still {now}" if now == without else f"{without} instead of {now}"


def _expected_false(expected: float | None) -> str:
    if expected is None:
        return "This detector can't tell how many of the flags are false."
    return f"Expected false flags: {'under 1' if expected < 0.95 else f'about {expected:,.0f}'}."


def _item_name(item: str, title: str) -> str:
    return f"item {item} ({title})" if title else f"item {item}"


def _listed(names: Sequence[str], most: int = TARGETS_SHOWN) -> str:
    return listed([*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names)


def _seem(number: int) -> str:
    return "seems" if number == 1 else "seem"


def period(first: pd.Timestamp, last: pd.Timestamp) -> str:
    if pd.isna(first):
        return "unknown"
    return " to ".join(dict.fromkeys(f"{end:%Y-%m-%d}" for end in (first, last)))
