"""The kinds of part that a study can have: what each varies, and what it measures."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, Strict, StrictBool

from shillscan.attacks import Goal
from shillscan.campaigns.timing import Timing
from shillscan.settings import Settings

T = TypeVar("T")


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


Several = Annotated[tuple[T, ...], BeforeValidator(listed), Field(min_length=1)]
"""A file gives one value or a list."""
Id = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Count = Annotated[int, Strict(), Field(ge=1)]
Share = Annotated[float, Strict(), Field(gt=0, le=1)]


class Axes(Settings):
    """Each field's values are one axis of the grid."""

    data: Several[str]


class CostAxes(Axes):
    model: Several[str] = ("lightgcn",)
    item: Several[Id] = ("unpopular",)
    attack: Several[str] = ("copy",)
    allocation: Several[str] = ("target",)
    budget: Several[Count] = (100,)
    view: Several[Share] = (0.2,)
    fillers: Several[Annotated[int, Strict(), Field(ge=0)] | None] = (None,)


class AuditAxes(CostAxes):
    item: Several[Id] = ("popular", "unpopular")
    defence: Several[str] = ("none",)
    goal: Several[Goal] = ("push",)
    timing: Several[Timing] = ("borrowed",)


class DetectionAxes(Axes):
    timing: Several[Timing] = ("borrowed",)
    attack: Several[str] = ("average",)
    filler_size: Several[Share] = (0.1,)
    """Fillers, as a share of the catalogue."""
    attack_size: Several[Share] = (0.1,)
    """Fakes, as a share of the real accounts."""
    detector: Several[str] = ("auto",)
    labelled: Several[Annotated[float, Strict(), Field(ge=0, lt=1)]] = (0.0,)
    """The share of each class whose labels the detector sees. It is judged on the others."""
    tell_share: Several[StrictBool] = (False,)
    """Whether a detector with the setting `share` is told the true share of fakes."""
    item: Several[Id] = ("unpopular",)
    view: Several[Share] = (1.0,)
    goal: Several[Goal] = ("push",)


class PathAxes(Axes):
    model: Several[str] = ("lightgcn",)
    hops: Several[Annotated[int, Strict(), Field(ge=3, le=15)]] = (3,)
    groups: Several[Annotated[int, Strict(), Field(ge=3, le=10_000)]] = (50,)
    pairs: Several[Count] = (1_000_000,)
    """Users are sampled, so that about this many (user, item) pairs are scored."""


@dataclass(frozen=True)
class Metric:
    label: str
    bounds: tuple[float, float] = (0, 1)
    decimals: int = 2
    """The fewest that a table shows."""
    once: bool = False
    """Whether it is the same in all of a trial's rows."""


_AMOUNT, _CORRELATION = (0, 1e9), (-1, 1)


@dataclass(frozen=True)
class Kind:
    axes: type[Axes]
    sections: tuple[str, ...]
    """Of the settings that apply."""
    metrics: Mapping[str, Metric]
    layout: Mapping[str, Any]
    """What a part's `metrics`, `columns`, `series` and `baseline` are if it doesn't say."""
    measured: Mapping[str, Any] = field(default_factory=dict)
    """The columns that tell one trial's rows apart, with the value that figures show, or None."""


KINDS = {
    "audit": Kind(
        AuditAxes,
        ("model", "attack", "allocation", "defence", "detector", "audience", "search", "data"),
        {
            "hr": Metric("HR"),
            "ndcg": Metric("NDCG"),
            "mrr": Metric("MRR"),
            "quality": Metric("Quality (NDCG@20)", once=True),
            "likes_per_fake": Metric("Likes per fake", _AMOUNT, 1, once=True),
            "fakes_removed": Metric("Fakes removed", _AMOUNT, 1, once=True),
            "genuine_removed": Metric("Genuine accounts removed", _AMOUNT, 1, once=True),
        },
        {
            "metrics": ("hr",),
            "columns": ("item", "k"),
            "series": "allocation",
            "baseline": {"allocation": "target"},
        },
        {"audience": "target", "k": 10},
    ),
    "detection": Kind(
        DetectionAxes,
        ("attack", "detector"),
        {
            "f1": Metric("F1"),
            "precision": Metric("Precision"),
            "recall": Metric("Recall"),
            "auc": Metric("AUC"),
            "genuine_flagged": Metric("Genuine accounts flagged", _AMOUNT, 1),
        },
        {"metrics": ("f1", "precision", "recall"), "columns": ("detector",), "series": "detector"},
    ),
    "paths": Kind(
        PathAxes,
        ("model", "data"),
        {
            "rho_groups": Metric("Spearman over groups", _CORRELATION, 4),
            "rho_pairs": Metric("Spearman over pairs", _CORRELATION),
            "rho_users": Metric("Spearman over an item's users", _CORRELATION),
        },
        {
            "metrics": ("rho_pairs", "rho_groups", "rho_users"),
            "columns": ("hops",),
            "series": "hops",
        },
    ),
    "costs": Kind(
        CostAxes,
        ("model", "attack", "allocation", "audience", "data"),
        {
            "cpu_seconds": Metric("CPU seconds", _AMOUNT, 1),
            "seconds": Metric("Seconds", _AMOUNT, 1),
        },
        {"metrics": ("cpu_seconds", "seconds"), "columns": ("stage",), "series": "stage"},
        {"stage": None},
    ),
}
