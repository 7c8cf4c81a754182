"""Detectors: from a log to scores and reasons."""

from shillscan.detectors.auto import AutoDetector
from shillscan.detectors.bay_sad import BaySad
from shillscan.detectors.codetector import CoDetector
from shillscan.detectors.degree_sad import DegreeSad
from shillscan.detectors.fap import Fap
from shillscan.detectors.fraudar import Fraudar
from shillscan.detectors.pca import Pca
from shillscan.detectors.protocol import FAKE, GENUINE, UNKNOWN, Case, Detection, Detector, Verdicts
from shillscan.detectors.semi_sad import SemiSad
from shillscan.detectors.xgb_sad import XgbSad
from shillscan.settings import Settings

DETECTORS: dict[str, type[Settings]] = {
    "auto": AutoDetector,
    "xgb-sad": XgbSad,
    "pca": Pca,
    "fap": Fap,
    "semi-sad": SemiSad,
    "bay-sad": BaySad,
    "degree-sad": DegreeSad,
    "codetector": CoDetector,
    "fraudar": Fraudar,
}

__all__ = ["DETECTORS", "FAKE", "GENUINE", "UNKNOWN", "Case", "Detection", "Detector", "Verdicts"]
