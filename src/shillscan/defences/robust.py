"""Defences that change how the model is trained."""

from typing import Any

from pydantic import Field

from shillscan.defences.protocol import NoDefence
from shillscan.errors import InputError
from shillscan.models import Recommender
from shillscan.settings import Settings


def can_set(model: Recommender, name: str) -> bool:
    return isinstance(model, Settings) and name in type(model).model_fields


def _with(model: Any, needs: str, **settings: Any) -> Recommender:
    if not all(can_set(model, name) for name in settings):
        raise InputError(f"it changes how a model is trained, and works only with {needs}")
    return model.model_copy(update=settings)


class InteractionSampling(NoDefence):
    """Draw users in proportion to their likes, so that a short profile has little say."""

    def harden(self, model: Recommender) -> Recommender:
        return _with(model, "lightgcn, mf and ncf", sampler="interactions")


class APR(NoDefence):
    """He et al., "Adversarial Personalized Ranking for Recommendation" (SIGIR 2018)."""

    radius: float = Field(0.5, gt=0, le=100)

    def harden(self, model: Recommender) -> Recommender:
        return _with(model, "lightgcn and mf", adversarial=self.radius)


class PamaCF(APR):
    """APR with a radius for each user.

    Zhang et al., "Understanding and Improving Adversarial Collaborative Filtering for Robust
    Recommendation" (NeurIPS 2024).
    """

    personal: float = Field(2, gt=0, le=100)
    """The most that a user's radius is multiplied by."""

    def harden(self, model: Recommender) -> Recommender:
        return _with(model, "lightgcn and mf", adversarial=self.radius, personal=self.personal)
