"""A meeting point for the threads of one fit.

They meet about ten times in a step of a few milliseconds, too often to sleep and be woken.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from shillscan.kernels.compiler import subroutine

_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def new_barrier() -> np.ndarray:
    """A count of arrivals."""
    return np.zeros(1, np.int64)


def release(barrier: np.ndarray) -> None:
    """Let every thread through for good, as one of them won't arrive again."""
    while barrier[0] < 2**61:
        barrier[0] = 2**62


@intrinsic
def _add(_: Any, counter: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", cell, args[1], "seq_cst")

    return types.int64(counter, types.int64), generate


@intrinsic
def _yield_core(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, _YIELD), [])

    return types.void(), generate


@subroutine
def meet(barrier: np.ndarray, threads: int) -> None:
    """Return once all the threads have called this."""
    everyone = (_add(barrier, 1) // threads + 1) * threads
    while _add(barrier, 0) < everyone < 2**61:
        _yield_core()
