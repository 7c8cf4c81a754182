"""The GPU path, as far as a CPU can show it. Tests that need a GPU run where there is one."""

import numpy as np
import pytest
import torch

from shillscan import InputError, extras
from shillscan.log import generate_log, log_table, read_log
from shillscan.models import LightGCN, MatrixFactorisation, NeuMF, choose_models
from shillscan.models.neural.batch import Batch
from shillscan.models.neural.factors import Propagated
from shillscan.models.neural.neumf import Towers
from shillscan.models.neural.training import Trainer
from shillscan.models.recipe import Fit
from shillscan.models.schedule import Schedule

LOG = generate_log(90, 40, 1200, seed=1)[0]
SHORT = {"steps": 6, "decay": 0.01, "rate": 0.05, "dimensions": 8}
models = pytest.mark.parametrize("model", [MatrixFactorisation, LightGCN, NeuMF])
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@models
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize(("loss", "sampler"), [("bpr", "users"), ("bce", "interactions")])
def test_a_batch_gives_what_single_fits_do(model, device, loss, sampler):
    table = log_table(LOG)
    logs = [LOG, read_log(table[table["user"].isin(LOG.user_ids[:70])]), LOG.take(LOG.users != 3)]
    shared = SHORT | {"loss": loss, "sampler": sampler, "engine": "torch"}
    batched = model(**shared, device=device).fit_many(logs, [4, 4, 5])
    for scorer, log, seed in zip(batched, logs, [4, 4, 5], strict=True):
        users = np.arange(log.n_users)
        alone = model(**shared).fit(log, seed).score(users)
        assert np.linalg.norm(scorer.score(users) - alone) < 1e-3 * np.linalg.norm(alone)


@models
def test_a_step_stays_on_the_device(model):
    """Tensors on the meta device hold no values, and refuse to be read or mixed with others."""
    model = model(loss="bce")
    batch = Batch([Fit(LOG.likes, model.recipe(Schedule(1, 0.1), LOG), s) for s in (0, 1)], "meta")
    is_neumf = isinstance(model, NeuMF)
    network = Towers(batch, model.shared_weights()) if is_neumf else Propagated(batch)
    trainer = Trainer(batch, network)
    trainer.differentiate(0)
    assert all(tensor.grad.is_meta for tensor in (trainer.table, *network.dense))


def test_a_batch_grows_with_the_gpus_free_memory(monkeypatch):
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda _: 0)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    sizes = []
    for free in (0, 2**28, 2**40):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _, free=free: (free, free))
        sizes.append(LightGCN(device="cuda").batch_size(LOG))
    assert 1 == sizes[0] < sizes[1] < sizes[2] == 64
    assert LightGCN(engine="torch").batch_size(LOG) == 1


@pytest.mark.parametrize("name", ["mf", "lightgcn", "ncf"])
def test_a_missing_gpu_or_extra_is_named(name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=r"--device cuda can't be used: PyTorch .* (GPU|CUDA)"):
        choose_models([name], {"device": "cuda"})
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"needs torch.*pip install \".\[neural\]\""):
        choose_models([name], {"engine": "torch"})
    assert list(choose_models([name], {})) == [name]
