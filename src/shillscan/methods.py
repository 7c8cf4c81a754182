"""Find a model, attack or detector: built in, or the user's own."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from shillscan.errors import InputError
from shillscan.settings import Settings, look_up


def build_methods(
    kind: str, choices: Sequence[Any], registry: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """A method for each choice, by the name that results give it.

    A choice is a name in the registry, ``module:callable``, or an object, which is used as it is.
    A setting goes to every choice that has it, and is an error if none does.
    """
    methods, used = {}, set[str]()
    factories = [find_factory(kind, choice, registry) for choice in choices]
    for choice, factory in zip(choices, factories, strict=True):
        if factory is None:
            name = getattr(choice, "__name__", type(choice).__name__)
            while name in methods:
                name += "'"
            methods[name] = choice
        elif isinstance(factory, type) and issubclass(factory, Settings):
            own = {key: value for key, value in settings.items() if key in factory.model_fields}
            methods[choice] = factory.parse(own if len(choices) > 1 else settings, f"{kind}.")
            used.update(own)
        else:
            try:
                methods[choice] = factory(**settings)
            except TypeError as error:
                raise InputError(f"Can't build the {kind} {choice}: {error}.") from None
            used.update(settings)
    if unused := sorted(set(settings) - used):
        raise InputError(f"Unknown setting {kind}.{unused[0]}: no chosen {kind} has it.")
    return methods


def describe_method(method: Any) -> Any:
    """A method's settings, for the record of a run."""
    if isinstance(method, Settings):
        return method.model_dump()
    if hasattr(method, "detector"):
        return describe_method(method.detector)
    return getattr(method, "given_settings", type(method).__qualname__)


def find_factory(kind: str, choice: Any, registry: Mapping[str, Any]) -> Any:
    """What a name or ``module:callable`` stands for. None for any other object."""
    if not isinstance(choice, str):
        return None
    if ":" not in choice:
        return look_up(kind, choice, registry)
    if (module := choice.rpartition(":")[0]).endswith(".py"):
        raise InputError(f"Name the {kind}'s module, not its file: {Path(module).stem}:NAME.")
    # As with ``python -m``, a module beside the user's data can be named.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return resolve_name(choice)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Can't load the {kind} {choice}: {cause}.") from error
