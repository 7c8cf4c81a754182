"""The share of a study that one run is asked for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from shillscan.errors import InputError
from shillscan.settings import look_up
from shillscan.studies.declaration import Declaration, Part, applies, check_setting
from shillscan.studies.grid import UNSET, Block, spelled, takes

_ON_DEVICE = ("model.device", "attack.device")


def select(
    study: Declaration,
    names: Sequence[str],
    only: Mapping[str, Sequence[Any]],
    seeds: int | None,
    settings: Mapping[str, Any],
) -> list[Part]:
    """`only` narrows the axes of the parts that have them, and `settings` overrule the file's."""
    parts = [look_up("part", name, study.parts) for name in names or study.parts]
    if seeds is not None and not 1 <= seeds <= 10_000:
        raise InputError(f"--seeds can't be {seeds}: it is from 1 to 10,000.")
    for axis, wanted in only.items():
        look_up("axis in --only", axis, {name: None for part in parts for name in part.values})
        blocks = [block for part in parts if axis in part.values for block in part.blocks]
        choices = [value for block in blocks for value in block.get(axis, UNSET)]
        for value in wanted:
            if not any(_same(choice, value) for choice in choices):
                look_up(f"{axis} in --only", spelled(value), dict.fromkeys(map(spelled, choices)))

    narrowed = (
        replace(
            part,
            seeds=seeds or part.seeds,
            blocks=tuple(filter(None, (_narrow(block, part, only) for block in part.blocks))),
        )
        for part in parts
    )
    parts = [part for part in narrowed if part.blocks]
    if not parts:
        raise InputError("No cell has all the values that --only names.")
    for key, value in settings.items():
        check_setting(key, parts)
        parts = [_with_setting(p, key, value) if applies(key, p) else p for p in parts]
    return parts


def on_gpu(parts: Sequence[Part]) -> list[Part]:
    """Each of our models and attackers that can use a GPU does."""
    placed = []
    for part in parts:
        for key in _ON_DEVICE:
            if key not in part.values and any(takes(b, key, own=False) for b in part.blocks):
                part = _with_setting(part, key, "cuda")
        placed.append(part)
    if not any(key in part.values for part in placed for key in _ON_DEVICE):
        raise InputError("Nothing in these parts runs on a GPU. Leave out --device cuda.")
    return placed


def _with_setting(part: Part, key: str, value: Any) -> Part:
    return replace(part, blocks=tuple({**block, key: (value,)} for block in part.blocks))


def _narrow(block: Block, part: Part, only: Mapping[str, Sequence[Any]]) -> Block | None:
    narrowed = dict(block)
    for axis in only.keys() & part.values:
        values = block.get(axis, UNSET)
        kept = tuple(v for v in values if any(_same(v, wanted) for wanted in only[axis]))
        if not kept:
            return None
        if axis in block:
            narrowed[axis] = kept
    return narrowed


def _same(declared: Any, wanted: Any) -> bool:
    """So that ``0.10`` on the command line finds ``0.1``."""
    with suppress(ValueError):
        if type(declared) in (int, float):
            return declared == float(spelled(wanted))
    return spelled(declared) == spelled(wanted)
