"""How every kernel is compiled."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from shillscan\.kernels\.(\w+) import", re.MULTILINE)


@cache
def _imported_sources(file: str) -> str:
    """A digest of the kernel modules that this file imports, at any depth."""
    sources: dict[str, str] = {}
    waiting = _IMPORT.findall(Path(file).read_text("utf-8"))
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = Path(__file__).with_name(f"{name}.py").read_text("utf-8")
            waiting += _IMPORT.findall(sources[name])
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


class _Cache(FunctionCache):
    """Numba's own watches only the kernel's file, so an upgrade would keep its old callees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._callees = _imported_sources(function.__code__.co_filename)

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), self._callees

    def save_overload(self, *arguments: Any) -> None:
        """A full disk costs the cache, not the run."""
        try:
            super().save_overload(*arguments)
        except OSError:
            # The index is written first, and may now name the code of an older version.
            with suppress(OSError):
                self.flush()


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    The cache lies beside the source or, if that is read-only, in the user's cache folder. Where
    neither can be written, each run compiles.
    """
    compiled = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile for kernels alone to call, which is quicker: it needs no Python entry point."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, njit(**options)(function))


def inlined(function: Function) -> Function:
    """Paste into each caller, so that vectors stay in registers."""
    return cast(Function, njit(inline="always", error_model="numpy")(function))
