"""Keys that change whenever anything that a result depends on does."""

import hashlib
import platform
import secrets
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from shillscan.settings import Settings

HOME = Path(__file__).parents[1]
_PACKAGES = (
    *("shillscan", "numpy", "scipy", "numba", "pandas", "duckdb", "scikit-learn"),
    *("xgboost", "xgboost-cpu", "torch"),
)
_ONLY_SHOW = ("cli", "report")


def digest(data: bytes | str) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:32]


@cache
def versions() -> dict[str, str]:
    """Of Python, of the libraries that compute for us, and of our own source."""
    found = {"Python": ".".join(platform.python_version_tuple()[:2])}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package).partition("+")[0]
    files = [f for f in HOME.rglob("*.py") if f.relative_to(HOME).parts[0] not in _ONLY_SHOW]
    sources = sorted(digest(file.read_text("utf-8")) for file in files)
    return found | {"shillscan source": digest(repr(sources))[:16]}


def is_ours(thing: Any) -> bool:
    return type(thing).__module__.startswith("shillscan.")


class Keys:
    """Digests of settings, arrays and logs, for one run.

    What a user's object will do can't be read from it, so unless its identity is declared, it
    gets a key that no other run shares.
    """

    def __init__(self) -> None:
        # Holding each object keeps its id from being reused.
        self._declared: dict[int, tuple[Any, str]] = {}
        self._strangers: dict[int, tuple[Any, str]] = {}
        self._fingerprints: WeakKeyDictionary[Any, str] = WeakKeyDictionary()

    def of(self, *parts: Any) -> str:
        return digest(repr((versions(), self._describe(parts, []))))

    def declare(self, thing: Any, identity: str) -> None:
        self._declared[id(thing)] = thing, identity

    def is_lasting(self, thing: Any) -> bool:
        """Whether a later run can give it the same key."""
        strangers: list[Any] = []
        self._describe(thing, strangers)
        return not strangers

    def _describe(self, part: Any, strangers: list[Any]) -> Any:
        if declared := self._declared.get(id(part)):
            return declared[1]
        # Exact types, since a user's model may well be a subclass of tuple or dict.
        kind, ours = type(part), is_ours(part)
        if part is None or kind in (str, bytes, bool, int, float):
            return part
        if isinstance(part, np.generic):
            return part.item()
        if kind is np.ndarray and not part.dtype.hasobject:
            return part.dtype.str, part.shape, digest(part.tobytes())
        if kind in (tuple, list) or (ours and isinstance(part, tuple)):
            return [self._describe(member, strangers) for member in part]
        if kind is dict:
            return tuple(self._describe(entry, strangers) for entry in part.items())
        if ours and hasattr(part, "fingerprint"):
            if part not in self._fingerprints:
                self._fingerprints[part] = part.fingerprint()
            return self._fingerprints[part]
        if ours and isinstance(part, Settings):
            return repr(kind), self._describe(dict(part), strangers)
        if ours and is_dataclass(part):
            compared = [getattr(part, field.name) for field in fields(part) if field.compare]
            return repr(kind), self._describe(compared, strangers)
        strangers.append(part)
        return self._strangers.setdefault(id(part), (part, secrets.token_hex(16)))[1]
