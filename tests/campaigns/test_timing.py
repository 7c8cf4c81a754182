from dataclasses import replace

import numpy as np
import pytest

from shillscan.attacks import Fakes
from shillscan.campaigns.timing import fake_times
from shillscan.log import Log

SECOND = np.timedelta64(1, "s")


def timed_log(unit="s"):
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(200, dtype=np.int32), np.arange(200) // 2 + 2)
    times = np.datetime64("2020-01-01") + rng.integers(0, 10**8, len(users)) * SECOND
    return Log(
        user_ids=np.array([f"u{n}" for n in range(200)], dtype=object),
        item_ids=np.array([f"i{n}" for n in range(500)], dtype=object),
        users=users,
        items=rng.integers(0, 500, len(users), dtype=np.int32),
        liked=np.ones(len(users), bool),
        times=times.astype(f"datetime64[{unit}]").astype("datetime64[us]"),
    )


def times_of(log, timing, count=30, length=10):
    accounts = np.repeat(np.arange(count, dtype=np.int32), length)
    items = np.tile(np.arange(length, dtype=np.int32), count)
    fakes = Fakes(count, accounts, items, np.ones(len(items)), np.ones(len(items), bool))
    times = fake_times(log, fakes, timing, np.random.default_rng(1))
    return times if times is None else times.reshape(count, length)


def test_a_burst_has_one_to_five_seconds_between_rows_in_no_item_order():
    times = times_of(timed_log(), "burst")
    assert set(np.diff(np.sort(times)).ravel() / SECOND) == {1, 2, 3, 4, 5}
    assert (np.diff(times) < 0 * SECOND).any()


def test_borrowed_times_come_from_one_account_of_similar_length():
    log = timed_log()
    lenders = [np.unique(log.users[np.isin(log.times, own)]) for own in times_of(log, "borrowed")]
    assert {len(lender) for lender in lenders} == {1}
    lengths = np.bincount(log.users)[np.concatenate(lenders)]
    assert lengths.min() >= 10 and lengths.max() <= 30
    assert len(np.unique(lenders)) > 15


@pytest.mark.parametrize("timing", ["burst", "borrowed"])
class TestEitherTiming:
    def test_whole_days_stay_whole_and_inside_the_log(self, timing):
        log = timed_log("D")
        times = times_of(log, timing)
        assert times.dtype == "datetime64[us]"
        assert (times == times.astype("datetime64[D]")).all()
        assert log.times.min() <= times.min() and times.max() <= log.times.max()

    def test_fakes_longer_than_any_real_account_get_times(self, timing):
        assert not np.isnat(times_of(timed_log(), timing, length=400)).any()

    def test_times_are_missing_about_as_often_as_in_the_log(self, timing):
        log = timed_log()
        holes = np.random.default_rng(2).random(len(log)) < 0.3
        log = replace(log, times=np.where(holes, np.datetime64("NaT"), log.times))
        assert np.isnat(times_of(log, timing, 200, 40)).mean() == pytest.approx(0.3, abs=0.08)

    def test_no_times_in_gives_none_out(self, timing):
        log = timed_log()
        assert times_of(replace(log, times=None), timing) is None
        blank = replace(log, times=np.full(len(log), np.datetime64("NaT", "us")))
        assert np.isnat(times_of(blank, timing)).all()

    def test_no_fakes(self, timing):
        assert times_of(timed_log(), timing, count=0).size == 0
