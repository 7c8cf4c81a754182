"""Where trials run and where they are kept."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from shillscan.extras import require
from shillscan.runs.folder import RunFolder
from shillscan.runs.progress import tell
from shillscan.runs.runner import Runner
from shillscan.runs.store import Store


@contextmanager
def open_runner(folder: RunFolder | None, jobs: int, cluster: str | None) -> Iterator[Runner]:
    """Holds the folder against other runs until the block ends."""
    with ExitStack() as stack:
        workers = None
        if cluster is not None:
            require("distributed", "cluster", "--cluster")
            from shillscan.runs.cluster import Cluster

            workers = stack.enter_context(closing(Cluster(cluster)))
        store = stack.enter_context(closing(Store(folder.path if folder else None)))
        runner = Runner(jobs, store, workers)
        try:
            yield runner
        except KeyboardInterrupt:
            if folder:
                tell(
                    f"Stopped. Finished trials are kept in {folder.path}: the same command resumes."
                )
            raise
        if runner.reused:
            total = runner.reused + runner.computed
            tell(f"Resumed: {runner.reused:,} of {total:,} trials came from {store.path}.")
