import pytest
from hypothesis import settings

from shillscan.log import generate_log, log_table

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def small_world():
    """A generated log and its catalogue."""
    return generate_log(users=300, items=200, rows=9_000, seed=1)


@pytest.fixture(scope="session")
def small_csv(small_world, tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.csv"
    log_table(small_world[0]).to_csv(path, index=False)
    return path
