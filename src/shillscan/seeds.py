"""Random streams derived from keys, so that no result depends on scheduling."""

import hashlib

import numpy as np


def derive_seed(*keys: int | str) -> int:
    """A 63-bit seed that depends only on the keys, such as ``(seed, "view")``."""
    digest = hashlib.blake2b("\0".join(map(str, keys)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def generator(*keys: int | str) -> np.random.Generator:
    """A fresh generator that depends only on the keys."""
    return np.random.default_rng(derive_seed(*keys))
