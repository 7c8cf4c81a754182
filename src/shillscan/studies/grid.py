"""Grids as mappings from each axis to its values, and which settings reach which methods.

An axis whose name has a dot, such as ``model.loss``, is a setting.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import Any

from shillscan.attacks import ATTACKS
from shillscan.auditing.holdout import DataSettings
from shillscan.campaigns.allocation import ALLOCATIONS
from shillscan.campaigns.grid import WORST_CASE
from shillscan.campaigns.scenario import AudienceSettings
from shillscan.defences import DEFENCES
from shillscan.detectors import DETECTORS
from shillscan.methods import find_factory
from shillscan.models import MODELS
from shillscan.search.effort import SearchSettings
from shillscan.settings import Settings

Block = Mapping[str, tuple[Any, ...]]
UNSET = ("default",)
"""The values of a setting that only other blocks of the part have."""

_REGISTRIES: dict[str, Mapping[str, Any]] = {
    "model": MODELS,
    "attack": {"none": None, **ATTACKS, WORST_CASE: SearchSettings},
    "allocation": ALLOCATIONS,
    "defence": {**DEFENCES, "scan": DETECTORS["auto"], **DETECTORS},
    "detector": DETECTORS,
}


def is_setting(axis: str) -> bool:
    return "." in axis


def spelled(value: Any) -> str:
    """A value as a file or a command would write it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def split(block: Block, whole: Collection[str] = ()) -> Iterator[Block]:
    """Blocks with one value on every axis, except those that are left `whole`."""
    choices = [
        [values] if axis in whole else [(value,) for value in values]
        for axis, values in block.items()
    ]
    return (dict(zip(block, chosen, strict=True)) for chosen in product(*choices))


def labels(block: Block, whole: Collection[str] = ()) -> dict[str, Any]:
    """The columns that name a split block in the results. Settings may be of any type, so text."""
    return {
        axis: spelled(values[0]) if is_setting(axis) else values[0]
        for axis, values in block.items()
        if axis not in whole
    }


def describe(names: Mapping[str, Any]) -> str:
    return ", ".join(f"{axis} {spelled(value)}" for axis, value in names.items())


def methods(block: Block) -> list[tuple[str, Any]]:
    """What builds each of the block's methods, with the section that its settings are in."""
    found: list[tuple[str, Any]] = [("audience", AudienceSettings), ("data", DataSettings)]
    for axis, registry in _REGISTRIES.items():
        for name in block.get(axis, ()):
            factory = find_factory(axis, name, registry)
            section = "search" if factory is SearchSettings else axis
            if factory is not None:
                found.append(("detector" if factory in DETECTORS.values() else section, factory))
    return found


def takes(block: Block, key: str, *, own: bool = True) -> bool:
    """Whether a method of the block has the setting. `own` answers for the user's functions."""
    wanted, _, name = key.partition(".")
    return any(
        name in factory.model_fields
        if isinstance(factory, type) and issubclass(factory, Settings)
        else own
        for section, factory in methods(block)
        if section == wanted
    )


def settings_of(block: Block) -> dict[str, Any]:
    """A split block's settings, without those that are meant for other methods of its part."""
    return {
        key: values[0] for key, values in block.items() if is_setting(key) and takes(block, key)
    }
