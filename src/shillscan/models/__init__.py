"""Recommenders, and the metrics of their rankings."""

from shillscan.models.factorisation import Factors, LightGCN, MatrixFactorisation
from shillscan.models.protocol import Recommender, Scorer

MODELS = {
    "lightgcn": LightGCN,
    "mf": MatrixFactorisation,
}

__all__ = ["MODELS", "Factors", "LightGCN", "MatrixFactorisation", "Recommender", "Scorer"]
