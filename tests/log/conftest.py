import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write_file(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture(scope="session")
def rows():
    """A log's rows as plain tuples: user, item and any rating and time. Missing is None."""

    def rows_of(log):
        columns = [log.user_ids[log.users].tolist(), log.item_ids[log.items].tolist()]
        if log.ratings is not None:
            columns.append([None if np.isnan(r) else r for r in log.ratings.tolist()])
        if log.times is not None:
            columns.append([time and time.isoformat() for time in log.times.tolist()])
        return list(zip(*columns, strict=True))

    return rows_of
