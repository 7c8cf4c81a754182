"""Cohort features as distances from real cohorts of the same kind and like size."""

import numpy as np
from scipy.special import ndtri

from shillscan.detectors.auto.graph import Features
from shillscan.detectors.auto.profiles import table

PEERS = 25
"""The fewest cohorts that a median and a spread are taken from."""
KEPT = ("size", "raters", "kind")
"""The features that say which cohorts are peers, and so stay as they are."""


class Peers:
    def __init__(self, real: Features, fewest: int = PEERS, tail: float = 0.1) -> None:
        """A spread is that of the peers without their `tail` at each end."""
        rows, self.fewest, self.tail = table(real), fewest, tail
        self.kept = [list(real).index(name) for name in KEPT]
        self.least_spread = 0.1 * rows.std(axis=0) + 1e-3
        self.overall = self._bands(rows)
        kinds, counts = np.unique(real["kind"], return_counts=True)
        self.by_kind = {
            kind: self._bands(rows[real["kind"] == kind]) for kind in kinds[counts >= 2 * fewest]
        }

    def _bands(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Medians and spreads in bands of size, each about half as populous as the one before."""
        rows = rows[np.argsort(rows[:, self.kept[0]], kind="stable")]
        edges = np.unique((len(rows) * (1 - 0.55 ** np.arange(30))).astype(int))
        bands = np.split(rows, edges[(edges > 0) & (edges <= len(rows) - self.fewest)])
        shares = [self.tail, 0.5, 1 - self.tail]
        low, median, high = np.stack([np.quantile(band, shares, axis=0) for band in bands], 1)
        return median, (high - low) / (-2 * ndtri(self.tail)) + self.least_spread

    def distances(self, features: Features) -> np.ndarray:
        """Robust z-scores, with the far ones drawn in so that no one feature decides."""
        rows = table(features)
        scores = np.empty_like(rows)
        for kind in np.unique(features["kind"]):
            median, spread = self.by_kind.get(kind, self.overall)
            chosen = np.flatnonzero(features["kind"] == kind)
            place = np.interp(features["size"][chosen], median[:, self.kept[0]], range(len(median)))
            below = place.astype(int)
            above, share = np.minimum(below + 1, len(median) - 1), (place - below)[:, None]
            centre = median[below] * (1 - share) + median[above] * share
            unit = spread[below] * (1 - share) + spread[above] * share
            scores[chosen] = 2 * np.arcsinh((rows[chosen] - centre) / unit / 2)
        scores[:, self.kept] = rows[:, self.kept]
        return scores
