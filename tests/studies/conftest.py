import pytest

import shillscan


@pytest.fixture(scope="session")
def write_study(small_csv, tmp_path_factory):
    """Saves parts under a data set named `small`."""

    def write(parts, head=""):
        path = tmp_path_factory.mktemp("study") / "study.toml"
        path.write_text(f"seeds = 3\n{head}\n[data.small]\nlog = '{small_csv}'\n{parts}", "utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def run_study(write_study):
    return lambda parts, **options: shillscan.study(write_study(parts), jobs=1, **options)
