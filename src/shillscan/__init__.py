"""Find fake accounts in an interaction log, and audit a recommender's exposure to them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shillscan.errors import InputError

if TYPE_CHECKING:
    from shillscan.api.audit import audit
    from shillscan.api.defend import defend
    from shillscan.api.demo import demo
    from shillscan.api.exposure import exposure
    from shillscan.api.fetch import fetch
    from shillscan.api.inject import inject
    from shillscan.api.inspect import inspect
    from shillscan.api.open_run import open_run
    from shillscan.api.scan import scan
    from shillscan.api.study import study
    from shillscan.log import Log, generate_log, read_log

__all__ = [
    "InputError",
    "Log",
    "audit",
    "defend",
    "demo",
    "exposure",
    "fetch",
    "generate_log",
    "inject",
    "inspect",
    "open_run",
    "read_log",
    "scan",
    "study",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'shillscan' has no attribute {name!r}")
    home = "log" if name in ("Log", "generate_log", "read_log") else f"api.{name}"
    return getattr(import_module(f"shillscan.{home}"), name)


def __dir__() -> list[str]:
    return __all__
