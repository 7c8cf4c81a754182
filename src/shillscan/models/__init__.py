"""Recommenders, and the metrics of their rankings."""

from collections.abc import Mapping, Sequence
from typing import Any

from shillscan.models.als import ALS
from shillscan.models.ease import EASE
from shillscan.models.factorisation import Factors, LightGCN, MatrixFactorisation
from shillscan.models.itemknn import ItemKNN
from shillscan.models.ncf import NeuMF
from shillscan.models.own.adapters import ImplicitModel, LensKitModel
from shillscan.models.own.choose import build_models
from shillscan.models.own.model import OwnModel
from shillscan.models.protocol import Recommender, Scorer
from shillscan.models.userknn import UserKNN

MODELS = {
    "lightgcn": LightGCN,
    "mf": MatrixFactorisation,
    "ncf": NeuMF,
    "als": ALS,
    "ease": EASE,
    "itemknn": ItemKNN,
    "userknn": UserKNN,
}

__all__ = [
    "ALS",
    "EASE",
    "MODELS",
    "Factors",
    "ImplicitModel",
    "ItemKNN",
    "LensKitModel",
    "LightGCN",
    "MatrixFactorisation",
    "NeuMF",
    "Recommender",
    "Scorer",
    "UserKNN",
    "choose_models",
    "model_warnings",
]


def choose_models(choices: Sequence[Any], settings: Mapping[str, Any]) -> dict[str, Recommender]:
    """A recommender for each choice, by the name that results give it.

    A choice is a name in `MODELS`, ``module:factory``, a factory or a model. `settings` are the
    ``model.*`` values.
    """
    return build_models(choices, MODELS, settings)


def model_warnings(models: Mapping[str, Recommender]) -> list[str]:
    """Doubts about the output of the user's own models, from all their fits so far."""
    own = [model for model in models.values() if isinstance(model, OwnModel)]
    return [warning for model in own for warning in sorted(model.warnings)]
