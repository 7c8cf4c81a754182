"""Find a model, attack or detector: built in, or the user's own."""

import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from shillscan.errors import InputError
from shillscan.settings import Settings, look_up

_HOME = Path(__file__).parent


def build_methods(
    kind: str, choices: Sequence[Any], registry: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """A method for each choice, by the name that results give it.

    A choice is a name in the registry, ``module:callable``, or what that could stand for. A class,
    or a function that needs no argument but settings, is called to make the method. A setting goes
    to every choice that has it, and is an error if none does.
    """
    methods, used = {}, set[str]()
    for choice in choices:
        if isinstance(choice, str):
            name, source = choice, find_factory(kind, choice, registry)
        else:
            name, source = name_of(choice), choice
            while name in methods or name in registry:
                name += "'"
        own = {key: value for key, value in settings.items() if takes(source, key)}
        used.update(own)
        if is_settings(source):
            methods[name] = source.parse(own if len(choices) > 1 else settings, f"{kind}.")
        elif _is_maker(source, own):
            with blamed(f"The {kind} {name} can't be built"):
                methods[name] = source(**own)
        else:
            methods[name] = partial(source, **own) if own else source
    if unused := sorted(set(settings) - used):
        raise InputError(f"Unknown setting {kind}.{unused[0]}: no chosen {kind} has it.")
    return methods


def name_of(thing: Any) -> str:
    thing = thing.func if isinstance(thing, partial) else thing
    return getattr(thing, "__name__", type(thing).__name__)


def is_settings(source: Any) -> bool:
    return isinstance(source, type) and issubclass(source, Settings)


def is_code(source: Any) -> bool:
    # Being callable isn't enough: the models of PyTorch and LensKit are too.
    return isinstance(source, type | partial) or inspect.isroutine(source)


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    """Empty for compiled functions that don't declare theirs."""
    with suppress(ValueError):
        return inspect.signature(function).parameters
    return {}


def _parameters(source: Any) -> list[inspect.Parameter]:
    return list(parameters_of(source).values()) if is_code(source) else []


def takes(source: Any, key: str) -> bool:
    if is_settings(source):
        return key in source.model_fields
    return any(p.name == key or p.kind is p.VAR_KEYWORD for p in _parameters(source))


def _is_maker(source: Any, settings: Mapping[str, Any]) -> bool:
    wanting = any(
        p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD and p.name not in settings
        for p in _parameters(source)
    )
    return isinstance(source, type) or (is_code(source) and not wanting)


@contextmanager
def blamed(lead: str) -> Iterator[None]:
    """Report an error in the user's code as bad input, with their file and line."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(_HOME)]
        # The last line of the file that was called, rather than the depths of a library.
        lines = [frame for frame in theirs if frame.filename == theirs[0].filename][-1:]
        place = "".join(f" ({Path(line.filename).name}, line {line.lineno})" for line in lines)
        raise InputError(f"{lead}: {type(error).__name__}: {error}{place}") from error


def describe_method(method: Any) -> Any:
    """A method's settings, for the record of a run."""
    if isinstance(method, Settings):
        return method.model_dump()
    for wrapped in ("detector", "own"):
        if type(method).__module__.startswith("shillscan.") and hasattr(method, wrapped):
            return describe_method(getattr(method, wrapped))
    return getattr(method, "given_settings", name_of(method))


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
