"""Digests of a user's own code, of the objects that it uses and of the files that it reads."""

import copyreg
import hashlib
import os
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from shillscan.runs.keys import HOME, digest

_STATELESS = (
    type(threading.Lock()),
    type(threading.RLock()),
    GetSetDescriptorType,
    MemberDescriptorType,
)
_CLASS_MACHINERY = {
    *("_abc_impl", "__slotnames__", "__firstlineno__", "__signature__"),
    *(f"__pydantic_{x}__" for x in ("core_schema", "validator", "serializer", "parent_namespace")),
}
"""Derived from a class's other attributes, and different in each process."""
_CODE = (".py", ".pyc", ".nbi", ".nbc")
_VOLATILE = ("/proc", "/sys")


@cache
def _is_installed(file: str) -> bool:
    """Whether a package's version stands for this file."""
    path = Path(file).absolute()
    homes = str(HOME), sysconfig.get_path("stdlib"), sysconfig.get_path("scripts")
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_packages or any(map(path.is_relative_to, homes))


def _is_loose(name: Any) -> bool:
    """Whether the module of this name is the user's own, or no real module at all."""
    module = sys.modules.get(name)
    if module is None or name == "__main__":
        return True
    if name.partition(".")[0] in sys.builtin_module_names:
        return False
    if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str):
        return not _is_installed(file)
    return "." not in name or _is_loose(name.rpartition(".")[0])


def loose_modules() -> dict[str, str]:
    """A digest of the source of each loaded module that no installed package holds."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in sys.modules.copy().items()
    }
    return {
        name: _file_digest(Path(file))
        for name, file in files.items()
        if isinstance(file, str) and not _is_installed(file) and Path(file).is_file()
    }


def foreign_code_version() -> str:
    """Of every installed package, and of each loaded module that belongs to none."""
    # These names hold the versions. Parsing each package's metadata would take half a second.
    installed = sorted({info.name for home in sys.path for info in Path(home).glob("*-info")})
    return digest(repr((installed, sorted(set(loose_modules().values())))))


def _file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def state_of(thing: Any) -> str | None:
    """A digest of all that the object can reach. None if some of that can't be read.

    A pickle wouldn't do: it names functions and classes, and so misses a notebook's new version
    of one, and a change to a global variable.
    """
    # Reducing a user's object runs their code, which may raise anything.
    with suppress(Exception):
        return _Walk().describe(thing)
    return None


class _Walk:
    def __init__(self) -> None:
        self._met: dict[int, tuple[Any, str]] = {}

    def describe(self, part: Any) -> str:
        kind = type(part)
        if kind is str:
            # It may be the name of a variable that the code reads.
            return repr((part, os.environ.get(part) if part.isidentifier() else None))
        if kind in (bytes, bytearray):
            return digest(part)
        if part is None or kind in (bool, int, float, complex):
            return repr(part)
        if id(part) not in self._met:
            self._met[id(part)] = part, f"cycle {kind.__qualname__}"
            members = [self.describe(member) for member in self._members(part)]
            if kind in (set, frozenset):
                members.sort()
            self._met[id(part)] = part, digest(repr((kind.__qualname__, members)))
        return self._met[id(part)][1]

    def _members(self, part: Any) -> Any:
        kind = type(part)
        if kind in (tuple, list, set, frozenset):
            return part
        if kind in (dict, MappingProxyType):
            return list(part.items())
        if isinstance(part, _STATELESS):
            return []
        if isinstance(part, ModuleType):
            return [part.__name__]
        if isinstance(part, type):
            return _class_members(part)
        if kind is FunctionType:
            return _function_members(part)
        if kind is CodeType:
            return (
                part.co_code,
                part.co_exceptiontable,
                part.co_consts,
                part.co_names,
                part.co_varnames,
            )
        if kind is MethodType:
            return part.__func__, part.__self__
        if isinstance(part, property):
            return part.fget, part.fset
        if isinstance(part, cached_property):
            return [part.func]
        # As of a static method, a cached function or a compiled one.
        if callable(wrapped := getattr(part, "__wrapped__", None)):
            return [wrapped]
        if kind in copyreg.dispatch_table:
            reduced: Any = copyreg.dispatch_table[kind](part)
        else:
            reduced = part.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        return [list(member) if isinstance(member, Iterator) else member for member in reduced]


def _class_members(kind: type) -> list[Any]:
    if not _is_loose(kind.__module__):
        return [kind.__module__, kind.__qualname__]
    own = [entry for entry in vars(kind).items() if entry[0] not in _CLASS_MACHINERY]
    return [kind.__qualname__, kind.__bases__, *own]


def _function_members(function: FunctionType) -> list[Any]:
    code, space = function.__code__, function.__globals__
    loose = _is_loose(space.get("__name__"))
    members = [space.get("__name__"), code.co_qualname]
    # A library's decorator keeps the user's function in its closure.
    if loose or "<locals>" in code.co_qualname:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        members += [cells, function.__defaults__, function.__kwdefaults__, vars(function)]
    if not loose:
        return members
    names = sorted(_names_in(code))
    modules = [sys.modules[name] for name in names if name in sys.modules]
    return [*members, code, *_variables(space, names, [*cells, *modules])]


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*inner)


def _variables(home: dict[str, Any], names: list[str], others: list[Any]) -> list[Any]:
    """What these names stand for, in a module and in the user's modules that it reaches."""
    found, spaces = [], [home]
    for space in spaces:
        named = {name: space[name] for name in names if name in space}
        found.append(named)
        for value in (*named.values(), *others):
            own = isinstance(value, ModuleType) and _is_loose(value.__name__)
            if own and not any(vars(value) is known for known in spaces):
                spaces.append(vars(value))
    return found


_watchers: list[list[tuple[Any, ...]]] = []


@cache
def _listen() -> None:
    """Once, because a hook can't be removed."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if _watchers and event == "open":
            for opened in _watchers:
                opened.append(arguments)

    sys.addaudithook(hear)


@contextmanager
def files_read() -> Iterator[list[str]]:
    """Gets, as the block ends, a digest of each file that Python opened in it only to read."""
    _listen()
    opened: list[tuple[Any, ...]] = []
    digests: list[str] = []
    _watchers.append(opened)
    try:
        yield digests
    finally:
        _watchers[:] = [other for other in _watchers if other is not opened]
    writes: dict[Path, bool] = {}
    for name, _, flags in opened:
        if not isinstance(name, int):
            file = Path(os.fsdecode(name)).absolute()
            writes[file] = writes.get(file, False) or bool(flags & (os.O_WRONLY | os.O_RDWR))
    for file in sorted(file for file, written in writes.items() if not written):
        skipped = file.suffix in _CODE or any(map(file.is_relative_to, _VOLATILE))
        with suppress(OSError):
            if not skipped and not _is_installed(str(file)) and file.is_file():
                digests.append(_file_digest(file))
