"""NeuMF: a weighted dot product plus a ReLU tower, which reads embeddings of its own.

He et al., "Neural Collaborative Filtering" (WWW 2017).
"""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field, ValidationInfo, field_validator

from shillscan.log import Log
from shillscan.models.protocol import Scorer
from shillscan.models.recipe import Fit, Recipe
from shillscan.models.sampled import Fast, SampledModel
from shillscan.models.schedule import Schedule
from shillscan.models.tower import Tower, TowerEngine
from shillscan.runs.parallel import run_tasks

_SHARED_RATE = 0.01
"""The fast schedule's rate suits embeddings. Weights that every score shares take this share of it.

With more, the dot product's weights grow and undo the decay, so longer fits get worse.
"""


class NeuMF(SampledModel[Scorer]):
    """The UBA paper's size is ``dimensions=32, tower=1024, layers=5``."""

    _fast = Fast(rate=0.1, triples=16, steps=64, decay=1e-2)

    tower: int = Field(32, ge=2, le=2048, multiple_of=2)
    """The width of the tower's input: half from the user and half from the item."""
    layers: int = Field(2, ge=1, le=8, validate_default=True)
    """The tower's layers, each half as wide as the one before."""

    @field_validator("layers")
    @classmethod
    def _leave_a_unit(cls, layers: int, info: ValidationInfo) -> int:
        if info.data.get("tower", 2**layers) < 2**layers:
            raise ValueError(f"each layer halves the tower, so it needs a width of {2**layers}")
        return layers

    def shared_weights(self) -> Tower:
        return Tower(self.tower // 2, self.layers, _SHARED_RATE if self.schedule == "fast" else 1.0)

    def _train(self, fits: Sequence[Fit], threads: int) -> list[Scorer]:
        tower = self.shared_weights()
        if not self._torch_user():
            # As tasks, because that holds BLAS to one thread.
            return [*run_tasks(None, lambda fit, _: TowerEngine(fit, tower).run(), fits, 1)]
        from shillscan.models.neural.neumf import fit_neumf

        return [*fit_neumf(fits, self.device, tower)]

    def recipe(self, schedule: Schedule, log: Log) -> Recipe:
        """A row of the table holds the dot product's factors, then the tower's embedding."""
        return replace(super().recipe(schedule, log), dimensions=self.dimensions + self.tower // 2)
