import numpy as np
import pandas as pd
import pytest

from shillscan import scan
from shillscan.detectors import Detection, Verdicts


def _by_name(case):
    flagged = np.array([user.startswith("bot") for user in case.log.user_ids])
    scores = np.where(flagged, 0.75, 0) + np.bincount(case.log.users) / 100
    reasons = {code: f"{case.log.user_ids[code]} is a bot." for code in np.flatnonzero(flagged)}
    return Detection(Verdicts(scores, flagged, reasons), expected_false=0.2)


@pytest.fixture(scope="session")
def people():
    """200 people. Ten like each of the items i0 to i19; four rate 'low' 2 and four 'high' 5."""
    rows = [(f"u{n}", f"i{n % 20}", 4) for n in range(200)]
    rows += [(f"u{n}", "low", 2) for n in range(4)] + [(f"u{n}", "high", 5) for n in range(4, 8)]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
    return frame.assign(timestamp=pd.date_range("2023-01-01", periods=len(frame), freq="25h"))


@pytest.fixture(scope="session")
def planted(people):
    """Makes a log with a campaign of `size` bots for each {item: rating} given."""

    def plant(*campaigns, size=12):
        rows = [
            (f"bot{number}-{n}", item, rating, pd.Timestamp(2024, 3, 1 + n % 28))
            for number, ratings in enumerate(campaigns)
            for item, rating in ratings.items()
            for n in range(size)
        ]
        return pd.concat([people, pd.DataFrame(rows, columns=people.columns)], ignore_index=True)

    return plant


@pytest.fixture(scope="session")
def scanned():
    """Scans with a detector that flags the accounts named bot, and scores longer ones higher."""
    return lambda frame, **options: scan(frame, detector=_by_name, jobs=1, **options)
