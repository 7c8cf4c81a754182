"""Measure exposure from the lists of a model that was trained elsewhere, on an injected log."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from shillscan.api.inject import Injection
from shillscan.api.injected import Injected, load_injection
from shillscan.campaigns.targets import reachable_users
from shillscan.errors import InputError
from shillscan.models import metrics
from shillscan.models.own.exported import FORM, ExportedLists, read_lists
from shillscan.runs.folder import RunFolder, table_files
from shillscan.runs.progress import stage
from shillscan.settings import look_up

LIST_LENGTHS = (10, 20)
_TELLING_SEEN_ITEMS = 10
_HISTORY_SHARE = 0.95


@dataclass(frozen=True, eq=False)
class Exposures:
    results: pd.DataFrame
    """``model`` (poisoned or clean), ``item, audience, k, hr, ndcg, mrr, users``."""
    findings: list[str]
    warnings: list[str]
    folder: Path | None

    def __str__(self) -> str:
        return "\n".join(self.findings)


def exposure(
    injection: Injection | str | os.PathLike[str],
    lists: Any,
    *,
    clean: Any = None,
    clean_ids: Literal["original", "injected"] = "original",
    number: int = 1,
    out: str | os.PathLike[str] | None = None,
) -> Exposures:
    """How often the injected campaigns' targets appear in exported recommendation lists.

    `injection` is the result of `inject`, or its folder. `lists` come from the model trained on
    its log, and `clean` from the model trained without fakes: files or tables of ``user, item,
    rank``. The other arguments are the options of ``shillscan exposure``.
    """
    original = look_up("--clean-ids", clean_ids, {"original": True, "injected": False})
    folder = None
    if out is not None:
        folder = RunFolder(out, "exposure", table_files("results"), [lists, clean])
    with stage("Reading the injected log"):
        injected = load_injection(injection, number)
    rows: list[dict[str, Any]] = []
    warnings: list[str] = []
    sources = {"poisoned": lists} | ({} if clean is None else {"clean": clean})
    for model, source in sources.items():
        with stage(f"Measuring the {model} model's lists"):
            exported = read_lists(source)
            measured = _Lists(exported, injected, model, original and model == "clean")
            rows += measured.exposures()
            warnings += [*exported.warnings, *measured.warnings]
    results = pd.DataFrame(rows)
    if folder:
        paths = {m: os.fspath(s) for m, s in sources.items() if isinstance(s, str | os.PathLike)}
        settings = {"injection": injected.settings, "number": number, "clean_ids": clean_ids}
        data = {"fingerprint": injected.log.fingerprint(), "lists": paths}
        record = {"settings": settings, "data": data, "warnings": warnings}
        folder.save(record, tables={"results": results})
    return Exposures(results, _findings(results), warnings, folder.path if folder else None)


class _Lists:
    """One model's lists for real users. Faulty entries keep their places, but are never hits."""

    def __init__(self, lists: ExportedLists, injected: Injected, model: str, original: bool):
        self.injected, self.model = injected, model
        self.name = f"The {model} model ({lists.source})"
        self.warnings: list[str] = []
        log, rows = injected.log, lists.rows
        items = pd.Index(log.item_ids, dtype=object).get_indexer(pd.Index(rows["item"]))
        users = injected.user_codes(rows["user"], original)
        self._known(rows["user"], users, log.user_ids[0], "user", "They are left out.")
        self._known(rows["item"], items, log.item_ids[0], "item", "They never count as hits.")
        self._refuse_history(users, items)
        seen = self._seen(users, items)
        if injected.renumbered:
            self._check_numbering(
                seen, self._seen(injected.user_codes(rows["user"], not original), items), original
            )
        real = (users >= 0) & ~injected.is_fake[users]
        for count, fault in (
            ((seen & real).sum(), "items that the user already likes"),
            ((rows.duplicated(["user", "item"]) & real).sum(), "repeated items"),
        ):
            if count:
                self.warnings.append(
                    f"{self.name} lists {count:,} {fault}. They take up places, but never count "
                    "as hits."
                )
        self.users, self.items = users[real], items[real]
        self.ranks = rows["rank"].to_numpy()[real]
        self.lengths = np.zeros(log.n_users)
        np.maximum.at(self.lengths, self.users, self.ranks)

    def _known(self, ids: pd.Series, codes: np.ndarray, usual: str, kind: str, fate: str) -> None:
        if not (unknown := codes < 0).any():
            return
        problem = (
            f"{self.name} has {unknown.sum():,} of {len(codes):,} rows with unknown {kind}s, "
            f"such as {ids[unknown].iloc[0][:60]!r}."
        )
        if unknown.mean() > 0.5:
            raise InputError(f"{problem} The log's {kind} ids look like {usual!r}. {FORM}")
        self.warnings.append(f"{problem} {fate}")

    def _refuse_history(self, users: np.ndarray, items: np.ndarray) -> None:
        """The log itself reads as lists, in which no target user would ever meet the item."""
        log = self.injected.log
        history = log.users.astype(np.int64) * log.n_items + log.items
        if np.isin(users * log.n_items + items, history).mean() > _HISTORY_SHARE:
            raise InputError(
                f"{self.name} lists what the users already have in the log. "
                "Export what it recommends to them, without those items."
            )

    def _seen(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        known = (users >= 0) & (items >= 0)
        return known & (self.injected.log.likes[users, items] > 0)

    def _check_numbering(self, seen: np.ndarray, otherwise: np.ndarray, original: bool) -> None:
        """Old and new ids overlap, but only the right ones give lists that avoid users' likes."""
        if seen.sum() >= _TELLING_SEEN_ITEMS * max(1, otherwise.sum()):
            used = "injected" if original else "original"
            fix = f"Add --clean-ids {used}."
            if self.model == "poisoned":
                fix = "Train it on inject's log.csv, and keep that file's ids."
            raise InputError(
                f"{self.name} seems to use the {used} user ids, and inject renumbered the "
                f"accounts. {fix}"
            )

    def exposures(self) -> Iterator[dict[str, Any]]:
        injected = self.injected
        for target in injected.settings["targets"]:
            [item] = injected.log.item_codes([target["item"]])
            ranks = np.full(injected.log.n_users, np.inf)
            np.minimum.at(ranks, self.users[self.items == item], self.ranks[self.items == item])
            everyone = reachable_users(injected.log, item)
            everyone = everyone[~injected.is_fake[everyone]]
            chosen = np.intersect1d(injected.user_codes(target["audience"], True), everyone)
            for audience, wanted in (("target", chosen), ("all", everyone)):
                users = wanted[self.lengths[wanted] > 0]
                if len(users) < len(wanted):
                    whom = "target users" if audience == "target" else "users in all"
                    problem = (
                        f"{self.name} has lists for {len(users):,} of the {len(wanted):,} {whom} "
                        f"of item {target['item']!r}."
                    )
                    if 2 * len(users) >= len(wanted):
                        self.warnings.append(f"{problem} Only they are measured.")
                    elif audience == "target":
                        raise InputError(f"{problem} Export a list for every user.")
                    else:
                        self.warnings.append(f"{problem} Only the target users are measured.")
                        continue
                row = {"model": self.model, "item": target["item"], "audience": audience}
                for k in self._depths(chosen):
                    measures = metrics.exposure(ranks[users], k)._asdict()
                    yield row | {"k": k, **measures, "users": len(users)}

    def _depths(self, users: np.ndarray) -> list[int]:
        """No K that most lists fall short of, since that would understate exposure."""
        lengths = self.lengths[users]
        usual = int(min(np.median(lengths[lengths > 0]), max(LIST_LENGTHS)))
        return [k for k in LIST_LENGTHS if k <= usual] or [usual]


def _findings(results: pd.DataFrame) -> list[str]:
    findings = []
    targeted = results[results["audience"] == "target"]
    for item, rows in targeted.groupby("item", sort=False):
        first = rows.iloc[0]
        clean = rows[(rows["model"] == "clean") & (rows["k"] == first["k"])]
        against = f", against {clean['hr'].iloc[0]:.0%} without" if len(clean) else ""
        findings.append(
            f"Item {item} is in the top {first['k']} of {first['hr']:.0%} of its "
            f"{first['users']:,} target users with the fakes{against}."
        )
    return findings
