import numpy as np
import pandas as pd
import pytest

from shillscan.detectors import Detection, Verdicts


@pytest.fixture
def frame():
    """100 people in 2023; 12 bots that push 'new' in March 2024; 8 that nuked 'old' in 2022."""
    rows = [
        (f"u{n}", f"i{(n + k) % 20}", 1 + n * k % 5, "2023-06-01")
        for n in range(100)
        for k in range(5)
    ]
    rows += [("u0", "new", 5, "2024-04-01")]
    rows += [(f"bot{n}", "new", 5, f"2024-03-{10 + n}") for n in range(12)]
    rows += [(f"bot{n}", f"i{n}", 3, "2024-01-01") for n in range(12)]
    rows += [(f"botanist{n}", "old", 1, "2022-05-05") for n in range(8)]
    return pd.DataFrame(rows, columns=["user", "item", "rating", "timestamp"])


@pytest.fixture
def by_name():
    """A detector that flags the accounts whose id holds 'bot'."""

    def detect(case, word="bot"):
        flagged = np.array([word in user for user in case.log.user_ids])
        reasons = dict.fromkeys(np.flatnonzero(flagged), "Its name tells.")
        return Detection(Verdicts(1.0 * flagged, flagged, reasons), expected_false=2.0)

    return detect
