"""The combination that did best against a search that knew it. docs/defences.md has the figures."""

from shillscan.defences.likes import SuspectLikes
from shillscan.defences.robust import InteractionSampling, can_set
from shillscan.models import Recommender


class Recommended(SuspectLikes):
    def harden(self, model: Recommender) -> Recommender:
        return InteractionSampling().harden(model) if can_set(model, "sampler") else model
