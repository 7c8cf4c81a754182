"""Runs tasks on the workers of a Dask scheduler."""

import asyncio
import logging
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, wait
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin

from shillscan.errors import HaltError, InputError
from shillscan.runs.foreign import loose_modules
from shillscan.runs.keys import Keys, versions
from shillscan.runs.parcels import pack
from shillscan.runs.progress import tell
from shillscan.runs.runner import Finished
from shillscan.runs.steps import Failure, Task

SECONDS_TO_CONNECT = 5
SECONDS_FOR_FIRST_WORKER = 10
SECONDS_WITHOUT_WORKERS = 60
"""In the middle of a run, where lost workers are often being restarted."""
_PREFIX = "shillscan"
_RESUMES = "Then the same command goes on from the trials that it has."


class Cluster:
    """Shared data travels as a worker plugin: the scheduler gives one to each worker, once, even
    to those that join late. Scattered data would be dropped between steps, or die with a worker.
    """

    def __init__(self, address: str) -> None:
        self._address, self._keys, self._turn = address, Keys(), threading.Lock()
        self._sent: set[str] = set()
        self._client = _connect(address)
        try:
            with self._talking():
                self._check_workers()
                self._drop_orphans()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (Exception, CancelledError) as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                cause = f"The cluster at {self._address} failed: {type(error).__name__}: {error}."
                raise HaltError(f"{cause} Mend that. {_RESUMES}") from error
            raise HaltError(
                f"Lost the Dask scheduler at {self._address}. Start it again. {_RESUMES}"
            ) from None

    def _check_workers(self) -> None:
        deadline = time.monotonic() + SECONDS_FOR_FIRST_WORKER
        while not (threads := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise HaltError(
                    f"The Dask scheduler at {self._address} has no workers. "
                    f"Start one with: dask worker {self._address}"
                )
            time.sleep(0.2)
        for worker, fault in self._client.run(_inspector(), on_error="ignore").items():
            if fault:
                raise HaltError(f"The worker at {worker} {fault}")
        tell(
            f"Workers in the cluster: {len(threads):,}. Threads in all: {sum(threads.values()):,}."
        )

    def _drop_orphans(self) -> None:
        """Free the data of runs that were killed."""

        def orphans(dask_scheduler: Any) -> list[str]:
            names = [name for name in dask_scheduler.worker_plugins if name.startswith(prefix)]
            return [name for name in names if name.split()[1] not in dask_scheduler.clients]

        prefix = f"{_PREFIX} "
        for name in self._client.run_on_scheduler(orphans):
            # Another run may be doing the same.
            with suppress(ValueError):
                self._client.unregister_worker_plugin(name)

    def _send(self, shared: Any, own_modules: list[str]) -> str:
        """The name under which every worker holds it."""

        class Holder(WorkerPlugin):
            def __init__(self, shared: bytes) -> None:
                self.shared = shared

        name = f"{_PREFIX} {self._client.id} {self._keys.of(shared)}"
        if name not in self._sent:
            holder = Holder(pack(shared, own_modules))
            self._sent.add(name)
            self._client.register_plugin(holder, name)
        return name

    def run(self, batches: Sequence[Sequence[Task]], shared: Any, finished: Finished) -> None:
        own = {name: source for name, source in loose_modules().items() if name[:2] != "__"}
        with self._turn, self._talking():
            parcels = [pack(batch, list(own)) for batch in batches]
            trial = _trial(self._send(shared, list(own)), own)
            executor = self._client.get_executor(pure=False)
            pending = {executor.submit(trial, parcel): at for at, parcel in enumerate(parcels)}
        staffed = time.monotonic()
        while pending:
            done = wait(pending, 1, FIRST_COMPLETED).done
            for future in done:
                place = pending.pop(future)
                with self._talking():
                    results = _results(future, len(batches[place]))
                finished(place, results)
            with self._talking():
                alive = done or self._client.nthreads()
            if alive:
                staffed = time.monotonic()
            elif time.monotonic() > staffed + SECONDS_WITHOUT_WORKERS:
                raise HaltError(
                    f"The Dask scheduler at {self._address} has lost all its workers. "
                    f"Start some. {_RESUMES}"
                )

    def close(self) -> None:
        with suppress(Exception, CancelledError), _quiet():
            try:
                for name in self._sent if self._client.status == "running" else ():
                    self._client.unregister_worker_plugin(name)
            finally:
                self._client.close(SECONDS_TO_CONNECT)


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask would print tracebacks beside our one message."""
    logger = logging.getLogger("distributed.client")
    before, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.disabled = before


class _Client(Client):
    def start(self, **options: Any) -> None:
        try:
            super().start(**options)
        except BaseException:
            with suppress(Exception):
                self.close(1)
            raise

    def __del__(self) -> None:
        """Dask's closes the client, which deadlocks if it is collected while another starts."""

    async def _start(self, **options: Any) -> Any:
        """Dask's timeout leaves out the greeting, which its dashboard's port never answers."""
        return await asyncio.wait_for(super()._start(**options), 2 * SECONDS_TO_CONNECT)


def _connect(address: str) -> Client:
    form = "such as tcp://10.0.0.5:8786, which `dask scheduler` prints as it starts"
    # Without an address, Dask would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise HaltError(f"--cluster takes a scheduler's address, {form}.")
    try:
        with _quiet():
            return _Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except Exception as error:
        raise HaltError(
            f"Can't reach a Dask scheduler at {address}: {str(error) or 'no answer'}. "
            f"--cluster takes its address, {form}."
        ) from None


def _results(future: Any, count: int) -> Any:
    try:
        worker, results = future.result()
    except KilledWorker:
        return [Failure("Every worker that ran this trial died, perhaps short of memory.")] * count
    if isinstance(results, str):
        raise HaltError(f"The worker at {worker} {results}")
    return results


# The next two make closures, which travel by value: they run where shillscan is missing or old.


def _inspector() -> Callable[[], str | None]:
    wanted = versions()

    def fault() -> str | None:
        fix = "Install the same versions everywhere, and restart the workers."
        try:
            from shillscan.runs.keys import versions
        except ImportError as error:
            return f"can't import shillscan: {error}. {fix}"
        for name, theirs in versions().items():
            if theirs != wanted.get(name, theirs):
                return f"has {name} {theirs}, and this machine has {wanted[name]}. {fix}"
        return None

    return fault


def _trial(plugin: str, own_modules: dict[str, str]) -> Callable[[bytes], tuple[str, Any]]:
    fault = _inspector()

    def trial(parcel: bytes) -> tuple[str, Any]:
        from distributed import get_worker

        worker = get_worker()
        # It may have joined since the workers were checked.
        if found := fault():
            return worker.address, found
        from shillscan.runs.remote import work

        return worker.address, work(worker.plugins[plugin], parcel, own_modules)

    return trial
