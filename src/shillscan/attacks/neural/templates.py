"""Real histories, cut to the length of a fake."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shillscan.attacks.neural.tensors import floats
from shillscan.attacks.protocol import Brief, Profile

_PROPOSED_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Templates:
    """Profiles x slots. Slots that are not `used` pad the short ones."""

    items: Tensor
    strengths: Tensor
    """Ratings as networks see them, and 0 in the padding."""
    used: Tensor

    def profiles(self, ratings: Tensor) -> list[Profile]:
        """These items, with new ratings."""
        columns = (column.cpu().numpy() for column in (self.items, ratings, self.used))
        return [Profile(i[used], r[used]) for i, r, used in zip(*columns, strict=True)]


def to_strengths(brief: Brief, ratings: np.ndarray) -> np.ndarray:
    """Ratings in (0, 1], which leaves 0 to mean none: 1 to 5 stars become 0.2 to 1."""
    return (ratings - _origin(brief)) / (brief.scale.high - _origin(brief))


def to_ratings(brief: Brief, strengths: Tensor) -> Tensor:
    return _origin(brief) + (brief.scale.high - _origin(brief)) * strengths.double()


def _origin(brief: Brief) -> float:
    scale = brief.view.scale
    return scale.low - ((scale.high - scale.low) / 4 or 1) if scale else 0


def draw_templates(
    brief: Brief,
    users: np.ndarray,
    rng: np.random.Generator,
    device: str,
    without: np.ndarray | None = None,
    likes: int | None = None,
) -> Templates:
    """Up to `brief.fillers` of each user's ratings, or up to `likes` likes, in random order.

    The target and the items `without` are left out.
    """
    rows = brief.ratings[users]
    kept = rows.indices != brief.target
    if without is not None:
        kept &= ~np.isin(rows.indices, without)
    if likes is not None:
        kept &= brief.scale.likes(rows.data)
    owners = np.arange(len(users)).repeat(np.diff(rows.indptr))[kept]
    shuffled = np.flatnonzero(kept)[np.argsort(2 * owners + rng.random(len(owners)))]
    slots = np.arange(len(owners)) - np.searchsorted(owners, np.arange(len(users)))[owners]
    taken = slots < (brief.fillers if likes is None else likes)
    places, entries = (owners[taken], slots[taken]), shuffled[taken]

    shape = len(users), 1 + slots[taken].max(initial=0)
    items, strengths, used = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape, bool)
    items[places] = rows.indices[entries]
    strengths[places] = to_strengths(brief, rows.data[entries])
    used[places] = True
    return Templates(
        torch.as_tensor(items, device=device),
        floats(strengths, device),
        torch.as_tensor(used, device=device),
    )


def random_templates(
    brief: Brief, users: np.ndarray, rng: np.random.Generator, device: str
) -> Templates:
    """For each user, `brief.fillers` items from the whole catalogue, not yet rated."""
    drawn = np.array([rng.choice(brief.view.n_items - 1, brief.fillers, False) for _ in users])
    items = torch.as_tensor(drawn + (drawn >= brief.target), device=device)
    return Templates(items, torch.zeros(items.shape, device=device), items >= 0)


def viewed_users(brief: Brief) -> np.ndarray:
    """The users with a history, and the audience. The view keeps empty rows for the rest."""
    return np.union1d(np.flatnonzero(np.diff(brief.ratings.indptr)), brief.audience)


def in_batches(values: np.ndarray, size: int = _PROPOSED_AT_ONCE) -> list[np.ndarray]:
    size = max(1, size)
    return np.split(values, range(size, len(values), size))
