"""A study file, checked key by key."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, Strict, ValidationError

from shillscan.errors import InputError
from shillscan.settings import Settings, look_up
from shillscan.studies.data import DataSet
from shillscan.studies.grid import UNSET, Block, is_setting, labels, methods, spelled, split, takes
from shillscan.studies.kinds import KINDS, Kind, Several, listed

Model = TypeVar("Model", bound=Settings)
Seeds = Annotated[int, Strict(), Field(ge=1, le=10_000)]
Section = dict[str, Any]

_PART_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")
"""It starts the names of the part's files."""
MOST_CELLS = 200_000


class Layout(Settings):
    """How a part's results are shown."""

    title: str = ""
    about: str = ""
    metrics: Several[str]
    """Each gets a table, and the first the figures."""
    columns: Several[str]
    """The axes across a table. The others that vary go down it."""
    series: str
    """The axis that a figure's colours tell apart."""
    x: str | None = None
    """A numeric axis, to draw lines along."""
    baseline: Mapping[str, Any] = {}
    """Each cell is tested against the one that differs from it by having these values."""
    case_study: Annotated[int, Strict(), Field(ge=0, le=8)] = 0
    """How many target users' uplift curves to draw."""


class _File(Settings):
    title: str = ""
    about: str = ""
    seeds: Seeds = 5
    data: Annotated[dict[str, Section], Field(min_length=1)]
    parts: Annotated[dict[str, Section], Field(min_length=1)]


class _Heading(Settings):
    kind: str = "audit"
    seeds: Seeds
    blocks: Several[Section] = ({},)


@dataclass(frozen=True)
class Part:
    name: str
    kind_name: str
    layout: Layout
    seeds: int
    blocks: tuple[Block, ...]
    """The part's cells are those of all its blocks."""

    @property
    def kind(self) -> Kind:
        return KINDS[self.kind_name]

    @cached_property
    def values(self) -> dict[str, list[Any]]:
        """Each axis's values as results give them."""
        axes = dict.fromkeys(axis for block in self.blocks for axis in block)
        return {
            axis: list(
                dict.fromkeys(
                    spelled(value) if is_setting(axis) else value
                    for block in self.blocks
                    for value in block.get(axis, UNSET)
                )
            )
            for axis in axes
        }

    @cached_property
    def cells(self) -> int:
        cells = (labels(cell) for block in self.blocks for cell in split(block))
        return len({frozenset(cell.items()) for cell in cells})


@dataclass(frozen=True)
class Declaration:
    title: str
    about: str
    data: Mapping[str, DataSet]
    parts: Mapping[str, Part]


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where the fault lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def read_study(path: Path) -> Declaration:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} isn't a TOML file: {error}.") from None
    with within(str(path)):
        file = _parse(_File, document)
    data, parts = {}, {}
    for name, section in file.data.items():
        with within(f"{path}, [data.{name}]"):
            data[name] = _parse(DataSet, section)
    for name, section in file.parts.items():
        with within(f"{path}, [parts.{name}]"):
            parts[name] = _part(name, {"seeds": file.seeds} | section, data)
    return Declaration(file.title or path.stem, file.about, data, parts)


def _parse(model: type[Model], values: Section) -> Model:
    _refuse_unknown(values, list(model.model_fields))
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key is also a missing one, and the spelling is the cause.
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        key = ".".join(step for step in problem["loc"] if isinstance(step, str))
        if problem["type"] == "missing":
            raise InputError(f"The key {key} is missing.") from None
        if problem["type"] == "extra_forbidden":
            raise InputError(f"Unknown key {key}.") from None
        raise InputError(f"{key} can't be {problem['input']!r}: {problem['msg']}.") from None


def _refuse_unknown(values: Section, known: list[str]) -> None:
    for key in values:
        if key not in known:
            guess = "".join(f" Did you mean {near}?" for near in get_close_matches(key, known, 1))
            raise InputError(f"Unknown key {key}.{guess} Known keys: {', '.join(known)}.")


