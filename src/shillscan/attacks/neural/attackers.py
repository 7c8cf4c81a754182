"""Each learned attacker's settings. PyTorch is imported when one is prepared."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from shillscan.attacks.protocol import MAX_SELECTED, Attack, Brief, Profile
from shillscan.extras import require_torch
from shillscan.seeds import generator
from shillscan.settings import Settings


@dataclass(frozen=True, eq=False)
class _Trained:
    attack: Attack

    def propose(
        self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator
    ) -> Sequence[Profile]:
        from shillscan.attacks.neural.tensors import one_thread

        with one_thread():
            return self.attack.propose(brief, anchors, rng) if len(anchors) else []


class Learned(Settings):
    device: Literal["cpu", "cuda"] = "cpu"

    def model_post_init(self, context: Any, /) -> None:
        require_torch(self.device, f"The {type(self).__name__} attack")

    def prepare(self, brief: Brief, seed: int) -> Attack:
        """Learn all that doesn't depend on the anchors. Threads can share the result."""
        from shillscan.attacks.neural.tensors import one_thread

        with one_thread():
            return _Trained(self._train(brief, generator(seed, "attacker")))

    def propose(
        self, brief: Brief, anchors: np.ndarray, rng: np.random.Generator
    ) -> Sequence[Profile]:
        return self.prepare(brief, int(rng.integers(2**63))).propose(brief, anchors, rng)

    @abstractmethod
    def _train(self, brief: Brief, rng: np.random.Generator) -> Attack: ...


class WithSurrogate(Learned):
    """An attacker that differentiates through weighted matrix factorisation."""

    dimensions: int = Field(64, ge=1, le=256)
    weight: float = Field(2, ge=1, le=10**4)
    """How much more a like counts in the surrogate than a missing entry."""
    regularisation: float = Field(0.07, ge=1e-3, le=1)
    """The surrogate's L2 factor, as a share of the view's largest singular value."""
    coverage: float = Field(0.2, gt=0, le=1)
    """The share of the log that the attacker believes they see. Fakes weigh that much."""
    brevity: float = Field(1.0, ge=0, le=1)
    """1 if the victim weighs all accounts alike, which rewards short fakes; 0 if all likes."""
    paths: float = Field(1.0, ge=0, le=100)
    """The weight of the paths that lead from a user through a filler and a fake to the target."""
    temperature: float = Field(1.0, ge=1e-3, le=1000)
    """Divides the scores in the attack loss's softmax."""


class Climber(WithSurrogate):
    """An attacker that moves the fakes' likes themselves along the surrogate's gradient."""

    candidates: Literal["anchor", "catalogue"] = "anchor"
    """Whether a fake chooses among its anchor's likes, or among all items."""
    steps: int = Field(30, ge=1, le=10**5)
    rate: float = Field(0.3, gt=0, le=1000)
    momentum: float = Field(0.7, ge=0, lt=1)
    threshold: float = Field(0.5, gt=0, lt=1)
    """Entries above this become likes."""


class AIA(Climber):
    """Tang, Wen and Wang, "Revisiting Adversarially Learned Injection Attacks Against
    Recommender Systems" (RecSys 2020)."""

    def _train(self, brief: Brief, rng: np.random.Generator) -> Attack:
        from shillscan.attacks.neural.climbing import AiaSearch

        return AiaSearch(self, brief, rng)


class DADA(Climber):
    """An approximation of Li, Di and Chen, "Revisiting Injective Attacks on Recommender Systems"
    (NeurIPS 2022)."""

    terms: ClassVar[tuple[str, ...]] = ("difficulty", "diversity")

    group: int = Field(20, ge=1)
    """How many fakes are added at a time."""
    k: int = Field(10, ge=1, le=1000)
    """The list length at which a user counts as won."""
    diversity: float = Field(1, gt=0, le=10**6)
    """The weight of the diversity term."""
    sharpness: float = Field(10, gt=0, le=10**4)
    """The slope inside the diversity term's logistic function."""

    def _train(self, brief: Brief, rng: np.random.Generator) -> Attack:
        from shillscan.attacks.neural.climbing import DadaSearch

        return DadaSearch(self, brief, rng)


class DADADict(DADA):
    """The difficulty term alone."""

    terms = ("difficulty",)


class DADADiv(DADA):
    """The diversity term alone."""

    terms = ("diversity",)


class Adversarial(Learned):
    """An attacker that trains a generator against a discriminator."""

    batch: int = Field(64, ge=1, le=4096)


class WGAN(Adversarial):
    """Arjovsky, Chintala and Bottou, "Wasserstein Generative Adversarial Networks" (ICML 2017)."""

    steps: int = Field(200, ge=1, le=10**6)
    critic_steps: int = Field(5, ge=1, le=100)
    """The critic's steps for each of the generator's."""
    rate: float = Field(1e-3, gt=0, le=1)
    clip: float = Field(0.01, gt=0, le=100)
    """The bound on the critic's weights."""

    def _train(self, brief: Brief, rng: np.random.Generator) -> Attack:
        from shillscan.attacks.neural.wgan import WganNetworks

        return WganNetworks(self, brief, rng).train(rng)


class AUSH(Adversarial):
    """Lin et al., "Attacking Recommender Systems with Augmented User Profiles" (CIKM 2020)."""

    batch: int = Field(256, ge=1, le=4096)
    steps: int = Field(100, ge=1, le=10**6)
    rate: float = Field(0.01, gt=0, le=1)
    """The generator's. The discriminator learns at a tenth of it."""
    selected: int = Field(3, ge=1, le=MAX_SELECTED)
    """How many of the audience's favourites the generator rates."""
    unrated_share: float = Field(0.2, ge=0, le=1)
    """The share of the selected items missing from a template that it must reconstruct as such."""

    def _train(self, brief: Brief, rng: np.random.Generator) -> Attack:
        from shillscan.attacks.neural.aush import AushNetworks

        return AushNetworks(self, brief, rng).train(rng)


class LegUP(Adversarial, WithSurrogate):
    """Lin et al., "Shilling Black-Box Recommender Systems by Learning to Generate Fake User
    Profiles" (TNNLS 2022)."""

    rate: float = Field(0.01, gt=0, le=1)
    pretraining: int = Field(100, ge=0, le=10**6)
    """Steps in which the generator learns to reconstruct real ratings."""
    rounds: int = Field(3, ge=1, le=1000)
    discriminator_steps: int = Field(100, ge=1, le=10**6)
    """In each round."""
    steps: int = Field(50, ge=1, le=10**6)
    """Steps on the attack loss in each round."""

    def _train(self, brief: Brief, rng: np.random.Generator) -> Attack:
        from shillscan.attacks.neural.legup import LegupNetworks

        return LegupNetworks(self, brief, rng).train(rng)
