"""Validated settings, and methods looked up by name."""

from collections.abc import Collection, Mapping
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from shillscan.errors import InputError

T = TypeVar("T")


class Settings(BaseModel):
    """Frozen, validated fields. A method (model, attack, detector) is its own settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Build from a user's values. `prefix` is how the user spells these keys: ``model.``."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problem = error.errors()[0]
            key = prefix + ".".join(map(str, problem["loc"][:1]))
            if problem["type"] == "extra_forbidden":
                known = ", ".join(prefix + name for name in cls.model_fields) or "none"
                raise InputError(f"Unknown setting {key}. Known settings: {known}.") from None
            reason = problem["msg"].removeprefix("Value error, ")
            if not problem["loc"]:
                raise InputError(reason) from None
            raise InputError(f"{key} can't be {problem['input']!r}: {reason}.") from None


def split_sections(
    settings: Mapping[str, Any] | None, sections: Collection[str]
) -> dict[str, dict[str, Any]]:
    """Sort ``{"model.loss": "bce"}`` into ``{"model": {"loss": "bce"}, ...}``."""
    grouped: dict[str, dict[str, Any]] = {section: {} for section in sections}
    for key, value in (settings or {}).items():
        section, _, name = key.partition(".")
        if section not in grouped or not name:
            starts = ", ".join(f"{known}." for known in sections)
            raise InputError(f"Unknown setting {key}. A setting here starts with one of: {starts}")
        grouped[section][name] = value
    return grouped


def look_up(kind: str, name: str, registry: Mapping[str, T]) -> T:
    """The registry's entry, or an error that lists the choices."""
    if name not in registry:
        raise InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(registry)}.")
    return registry[name]
