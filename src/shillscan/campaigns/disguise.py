"""Hide fake accounts among real ones: by id, by code and by row order."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count, islice, pairwise
from math import gcd
from random import Random

import numpy as np

from shillscan.log import Log
from shillscan.seeds import derive_seed, generator

NUMBERED = re.compile(r"([^0-9]*)([0-9]{1,40})([^0-9]*)")
WINDOW = 8
"""A look-alike number falls in a stretch of this many gaps, so that its own gaps look usual."""
SAMPLE = 2_000


@dataclass(frozen=True, eq=False)
class Disguised:
    log: Log
    is_fake: np.ndarray
    """For each user code of `log`."""
    renamed: dict[str, str]
    """The input's id for each new id, of the real accounts whose id changed."""
    origin: np.ndarray
    """For each user code of `log`, the account's code before it was disguised."""


def disguise(poisoned: Log, n_real: int, seed: int, keep_ids: bool = False) -> Disguised:
    """Shuffle codes and rows, and name the fakes: the accounts from code `n_real` on.

    Among hashes or sparse numbers, fakes get look-alike ids and real accounts keep theirs. Dense
    numbers leave no room for that, and names can't be imitated, so there every account is
    renumbered at random. `keep_ids` forbids this, at the price of ids that may betray the fakes.
    """
    rng = generator(seed, "disguise")
    real = poisoned.user_ids[:n_real].tolist()
    ids = real
    if n_fakes := poisoned.n_users - n_real:
        ids = _name_accounts(real, n_fakes, Random(derive_seed(seed, "ids")), keep_ids)
    origin = rng.permutation(poisoned.n_users)
    # Rows of one pair stay in order, because the last of them is the one that counts.
    pairs, pair_of_row = np.unique(poisoned.pair_keys(), return_inverse=True)
    rows = poisoned.take(np.argsort(rng.permutation(len(pairs))[pair_of_row], kind="stable"))
    log = replace(
        rows,
        user_ids=np.array(ids, dtype=object)[origin],
        users=np.argsort(origin).astype(np.int32)[rows.users],
    )
    renamed = {new: old for new, old in zip(ids, real, strict=False) if new != old}
    return Disguised(log, origin >= n_real, renamed, origin)


def _name_accounts(real: list[str], n_fakes: int, random: Random, keep_ids: bool) -> list[str]:
    """Ids for the real accounts, then for the fakes."""
    numbering = _Numbering.of(real)
    style = numbering or _Tokens(real)
    taken = set(real)
    fakes = _distinct(lambda: style.look_alike(random), n_fakes, taken)
    if len(fakes) == n_fakes and (keep_ids or style.has_room(random)):
        return real + fakes
    if keep_ids or numbering:
        taken.update(fakes)
        further = (style.further(step, random) for step in count(1))
        fakes += islice((name for name in further if name not in taken), n_fakes - len(fakes))
        ids = real + fakes
    else:
        ids = [str(number + 1) for number in range(len(real) + n_fakes)]
    if not keep_ids:
        random.shuffle(ids)
    return ids


def _distinct(draw: Callable[[], str], wanted: int, taken: set[str]) -> list[str]:
    """Up to `wanted` new ids: fewer if the draws keep hitting taken ones."""
    found: dict[str, None] = {}
    for _ in range(4 * wanted + 20):
        if len(found) < wanted and (name := draw()) not in taken:
            found[name] = None
    return list(found)


@dataclass(frozen=True)
class _Numbering:
    """Ids that differ only in one number, such as ``17`` or ``user_0017``."""

    prefix: str
    suffix: str
    width: int
    numbers: list[int]
    """Ascending."""
    step: int

    @classmethod
    def of(cls, ids: list[str]) -> "_Numbering | None":
        parts = [match.groups() for name in ids if (match := NUMBERED.fullmatch(name))]
        if len(parts) < len(ids) or len({(prefix, suffix) for prefix, _, suffix in parts}) != 1:
            return None
        numbers = sorted(int(digits) for _, digits, _ in parts)
        step = gcd(*(number - numbers[0] for number in numbers)) or 1
        width = min(len(digits) for _, digits, _ in parts)
        style = cls(parts[0][0], parts[0][2], width, numbers, step)
        return style if {style.spell(number) for number in numbers} == set(ids) else None

    def spell(self, number: int) -> str:
        return f"{self.prefix}{number:0{self.width}}{self.suffix}"

    def has_room(self, random: Random) -> bool:
        """Whether a fake fits nearly anywhere in the order. If not, its rank would tell."""
        crowded = sum(high - low == self.step for low, high in pairwise(self.numbers))
        return len(self.numbers) > 1 and crowded <= 0.25 * len(self.numbers)

    def look_alike(self, random: Random) -> str:
        window = min(WINDOW, len(self.numbers) - 1)
        start = random.randrange(len(self.numbers) - window)
        low, high = self.numbers[start], self.numbers[start + window]
        return self.spell(random.randrange(low, high + 1, self.step))

    def further(self, steps: int, random: Random) -> str:
        return self.spell(self.numbers[-1] + steps * self.step)


class _Tokens:
    """Any other ids. A look-alike takes each character from a real id of the same length."""

    def __init__(self, ids: list[str]) -> None:
        self.ids = ids
        self.by_length: dict[int, list[str]] = defaultdict(list)
        for name in ids:
            self.by_length[len(name)].append(name)

    def has_room(self, random: Random) -> bool:
        """Whether the ids are random enough for look-alikes to pass, as hashes are."""
        real = random.sample(self.ids, min(SAMPLE, len(self.ids)))
        made = [self.look_alike(random) for _ in real]
        clashes = len(set(self.ids).intersection(made))
        # Words repeat their runs of letters, and mixing them up makes many new runs.
        return clashes <= 0.1 * len(made) and _runs(made) <= 1.1 * _runs(real)

    def look_alike(self, random: Random) -> str:
        length = len(random.choice(self.ids))
        return "".join(random.choice(self.by_length[length])[at] for at in range(length))

    def further(self, steps: int, random: Random) -> str:
        return f"{random.choice(self.ids)}_{steps}"


def _runs(ids: list[str]) -> int:
    """How many distinct runs of four characters the ids hold."""
    return len({name[at : at + 4] for name in ids for at in range(len(name) - 3)})