def _part(name: str, section: Section, data: Mapping[str, DataSet]) -> Part:
    def among(model: type[Settings]) -> Section:
        return {key: value for key, value in section.items() if key in model.model_fields}

    if not _PART_NAME.fullmatch(name):
        raise InputError("A part's name can hold only small letters, digits, - and _.")
    heading = _parse(_Heading, among(_Heading))
    kind = look_up("kind", heading.kind, KINDS)
    axes = [*kind.axes.model_fields, "set"]
    _refuse_unknown(section, [*_Heading.model_fields, *axes, *Layout.model_fields])
    shared, own, blocks = _flat(section.get("set", {})), [], []
    for changes in heading.blocks:
        _refuse_unknown(changes, axes)
        given = among(kind.axes) | changes
        own.append(_flat(given.pop("set", {})))
        block = {axis: tuple(dict.fromkeys(values)) for axis, values in _parse(kind.axes, given)}
        blocks.append(block | shared | own[-1])
        _check_block(blocks[-1], data)
    part = Part(
        name, heading.kind, _layout(kind, among(Layout), name), heading.seeds, tuple(blocks)
    )
    for key in shared:
        check_setting(key, [part], "set.")
    for settings, block in zip(own, blocks, strict=True):
        for key in settings:
            check_setting(key, [replace(part, blocks=(block,))], "set.")
    _check_layout(part, "baseline" in section)
    return part


def _flat(table: Any, prefix: str = "") -> dict[str, tuple[Any, ...]]:
    """``set.model.loss`` and ``set."model.loss"`` are the same axis."""
    if isinstance(table, dict):
        nested = (_flat(value, f"{prefix}{key}.") for key, value in table.items())
        return {key: values for settings in nested for key, values in settings.items()}
    key = prefix.rstrip(".")
    if not is_setting(key) or table == []:
        raise InputError(
            f"{f'set.{key}'.rstrip('.')} can't be {table!r}. Write settings as "
            'set.model.loss = "bce", with one value or a list.'
        )
    return {key: tuple(listed(table))}


def _layout(kind: Kind, given: Section, name: str) -> Layout:
    defaults = {key: list(v) if isinstance(v, tuple) else v for key, v in kind.layout.items()}
    return _parse(Layout, {"title": name} | defaults | given)


def _check_block(block: Block, data: Mapping[str, DataSet]) -> None:
    methods(block)
    for name in block["data"]:
        look_up("data", name, data)
    if even := [hops for hops in block.get("hops", ()) if hops % 2 == 0]:
        raise InputError(
            f"hops can't be {even[0]}: a path from a user to an item has an odd length."
        )
    if (cells := prod(map(len, block.values()))) > MOST_CELLS:
        raise InputError(f"The grid has {cells:,} cells, and the most is {MOST_CELLS:,}.")


def applies(key: str, part: Part) -> bool:
    section = key.partition(".")[0]
    return section in part.kind.sections and any(takes(block, key) for block in part.blocks)


def check_setting(key: str, parts: list[Part], prefix: str = "") -> None:
    if not any(applies(key, part) for part in parts):
        known = {
            f"{section}.{name}": None
            for part in parts
            for block in part.blocks
            for section, factory in methods(block)
            if section in part.kind.sections
            for name in getattr(factory, "model_fields", ())
        }
        raise InputError(f"Unknown setting {prefix}{key}. Known settings: {', '.join(known)}.")


def _check_layout(part: Part, has_baseline: bool) -> None:
    layout = part.layout
    axes = {**part.values, **part.kind.measured}
    for metric in layout.metrics:
        look_up("metric", metric, part.kind.metrics)
    for key, named in (("columns", layout.columns), ("series", [layout.series])):
        for axis in named:
            look_up(f"axis in {key}", axis, axes)
    if layout.x is not None:
        look_up("axis in x", layout.x, part.values)
        given = [value for block in part.blocks for value in block.get(layout.x, [None])]
        if any(type(value) not in (int, float) for value in given) or layout.x == layout.series:
            raise InputError(f"x can't be {layout.x!r}: it needs numbers, and isn't the series.")
    for axis, value in layout.baseline.items() if has_baseline else ():
        choices = map(spelled, look_up("axis in baseline", axis, part.values))
        look_up(f"baseline {axis}", spelled(value), dict.fromkeys(choices))
    if layout.case_study and part.kind_name != "audit":
        raise InputError("case_study draws uplift curves, which only an audit has.")
