"""How much more memory this process may take."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from shillscan.errors import InputError

GIB = 2**30
OVERRIDE = "SHILLSCAN_FREE_GIB"
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def free_memory() -> float:
    """In bytes: the least that the machine, a container or job, and `ulimit -v` leave."""
    if given := os.environ.get(OVERRIDE):
        with suppress(ValueError):
            if float(given) > 0:
                return float(given) * GIB
        raise InputError(f"{OVERRIDE} must be a number above 0, not {given!r}.")
    rooms = [psutil.virtual_memory().available, *_cgroup_rooms()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            rooms.append(limit - process.memory_info().vms)
    return max(0, min(rooms))


def _cgroup_rooms() -> Iterator[int]:
    """The limit of our group and of each above it, less what can't be dropped like a file cache."""
    places = [(_CGROUPS / "memory", "memory.limit_in_bytes", "total_rss")]
    with suppress(OSError):
        own = Path(_MEMBERSHIP.read_text().rpartition("::/")[2].strip())
        places += [(_CGROUPS / group, "memory.max", "anon") for group in (own, *own.parents)]
    for group, limit, held in places:
        with suppress(OSError, ValueError, KeyError):
            figures = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            yield int((group / limit).read_text()) - int(figures[held])
