"""Items with their titles and categories."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Items without a title or a category are absent from that mapping."""

    ids: np.ndarray
    """Distinct texts (dtype object), sorted."""
    titles: dict[str, str] = field(default_factory=dict)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
