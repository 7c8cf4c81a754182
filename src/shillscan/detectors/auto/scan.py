"""One scan by the default detector: search for campaigns, learn from labels, and explain."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from shillscan.detectors.auto import reasons, taught, verdicts
from shillscan.detectors.auto.blame import Blame
from shillscan.detectors.auto.circles import Circles
from shillscan.detectors.auto.cohorts import MIN_SIZE
from shillscan.detectors.auto.graph import Graph, count_levels
from shillscan.detectors.auto.inquiry import Inquiry, Outcome
from shillscan.detectors.auto.profiles import Profiles
from shillscan.detectors.auto.simulate import Family, Simulator
from shillscan.detectors.auto.survey import (
    MIN_ACCOUNTS,
    MIN_ITEMS,
    MOST_WITHHELD,
    Survey,
    can_survey,
    without,
)
from shillscan.detectors.auto.thresholds import best_cut, fakes_only_cut
from shillscan.detectors.evidence import explain, unused_snapshot
from shillscan.detectors.protocol import FAKE, UNKNOWN, Case, Detection, Verdicts
from shillscan.log import Log
from shillscan.runs.progress import stage
from shillscan.seeds import generator

ITEM_BUDGET = 0.2
"""The part of the false-alarm budget that goes to items. One wrong item accuses many accounts."""


class Scan:
    """Each step adds to the scores, the flags and the sentences that justify them."""

    def __init__(self, case: Case, false_alarms: float) -> None:
        self.case, self.false_alarms = case, false_alarms
        self.notes = unused_snapshot(case)
        rng, n_users = generator(case.seed, "auto"), case.log.n_users
        with stage("Indexing the log"):
            log = self._with_whole_times(case.log.latest, rng)
            self.graph = graph = Graph(log, count_levels(log), rng)
        graph = self._without_sign_ups(graph, rng)
        self.whole = Survey(graph, case.jobs) if can_survey(graph) else None
        self.scores, self.flagged = np.zeros(n_users), np.zeros(n_users, bool)
        self.expected_false = 0.0
        self.sentences: dict[int, str] = {}
        self.outcome: Outcome | None = None
        self.circles: Circles | None = None

    def _with_whole_times(self, log: Log, rng: np.random.Generator) -> Log:
        """The log with a time for every row, or for none."""
        if log.times is None or not (missing := np.isnat(log.times)).any():
            return log
        if missing.mean() > 0.2:
            self.notes.append(f"Times were not used: {missing.mean():.0%} of the rows lack one.")
            return replace(log, times=None)
        # Random times can't make accounts seem to act together, as any fixed stand-in would.
        times = log.times.copy()
        times[missing] = rng.choice(times[~missing], missing.sum())
        return replace(log, times=times)

    def _without_sign_ups(self, graph: Graph, rng: np.random.Generator) -> Graph:
        """A flood of accounts with one and the same row would pass for what is usual."""
        lone = graph.active[graph.lengths[graph.active] == 1]
        items = graph.items[graph.starts[lone]]
        item = np.bincount(items, minlength=1).argmax()
        if len(flood := lone[items == item]) <= max(
            MOST_WITHHELD * len(graph.active), MIN_ACCOUNTS
        ):
            return graph
        self.notes.append(
            f"{len(flood):,} of the {len(graph.active):,} accounts have a row for item "
            f"{graph.log.item_ids[item]} and no other. That may be a step of signing up, so they "
            "are left out of the search. If they are fake, give --labels for "
            f"{taught.MIN_FAKES_ALONE} or more."
        )
        return without(graph, np.isin(np.arange(graph.log.n_users), flood), rng)

    def search(self, campaigns: int, leave_out: Collection[Family]) -> None:
        case = self.case
        if self.whole is None:
            self.notes.append(
                "The log is too small to show what is usual in it, so no campaign was looked for. "
                f"That takes {MIN_ACCOUNTS} accounts, and {MIN_ITEMS} items that {MIN_SIZE} "
                "accounts rated alike."
            )
            return
        with stage("Making up campaigns"):
            simulator = Simulator(self.whole.graph, generator(case.seed, "simulate"))
            made_up = simulator.campaigns(campaigns, leave_out)
        inquiry = Inquiry(self.whole, case.labels, made_up, case.seed, case.jobs)
        with stage("Screening items"):
            suspects = inquiry.screen()
        with stage("Searching for campaigns"):
            outcome = inquiry.decide(suspects, ITEM_BUDGET * self.false_alarms)
        findings, notes = verdicts.without_floods(self.whole, outcome.findings)
        self.outcome = replace(outcome, findings=findings)
        self.notes += notes
        chances = verdicts.fake_chances(self.outcome, case.log.n_users)
        unjudged = np.where(case.labels == UNKNOWN, chances, 0)
        self.flagged = verdicts.within_budget(unjudged, self.false_alarms)
        self.expected_false = float(np.sum(1 - chances[self.flagged]))
        self.scores = np.maximum(chances, verdicts.background_scores(self.whole, self.outcome))
        if doubtful := int(np.sum((unjudged > 0.5) & ~self.flagged)):
            self.notes.append(
                f"{doubtful:,} more accounts are likelier fake than not, but flagging them would "
                "exceed the budget of false alarms."
            )

    def learn_from_labels(self, maximise_f1: bool) -> None:
        active, case = self.graph.active, self.case
        labels = case.labels[active]
        if not taught.can_learn(labels):
            return
        with stage("Learning from labels"):
            whole = self.whole
            described = whole and whole.graph is self.graph and whole.profiles
            profiles = described or Profiles(self.graph, active, case.jobs)
            self.circles = Circles(profiles)
            learnt = taught.learn(self.circles, labels, case.seed, case.jobs)
            # Sharpening would invent a class where the first scores show none.
            if not learnt.both_classes and fakes_only_cut(learnt.scores, labels, 1).score < np.inf:
                learnt = taught.sharpen(self.circles, labels, learnt, case.seed, case.jobs)
        if learnt.both_classes:
            cut = best_cut(learnt.scores, labels, None if maximise_f1 else self.false_alarms)
            aim = "maximises cross-fitted F1" if maximise_f1 else "keeps to the false-alarm budget"
            note = f"Learnt from {np.sum(labels != UNKNOWN):,} labels. Their threshold {aim}."
        else:
            cut = fakes_only_cut(learnt.scores, labels, self.false_alarms)
            note = (
                f"Learnt from {np.sum(labels == FAKE):,} known fakes, taken to be a fair sample of "
                "their kind. Label some genuine accounts too, for a firmer count of false flags."
            )
        alike = (learnt.scores >= cut.score) & (labels == UNKNOWN)
        new = alike & ~self.flagged[active]
        self.notes.append(note if alike.any() else "The labels single out no further account.")
        self.expected_false += cut.expected_false * new.sum() / max(alike.sum(), 1)
        found = np.where(self.flagged[active], self.scores[active], 0.01 * self.scores[active])
        self.scores[active] = np.maximum(learnt.scores, found)
        self.flagged[active[new]] = True
        items, neighbours = self.circles.fakes_nearby(labels == FAKE)
        for at in np.flatnonzero(new):
            self.sentences[int(active[at])] = (
                f"resembles the accounts labelled fake, with score {learnt.scores[at]:.2f}; they "
                f"have {items[at]:,.0f} of its {self.graph.lengths[active[at]]:,} items, and make "
                f"up {neighbours[at]} of its {np.sum(self.circles.shared[at] > 0)} nearest accounts"
            )

    def detection(self) -> Detection:
        case, graph = self.case, self.graph
        known = case.labels == FAKE
        flagged = self.flagged | known
        copies = reasons.repeats(graph, flagged)
        # Accounts that only the labels led to belong to no finding. The scan names their targets.
        led_by_labels = bool(self.sentences)
        items = self._item_verdicts(flagged, copies)
        texts = []
        for account in np.flatnonzero(flagged).tolist():
            own = "labelled fake" if known[account] else self.sentences.get(account)
            text = "; ".join(filter(None, [copies.get(account), own]))
            texts.append(text[0].upper() + text[1:])
        profiles = self.circles.profiles if self.circles else self.whole and self.whole.profiles
        explained = explain(flagged, texts, reasons.clues(profiles) if profiles else [])
        scores = np.where(case.labels == UNKNOWN, self.scores, known)
        accounts = Verdicts(scores, flagged, explained)
        return Detection(
            accounts, None if led_by_labels else items, self.expected_false, self.notes
        )

    def _item_verdicts(self, flagged: np.ndarray, copies: dict[int, str]) -> Verdicts | None:
        """Also gives each flagged account the sentence that ties it to its target."""
        graph, whole = self.graph, self.whole
        if whole is None or self.outcome is None:
            return None
        blame = Blame(whole, self.outcome.findings, flagged)
        texts: dict[int, str] = {}
        found = whole.cohorts.take(np.array([f.cohort for f in self.outcome.findings], int))
        targeted = blame.cohorts.take(np.array(blame.targets, int))
        for cohort in (*targeted.each(), *found.each()):
            item, members = int(cohort.items[0]), cohort.accounts(graph)
            accounts = members[flagged[members]]
            deed = reasons.deed(graph, cohort, f"item {graph.log.item_ids[item]}")
            sentence = (
                f"one of {len(accounts):,} flagged accounts among the {len(members):,} that {deed}"
            )
            for account in accounts.tolist():
                self.sentences.setdefault(account, sentence)
            if item in targeted.items and item not in texts:
                texts[item] = reasons.item_reason(graph, cohort, flagged, copies)
        targets = np.isin(np.arange(graph.log.n_items), list(texts))
        self.notes += verdicts.unproven_notes(whole, self.outcome, targets)
        shared = dict(zip(blame.cohorts.items.tolist(), blame.influence.tolist(), strict=True))
        return Verdicts(verdicts.item_scores(whole, self.outcome, targets, shared), targets, texts)
