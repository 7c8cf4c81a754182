"""The differentiable stand-in for the victim: weighted matrix factorisation of the view's likes.

The clean view is fitted once. Fakes then enter by one more sweep of alternating least squares,
over the factors that carry the attack: each fake's, then the target's. Both are linear solves,
so the gradient has a closed form and nothing is unrolled.

That sweep leaves the fillers where they were, though in a retrained victim they move towards the
target and take their fans along. A second part of the score, a count of paths, stands for that.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from shillscan.attacks.neural.attackers import WithSurrogate
from shillscan.attacks.neural.templates import in_batches, viewed_users
from shillscan.attacks.neural.tensors import floats
from shillscan.attacks.protocol import Brief
from shillscan.models.als import ALS

MAX_CELLS = 2**22
"""The most numbers in one dense block."""
_MAX_AUDIENCE = 4096
"""Larger audiences are sampled."""
_RARITY = 0.8
"""How quickly a path loses its worth as its filler has more fans."""
_UNSEEN_FANS = 3
"""The view is a sample, so its rarest items are less rare than they look."""


class State(NamedTuple):
    """All that the target's scores depend on, clean or with some fakes."""

    matrix: Tensor
    vector: Tensor
    """With `matrix`, the normal equations of the target's factors."""
    supply: Tensor
    """For each item, the weight of the fakes that like it."""


class Surrogate:
    def __init__(
        self, settings: WithSurrogate, brief: Brief, rng: np.random.Generator, k: int = 10
    ) -> None:
        viewed = viewed_users(brief)
        likes = brief.view.likes[viewed]
        penalty = settings.regularisation * _pattern_strength(likes)
        model = ALS(
            dimensions=settings.dimensions, confidence=settings.weight, regularisation=penalty
        )
        fitted = model.fit(brief.view, int(rng.integers(2**63)))
        users = floats(fitted.users[viewed], settings.device)
        self.items = floats(fitted.items, settings.device)
        self.target, self.push, self._weight = brief.target, brief.goal == "push", settings.weight
        self.anchored, self._temperature = brief.anchored, settings.temperature
        self._coverage, self._brevity = settings.coverage, settings.brevity
        self._usual_length = max(1, likes.nnz / len(viewed))
        ridge = penalty * torch.eye(settings.dimensions, device=settings.device)
        self._gram = self.items.T @ self.items + ridge

        is_fan = likes[:, [brief.target]].toarray()[:, 0] > 0
        fans = users[np.flatnonzero(is_fan)]
        self.clean = State(
            users.T @ users + ridge + (self._weight - 1) * fans.T @ fans,
            self._weight * fans.sum(0),
            self.items.new_zeros(len(self.items)),
        )

        rows = np.flatnonzero(np.isin(viewed, brief.audience) if brief.anchored else ~is_fan)
        if len(rows) > _MAX_AUDIENCE:
            rows = np.sort(rng.choice(rows, _MAX_AUDIENCE, replace=False))
        self.audience = viewed[rows]
        self._audience_factors = users[rows]
        self._fans = floats(np.maximum(likes.sum(axis=0), 1) + _UNSEEN_FANS, settings.device)
        self._edges = torch.as_tensor(np.int64(likes[rows].nonzero()), device=settings.device)
        # No path leads through a fake that dislikes the target.
        reach = self.push * settings.paths / np.sqrt(np.maximum(likes[rows].sum(axis=1), 1))
        self._reach = floats(reach, settings.device)

        rivals, cutoffs = [], []
        for batch in in_batches(rows, MAX_CELLS // len(self.items)):
            scores = users[batch] @ self.items.T
            scores[:, self.target] = -torch.inf
            rivals.append((scores / self._temperature).logsumexp(1))
            scores[likes[batch].nonzero()] = -torch.inf
            cutoffs.append(scores.topk(min(k, len(self.items))).values[:, -1])
        self._rivals = torch.cat(rivals)
        self._cutoffs = torch.cat(cutoffs)
        """The score that puts the target in each audience member's top `k`."""

    def fold_in(self, items: Tensor, likes: Tensor) -> tuple[Tensor, Tensor]:
        """The factors of fakes that like these items (1, or 0 if not), and their Cholesky roots."""
        target = self.items[self.target]
        factors = self.items[items]
        liked = factors * likes[:, :, None]
        shared = self._gram + (self._weight - 1) * target.outer(target)
        roots = torch.linalg.cholesky(shared.baddbmm(liked.mT, factors, alpha=self._weight - 1))
        return _solve(roots, self._weight * (liked.sum(1) + self.push * target)), roots

    def like_gradient(
        self, candidates: Tensor, fakes: Tensor, roots: Tensor, gradient: Tensor
    ) -> Tensor:
        """Carry a gradient on the factors from `fold_in` back to the likes of any items.

        `candidates` holds those items' factors: one table for all fakes, or one for each.
        """
        both = torch.stack([_solve(roots, gradient), fakes], 1) @ candidates.mT
        return both[:, 0] * (self._weight - (self._weight - 1) * both[:, 1])

    def weigh(self, lengths: Tensor) -> Tensor:
        """Each fake's weight beside a viewed user's, as a column, from its liked fillers' number.

        Victims that sample by user give every account the same weight, however short it is.
        """
        return self._coverage * (self._usual_length / (1 + lengths[:, None])) ** self._brevity

    def poison(
        self, state: State, fakes: Tensor, weights: Tensor, items: Tensor, likes: Tensor
    ) -> State:
        """Add fakes with these factors, weights and likes. A nuke is an observed 0."""
        weighted = self._weight * weights * fakes
        return State(
            state.matrix + weighted.T @ fakes,
            state.vector + self.push * weighted.sum(0),
            state.supply.index_add(0, items.flatten(), (weights * likes).flatten()),
        )

    def scores(self, state: State) -> Tensor:
        """The target's score for each audience member."""
        users, items = self._edges
        # The root makes each further fake on a filler worth less than the last.
        worth = ((1 + state.supply).sqrt() - 1) / (self._fans + state.supply) ** _RARITY
        paths = torch.zeros_like(self._reach).index_add(0, users, worth[items])
        return self._factor_scores(state) + self._reach * paths

    def won(self, state: State) -> Tensor:
        """For whom the factors alone put the target in the top `k`, or out of it for a nuke."""
        return (self._factor_scores(state) > self._cutoffs) == self.push

    def _factor_scores(self, state: State) -> Tensor:
        return self._audience_factors @ torch.linalg.solve(state.matrix, state.vector)

    def attack_loss(self, scores: Tensor) -> Tensor:
        """The audience's mean of -log softmax at the target, or its opposite for a nuke."""
        losses = torch.nn.functional.softplus(self._rivals - scores / self._temperature)
        return (losses if self.push else -losses).sum() / max(1, len(losses))


def _solve(roots: Tensor, vectors: Tensor) -> Tensor:
    return torch.cholesky_solve(vectors[:, :, None], roots)[:, :, 0]


def _pattern_strength(likes: sparse.csr_array) -> float:
    """Roughly the largest singular value: regularisation erases patterns weaker than itself."""
    counts = likes.sum(axis=0)
    return max(1, float(np.linalg.norm(likes @ counts)) / max(1, float(np.linalg.norm(counts))))
