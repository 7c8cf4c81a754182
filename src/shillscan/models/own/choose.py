"""From names, factories and objects to recommenders."""

import ast
import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from shillscan.errors import InputError
from shillscan.methods import find_factory, is_code, is_settings, name_of, parameters_of, takes
from shillscan.models.own.model import OwnModel
from shillscan.models.protocol import Recommender


def build_models(
    choices: Sequence[Any], registry: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Recommender]:
    """A setting goes to every choice that has it, and is an error if none does."""
    models: dict[str, Recommender] = {}
    used = set[str]()
    for choice in choices:
        source = find_factory("model", choice, registry) if isinstance(choice, str) else choice
        name = choice if isinstance(choice, str) else _name(choice)
        while name in models:
            name += "'"
        own = {key: value for key, value in settings.items() if takes(source, key)}
        used.update(own)
        if is_settings(source):
            given = own if len(choices) > 1 else settings
            source = source.parse(given, "model.")
        if hasattr(source, "settle") and not isinstance(source, type):
            models[name] = source
        elif is_code(source):
            own = {key: _typed(source, key, value) for key, value in own.items()}
            models[name] = OwnModel(name, source, own)
        else:
            models[name] = OwnModel(name, partial(copy.deepcopy, source), {})
    if unused := sorted(set(settings) - used):
        raise InputError(f"Unknown setting model.{unused[0]}: no chosen model has it.")
    for model in models.values():
        if isinstance(model, OwnModel):
            model.try_building()
    return models


def _name(choice: Any) -> str:
    name = getattr(choice.func if isinstance(choice, partial) else choice, "name", None)
    return name if name and isinstance(name, str) else name_of(choice)


def _typed(factory: Callable[..., Any], key: str, value: Any) -> Any:
    """The command line gives text: numbers and truth values become what they spell."""
    parameter = parameters_of(factory).get(key)
    is_text = parameter and (parameter.annotation in (str, "str") or type(parameter.default) is str)
    if isinstance(value, str) and not is_text:
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    return value
