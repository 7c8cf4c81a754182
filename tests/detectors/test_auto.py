"""The default detector, through whole scans of a generated log."""

import numpy as np
import pandas as pd
import pytest

from shillscan.api.scan import scan
from shillscan.detectors.auto import AutoDetector
from shillscan.errors import InputError
from shillscan.log import log_table
from shillscan.runs.progress import show_progress
from shillscan.runs.room import OVERRIDE

QUICK = AutoDetector(campaigns=80)


@pytest.fixture(scope="module")
def genuine(genuine_log):
    return log_table(genuine_log)


@pytest.fixture(scope="module")
def quiet_items(genuine):
    """Items with a few genuine raters, some of whom gave five stars."""
    counts = genuine["item"].value_counts()
    loved = genuine.loc[genuine["rating"] == 5, "item"].value_counts()
    return sorted(set(counts.index[counts.between(10, 20)]) & set(loved.index[loved >= 3]))


def copies(genuine, targets, count=30, length=15, rating=5, seed=0):
    """Each fake, named after its source, repeats some of its rows and rates the targets."""
    fans = genuine.loc[genuine["item"].isin(targets), "user"]
    rows = genuine[~genuine["user"].isin(fans)].sample(frac=1, random_state=seed)
    lengths = rows["user"].value_counts().sort_index()
    sources = lengths[lengths >= length].sample(count, random_state=seed).index
    rows = rows[rows["user"].isin(sources)].groupby("user").head(length)
    votes = [rows.drop_duplicates("user").assign(item=item, rating=rating) for item in targets]
    return pd.concat([rows, *votes]).assign(user=lambda fakes: f"fake{seed}-" + fakes["user"])


def flagged(table):
    return set(table.loc[table["flagged"] == 1].iloc[:, 0])


def f1(result, fakes):
    found, truth = flagged(result.accounts), set(fakes["user"])
    return 2 * len(found & truth) / (len(found) + len(truth))


@pytest.fixture(scope="module")
def fakes(genuine, quiet_items):
    return copies(genuine, quiet_items[:1])


@pytest.fixture(scope="module")
def attacked(genuine, fakes):
    return pd.concat([genuine, fakes])


@pytest.fixture(scope="module")
def remembering():
    """`QUICK`, run once: for scans of the same case that differ in what follows."""
    detections = []

    def detect(case):
        detections[:] = detections or [QUICK.detect(case)]
        return detections[0]

    return detect


@pytest.fixture(scope="module")
def result(attacked, remembering):
    return scan(attacked, detector=remembering, jobs=1)


def test_copies_are_flagged_and_neither_their_sources_nor_the_fans(result, fakes, quiet_items):
    found, sources = flagged(result.accounts), set(fakes["user"].str.removeprefix("fake0-"))
    assert found >= set(fakes["user"]) and not found & sources
    assert len(found) <= 31, "Of the target's five fans, at most one may be mistaken."
    assert flagged(result.items) == {quiet_items[0]}
    campaign = result.campaigns[["goal", "items", "accounts"]]
    assert campaign.to_numpy().tolist() == [["push", quiet_items[0], len(found)]]
    assert result.expected_false < 3


def test_the_reasons_can_be_checked_against_the_log(result, attacked, quiet_items):
    fives = len(attacked.query("item == @quiet_items[0] and rating == 5"))
    count = len(flagged(result.accounts))
    planted = result.accounts[result.accounts["user"].str.startswith("fake")]
    for user, reasons in planted[["user", "reasons"]].to_numpy():
        assert f"15 of its 16 ratings repeat account {user.split('-')[1]}'s" in reasons
        assert (
            f"{count} flagged accounts among the {fives} that gave item {quiet_items[0]}" in reasons
        )
    assert result.items["reasons"][0].startswith(f"{count} of the {fives} accounts that gave it")


def test_row_order_and_jobs_change_nothing_and_no_stage_repeats(result, attacked, capsys):
    with show_progress():
        again = scan(attacked.sample(frac=1, random_state=1), detector=QUICK, jobs=2)
    pd.testing.assert_frame_equal(again.accounts, result.accounts)
    pd.testing.assert_frame_equal(again.items, result.items)
    stages = [line.split(":")[0] for line in capsys.readouterr().err.splitlines()]
    assert len(stages) == len(set(stages)) > 3


def test_since_leaves_out_older_fakes(result, attacked, fakes, remembering):
    last = fakes.groupby("user")["timestamp"].max()
    since = pd.to_datetime(last.sort_values().iloc[15], unit="s")
    recent = scan(attacked, detector=remembering, since=since.isoformat())
    assert flagged(recent.accounts) & set(last.index) == set(last.sort_values().index[15:])
    assert flagged(recent.items) == flagged(result.items)


