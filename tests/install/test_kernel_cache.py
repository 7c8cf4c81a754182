import errno
import sys
from importlib import import_module

import pytest
from numba.core import caching

from shillscan.kernels import compiler

KERNEL = """
from shillscan.kernels.compiler import kernel
'''
from shillscan.kernels.callee import something
'''

@kernel
def double(number):
    return 2 * number
"""


@pytest.fixture
def cache_hits(tmp_path, monkeypatch):
    """Loads the kernel as a new process would, beside stand-ins for the modules that it imports."""
    sources = {
        "compiler": "",
        "callee": "from shillscan.kernels.deeper import x",
        "deeper": "x = 1",
    }
    for name, source in (sources | {"doubling": KERNEL}).items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.setattr(compiler, "__file__", str(tmp_path / "compiler.py"))
    monkeypatch.syspath_prepend(tmp_path)

    def run():
        compiler._imported_sources.cache_clear()
        double = import_module("doubling").double
        assert double(2) == 4
        del sys.modules["doubling"]
        return sum(double.stats.cache_hits.values())

    return run


def test_a_changed_callee_is_compiled_again(cache_hits, tmp_path):
    assert [cache_hits(), cache_hits()] == [0, 1]
    (tmp_path / "deeper.py").write_text("x = 2")
    assert [cache_hits(), cache_hits()] == [0, 1]


@pytest.mark.parametrize(
    ("owner", "step"),
    [(caching._CacheLocator, "ensure_cache_path"), (caching.IndexDataCacheFile, "_save_data")],
    ids=["nowhere to write", "full disk"],
)
def test_a_kernel_runs_without_its_cache(cache_hits, monkeypatch, owner, step):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(owner, step, refuse)
    assert [cache_hits(), cache_hits()] == [0, 0]
