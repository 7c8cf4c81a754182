"""How to repeat an audit: a shell command or, where none can, the call from Python."""

import os
import re
import shlex
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

_LEFT_OUT = ("jobs", "cluster", "out", "read_options")
"""Results don't depend on the first four, and the last is unpacked."""
_REPEATED = ("model", "attack", "allocation", "defence", "item", "budget")
_PAIRS = {"settings": "--set", "where": "--where"}
_COLLECTIONS = list | tuple | range | np.ndarray | pd.Series | pd.Index
_MOST_SPELLED = 100
"""A longer list counts as an object."""


class _UnwritableError(Exception):
    """The value can't be given on a command line, or can't be spelled in Python."""


def how_to_repeat(arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The ``repeat`` entry of run.json, from the arguments of `audit`.

    ``command`` and its unquoted ``words`` are None if the arguments in ``python_only`` can't be
    given on a command line. In ``python``, each of the ``objects`` stands as a bare name.
    """
    arguments = {**arguments, **arguments["read_options"]}
    given = {
        name: value
        for name, value in arguments.items()
        if name not in _LEFT_OUT and not _is_default(value, defaults.get(name))
    }
    words, call, python_only, objects = ["shillscan", "audit"], [], [], []
    for name, value in sorted(given.items(), key=lambda pair: pair[0] != "source"):
        shown = "log" if name == "source" else name
        try:
            words += _words(name, value, given)
        except (_UnwritableError, AttributeError, TypeError, ValueError):
            # The audit itself refuses a malformed value, with a better message.
            python_only.append(shown)
        try:
            spelled = repr(_literal(value))
        except _UnwritableError:
            objects.append(spelled := shown)
        call.append(spelled if name == "source" else f"{name}={spelled}")
    return {
        "command": None if python_only else " ".join(map(_quoted, words)),
        "words": None if python_only else words,
        "python": f"shillscan.audit({', '.join(call)})",
        "python_only": python_only,
        "objects": objects,
    }


def _is_default(value: Any, default: Any) -> bool:
    if value is None or (isinstance(value, dict) and not value):
        return True
    return isinstance(value, str | Real) and value == default


def _words(name: str, value: Any, given: Mapping[str, Any]) -> list[str]:
    option = f"--{name.replace('_', '-')}"
    if name == "source":
        return [f"./{path}" if (path := _text(value)).startswith("-") else path]
    if isinstance(value, bool | np.bool_):
        return [option if value else f"--no-{option[2:]}"]
    if name == "scale":
        # With an exponent, a negative number would be taken for an option.
        return [option, *(np.format_float_positional(float(end), trim="-") for end in value)]
    if name in _PAIRS:
        typed = not all(isinstance(one, str) for one in value.values())
        if name == "settings" and typed and _names_own_code(given):
            raise _UnwritableError  # The user's code would get text in place of these values.
        option, texts = _PAIRS[name], [_pair(*entry) for entry in value.items()]
    elif name in _REPEATED:
        texts = [_text(one) for one in _each(value)]
    elif name == "like_events" and not isinstance(value, str):
        if any("," in _text(event) for event in value):
            raise _UnwritableError
        texts = [",".join(map(_text, value))]
    else:
        texts = [_text(value)]
    return [
        word
        for text in texts
        for word in ([f"{option}={text}"] if text.startswith("-") else [option, text])
    ]


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, _COLLECTIONS) else [value]


def _names_own_code(given: Mapping[str, Any]) -> bool:
    methods = (one for name in ("model", "attack", "defence") for one in _each(given.get(name)))
    return any(isinstance(method, str) and ":" in method for method in methods)


def _text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str | Real) and "\0" not in str(value):
        return str(value)
    raise _UnwritableError


def _pair(key: Any, value: Any) -> str:
    parts = _text(key), _text(value)
    if "=" in parts[0] or any(part != part.strip() for part in parts):
        raise _UnwritableError
    return "=".join(parts)


def _literal(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {_literal(key): _literal(one) for key, one in value.items()}
    if isinstance(value, list | tuple | range) and len(value) <= _MOST_SPELLED:
        return (tuple if isinstance(value, tuple) else list)(map(_literal, value))
    raise _UnwritableError


def _quoted(word: str) -> str:
    """For bash and zsh. Characters that wouldn't survive copying from a page are spelled out."""
    if not word.isprintable():
        return "$'" + re.sub(r"[^\w ./=-]", _bytes, word) + "'"
    # zsh expands a bare =name to a program's path.
    return f"''{shlex.quote(word)}" if word.startswith("=") else shlex.quote(word)


def _bytes(match: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(match[0]))
