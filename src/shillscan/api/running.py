"""Where trials run and where they are kept."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from shillscan.runs.folder import RunFolder
from shillscan.runs.runner import Runner
from shillscan.runs.store import Store


@contextmanager
def open_runner(folder: RunFolder | None, jobs: int, cluster: str | None) -> Iterator[Runner]:
    """Holds the folder against other runs until the block ends."""
    with closing(Store(folder.path if folder else None)) as store:
        yield Runner(jobs, store)
