"""A written log reads back with the same likes."""

import pandas as pd
import pytest

from shillscan.errors import InputError
from shillscan.log import log_table, read_log

EVENTS = ["buy", "view", "refund", "buy"]


def table(**columns):
    return pd.DataFrame(columns).assign(user=lambda frame: frame.index, item="i")


@pytest.mark.parametrize(
    ("source", "options", "extra"),
    [
        (table(rating=[1, 3, 4, None]), {}, False),
        (table(event=EVENTS), {"like_events": "buy"}, False),
        (table(rating=[1, 3, 4, None]), {"like_above": 2}, True),
        (table(rating=[1, 3, 4, 5]), {"like_above": 0}, True),
        (table(rating=[1, 3, 4, 5]), {"scale": (0, 7)}, True),
        (table(rating=[1, 1]), {"scale": (1, 5)}, True),
        (table(rating=[1, 2, 3, 4, 5] * 4 + [55]), {"scale": (1, 55), "like_above": 3}, True),
        (table(plays=[0, 1, 2, 5]), {}, True),
        (table(event=EVENTS, rating=[5, None, 5, 1]), {"like_events": "buy"}, True),
    ],
)
def test_likes_survive(source, options, extra, tmp_path):
    log = read_log(source, **options)
    written = log_table(log)
    assert ("counts_as_like" in written) == extra
    written.to_csv(tmp_path / "log.csv", index=False)
    back = read_log(tmp_path / "log.csv")
    assert back.liked.tolist() == log.liked.tolist()
    assert back.reading.warnings == [] or not log.liked.any()


def test_the_threshold_is_recovered_and_can_be_overruled():
    written = log_table(read_log(table(rating=[1, 2, 3, 5]), like_above=2))
    assert read_log(written).scale.like_above == 2
    assert read_log(written, like_above=4).liked.tolist() == [False, False, False, True]
    with pytest.raises(InputError, match=r"row 1, column 4 .*'2' isn't 1 or 0"):
        read_log(written.assign(counts_as_like=2))
