import hashlib
import re
import uuid

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from shillscan.campaigns.disguise import disguise
from shillscan.log import Log

N_REAL, N_FAKES = 900, 300
RNG = np.random.default_rng(0)
WORDS = ["amber", "birch", "cedar", "dune", "elm", "fjord", "gorse", "heath", "iris", "juniper"]
ROOMY = {
    "hashes": [hashlib.md5(bytes(n)).hexdigest() for n in range(N_REAL)],
    "uuids": [str(uuid.UUID(bytes=RNG.bytes(16), version=4)) for _ in range(N_REAL)],
    "sparse": [str(n) for n in RNG.choice(10**7, N_REAL, replace=False)],
    "padded": [f"c-{n:08}" for n in RNG.choice(10**6, N_REAL, replace=False)],
}
CROWDED = {
    "dense": [str(n + 1) for n in range(N_REAL)],
    "prefixed": [f"user_{n}" for n in range(N_REAL)],
    "stepped": [str(10 * n) for n in range(N_REAL)],
    "words": [f"{a}.{b}.{c}@example.org" for a in WORDS for b in WORDS for c in WORDS][:N_REAL],
}


def poisoned(real_ids, n_fakes=N_FAKES):
    """Every account rates its own item twice: first 1, then 5."""
    n = len(real_ids) + n_fakes
    codes = np.repeat(np.arange(n, dtype=np.int32), 2)
    return Log(
        user_ids=np.array(real_ids + [f"~~~{k}" for k in range(n_fakes)], dtype=object),
        item_ids=np.array([str(k) for k in range(n)], dtype=object),
        users=codes,
        items=codes,
        liked=np.tile([False, True], n),
    )


@pytest.mark.parametrize("style", ROOMY | CROWDED)
def test_no_order_gives_the_fakes_away(style):
    hidden = disguise(poisoned((ROOMY | CROWDED)[style]), N_REAL, seed=3)
    ids = hidden.log.user_ids
    clues = {
        "code": np.arange(len(ids)),
        "text order": np.argsort(np.argsort(ids)),
        "number": [float(re.sub(r"\D", "", name) or 0) for name in ids],
        "length": [len(name) for name in ids],
        "first row": np.unique(hidden.log.users, return_index=True)[1],
    }
    for clue, values in clues.items():
        assert roc_auc_score(hidden.is_fake, values) == pytest.approx(0.5, abs=0.06), clue


@pytest.mark.parametrize("style", ROOMY)
def test_real_accounts_keep_their_ids_where_there_is_room(style):
    hidden = disguise(poisoned(ROOMY[style]), N_REAL, seed=0)
    assert hidden.renamed == {}

    def form(name):
        return re.sub("[0-9a-f]+", "x", name)

    assert {form(name) for name in hidden.log.user_ids} == {form(ROOMY[style][0])}


@pytest.mark.parametrize("style", CROWDED)
def test_crowded_ids_are_renumbered_unless_kept(style):
    log = poisoned(CROWDED[style])
    assert len(disguise(log, N_REAL, seed=0).renamed) > 0.9 * N_REAL
    assert disguise(log, N_REAL, seed=0, keep_ids=True).renamed == {}


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text("0179aé -", min_size=1, max_size=4), min_size=1, max_size=12, unique=True),
    st.integers(0, 30),
    st.booleans(),
)
def test_every_account_keeps_its_rows_under_a_distinct_traceable_id(real_ids, n_fakes, keep_ids):
    log = poisoned(real_ids, n_fakes)
    hidden = disguise(log, len(real_ids), seed=1, keep_ids=keep_ids)
    assert len(set(hidden.log.user_ids)) == log.n_users
    assert hidden.is_fake.sum() == n_fakes
    assert (hidden.origin[hidden.log.users] == hidden.log.items).all()
    assert hidden.log.latest.liked.all() and len(hidden.log) == len(log)
    for code in np.flatnonzero(~hidden.is_fake):
        name = hidden.log.user_ids[code]
        assert hidden.renamed.get(name, name) == real_ids[hidden.origin[code]]
