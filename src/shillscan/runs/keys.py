"""Keys that change whenever anything that a result depends on does."""

import hashlib
import secrets
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

import numpy as np

from shillscan.settings import Settings

PACKAGES = ("shillscan", "numpy", "scipy", "numba", "pandas", "duckdb", "scikit-learn")
_HOME = Path(__file__).parents[1]
_ONLY_SHOW = ("cli", "report")


def _digest(data: Any) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


@cache
def code_version() -> str:
    """Of our source and of the libraries that compute for it."""
    files = [f for f in sorted(_HOME.rglob("*.py")) if f.parent.name not in _ONLY_SHOW]
    sources = [_digest(file.read_bytes()) for file in files]
    return _digest(repr((sources, [version(package) for package in PACKAGES])).encode())


def foreign_code_version() -> str:
    """Of every installed package, and of each loaded module that belongs to none."""
    installed = sorted((d.name or "", d.version) for d in distributions())
    homes = [_HOME, *map(sysconfig.get_path, ("stdlib", "purelib", "platlib", "scripts"))]
    named = {
        getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.copy().values()
    }
    files = sorted(Path(name).absolute() for name in named if isinstance(name, str))
    loose = [file for file in files if not any(map(file.is_relative_to, homes)) and file.is_file()]
    return _digest(repr((installed, [_digest(file.read_bytes()) for file in loose])).encode())


class Keys:
    """Digests of settings, arrays and logs, for one run.

    What a user's object will do can't be read from it, so unless its identity is declared, it
    gets a key that no other run shares.
    """

    def __init__(self) -> None:
        # Holding each object keeps its id from being reused.
        self._known: dict[int, tuple[Any, str]] = {}
        self._declared: set[int] = set()

    def of(self, *parts: Any) -> str:
        return _digest(repr((code_version(), self._describe(parts))).encode())

    def declare(self, thing: Any, identity: str) -> None:
        self._known[id(thing)] = thing, identity
        self._declared.add(id(thing))

    def is_declared(self, thing: Any) -> bool:
        return id(thing) in self._declared

    def _describe(self, part: Any) -> Any:
        if known := self._known.get(id(part)):
            return known[1]
        if part is None or isinstance(part, str | bytes | int | float):
            return part
        if isinstance(part, np.generic):
            return part.item()
        if isinstance(part, np.ndarray) and part.dtype != object:
            return part.dtype.str, part.shape, _digest(part.tobytes())
        if isinstance(part, tuple | list):
            return [self._describe(member) for member in part]
        if isinstance(part, Mapping):
            return [(name, self._describe(value)) for name, value in part.items()]
        kind = type(part)
        ours = kind.__module__.startswith("shillscan.")
        if ours and hasattr(part, "fingerprint"):
            identity = part.fingerprint()
        elif ours and isinstance(part, Settings):
            return kind.__qualname__, self._describe(dict(part))
        elif ours and is_dataclass(part):
            compared = [getattr(part, field.name) for field in fields(part) if field.compare]
            return kind.__qualname__, self._describe(compared)
        else:
            identity = secrets.token_hex(16)
        return self._known.setdefault(id(part), (part, identity))[1]