def test_a_tight_budget_flags_fewer(result, attacked):
    strict = scan(attacked, detector=QUICK, false_alarms=1e-7)
    assert flagged(strict.accounts) < flagged(result.accounts)
    assert strict.expected_false <= 1e-7 * len(flagged(strict.accounts))


def test_other_ids_without_ratings_or_times_lead_to_the_same_accounts(attacked, fakes):
    def renamed(rows):
        return rows[["user", "item"]].map(lambda name: name[::-1])

    assert f1(scan(renamed(attacked), detector=QUICK), renamed(fakes)) >= 0.9


def test_a_nuke_of_three_items(genuine, quiet_items):
    fakes = copies(genuine, quiet_items[:3], length=4, rating=1)
    result = scan(pd.concat([genuine, fakes]), detector=QUICK)
    assert f1(result, fakes) >= 0.95
    assert flagged(result.items) == set(quiet_items[:3])
    assert result.campaigns["goal"].tolist() == ["nuke"]


def test_campaigns_of_one_kind_do_not_vouch_for_each_other(genuine, quiet_items):
    targets = quiet_items[:5]
    fakes = pd.concat([copies(genuine, [t], 15, seed=n) for n, t in enumerate(targets)])
    result = scan(pd.concat([genuine, fakes]), settings={"detector.campaigns": 160})
    assert f1(result, fakes) >= 0.9
    assert flagged(result.items) == set(targets)


def test_a_rush_of_genuine_fans_is_no_campaign(genuine):
    fans = genuine.drop_duplicates("user").sample(40, random_state=0)
    rush = fans.assign(item="new", rating=5, timestamp=genuine["timestamp"].max())
    result = scan(pd.concat([genuine, rush]), detector=QUICK)
    assert not flagged(result.accounts) and not flagged(result.items)


def test_real_accounts_that_do_not_fit_an_item_are_not_accused(genuine):
    lengths = genuine["user"].value_counts()
    visitors = genuine[genuine["user"].isin(lengths.index[-40:])].drop_duplicates("user")
    log = pd.concat([genuine, visitors.assign(item="promoted")])[["user", "item"]]
    result = scan(log, detector=QUICK)
    assert result.items["item"][0] == "promoted" and not flagged(result.accounts)
    assert "Item promoted has an unusual audience" in " ".join(result.notes)


def test_a_flood_of_sign_ups_hides_no_campaign(attacked, fakes):
    rows = attacked.sample(20_000, replace=True, random_state=0)
    flood = rows.assign(user=[f"new{n}" for n in range(len(rows))], item="welcome")
    result = scan(pd.concat([attacked, flood]), detector=QUICK)
    assert f1(result, fakes) >= 0.9
    assert result.notes[0].startswith("20,000 of the 20,430 accounts have a row for item welcome")


@pytest.mark.parametrize("classes", ["both", "fakes alone"])
def test_labels_lead_to_fakes_that_share_no_target(classes, genuine):
    rng, items = np.random.default_rng(0), genuine["item"].unique()
    fakes = pd.concat([genuine.sample(6, random_state=n).assign(user=f"f{n}") for n in range(150)])
    fakes = fakes.assign(item=rng.choice(items, len(fakes)), rating=rng.choice([1, 2], len(fakes)))
    labels = {f"f{n}": 1 for n in range(70)}
    if classes == "both":
        labels |= dict.fromkeys([*genuine["user"].unique()[::4], "f149"], 0)
    # With fakes alone labelled, so few flags leave a wide margin in the count of false ones.
    budget = None if classes == "both" else 0.25
    result = scan(pd.concat([genuine, fakes]), detector=QUICK, labels=labels, false_alarms=budget)
    assert f1(result, fakes) >= 0.9
    assert ("f149" in flagged(result.accounts)) == (classes != "both")
    assert result.accounts["reasons"].str.contains("esembles the accounts labelled").sum() > 60


def test_a_small_log_is_not_judged(genuine):
    result = scan(genuine[genuine["user"].isin(genuine["user"].unique()[:30])])
    assert not flagged(result.accounts)
    assert "too small" in result.notes[0]


def test_a_scan_that_cannot_fit_says_so_first(genuine_log, unlabelled, monkeypatch):
    monkeypatch.setenv(OVERRIDE, "0.001")
    with pytest.raises(InputError, match=r"12,000 rows of 400 accounts needs about .* GiB"):
        QUICK.detect(unlabelled(genuine_log))
