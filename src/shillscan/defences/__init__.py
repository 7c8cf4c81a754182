"""Defences: filter the log, reweight it, or train robustly."""

from shillscan.defences.accounts import MinimumActivity, Suspicion
from shillscan.defences.likes import SuspectLikes
from shillscan.defences.protocol import Defence, NoDefence, Screening
from shillscan.defences.recommended import Recommended
from shillscan.defences.rehearsal import Rehearsal
from shillscan.defences.robust import APR, InteractionSampling, PamaCF

DEFENCES: dict[str, type[NoDefence]] = {
    "none": NoDefence,
    "recommended": Recommended,
    "min-activity": MinimumActivity,
    "suspicion": Suspicion,
    "suspect-likes": SuspectLikes,
    "interactions": InteractionSampling,
    "rehearsal": Rehearsal,
    "apr": APR,
    "pamacf": PamaCF,
}
"""`scan` and each detector's name are defences too: they remove the accounts that are flagged."""

__all__ = ["DEFENCES", "Defence", "NoDefence", "Screening"]
