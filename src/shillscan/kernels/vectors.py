"""Whole table rows as LLVM vectors, which stay in registers inside a kernel.

LLVM splits them for whichever CPU it runs on. Vectors take ``+ - * /`` with each other and with
numbers. A row's length must be known when compiling, so kernels receive it as a `Width`.

A table is float32, or packed: two 16-bit floats (8 significant bits) in each uint32, which halves
the memory traffic that limits the engine. `load` and `store` convert, and arithmetic is float32.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
Width = tuple[int, ...]
"""One element for each `LANES` columns: a tuple's length is part of its compiled type."""

_CACHE_LINE = 64
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


def width_for(columns: int) -> Width:
    return (0,) * math.ceil(columns / LANES)


def new_table(rows: int, width: Width, *, packed: bool = False) -> np.ndarray:
    """Zeros that start on a cache line."""
    columns = len(width) * LANES // (2 if packed else 1)
    spare = np.zeros(rows * columns + _CACHE_LINE // 4, np.uint32 if packed else np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + rows * columns].reshape(rows, columns)


class _Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"Vector{lanes}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


def _constant(element: Any, lanes: int, value: float) -> Any:
    return ir.Constant(ir.VectorType(element, lanes), [value] * lanes)


def _pick(builder: Any, first: Any, second: Any, lanes: range | list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
    )


def _halves(builder: Any, vector: Any) -> tuple[Any, Any]:
    lanes = vector.type.count
    first, second = range(lanes // 2), range(lanes // 2, lanes)
    return _pick(builder, vector, vector, first), _pick(builder, vector, vector, second)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, _Vector):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(_constant(_FLOAT, lanes, 0.0), scalar, _INT(0))
    return _pick(builder, single, single, [0] * lanes)


def _row_pointer(context: Any, builder: Any, signature: Any, args: Any, lanes: int) -> Any:
    table, row = signature.args[:2]
    stored = ir.VectorType(
        *((_INT, lanes // 2) if table.dtype == types.uint32 else (_FLOAT, lanes))
    )
    data = context.make_array(table)(context, builder, args[0]).data
    index = context.cast(builder, args[1], row, types.intp)
    start = builder.gep(data, [builder.mul(index, index.type(stored.count))])
    return builder.bitcast(start, stored.as_pointer())


def _unpack(builder: Any, words: Any) -> Any:
    # A word is read as it stands for its upper value; `_pack` allowed for the lower one's bits.
    half = words.type.count
    lower = builder.shl(words, _constant(_INT, half, 16))
    joined = _pick(builder, words, lower, range(2 * half))
    return builder.bitcast(joined, ir.VectorType(_FLOAT, 2 * half))


def _pack(builder: Any, vector: Any) -> Any:
    lanes = vector.type.count
    upper, lower = _halves(builder, builder.bitcast(vector, ir.VectorType(_INT, lanes)))

    def bits(value: int) -> Any:
        return _constant(_INT, lanes // 2, value)

    lower = builder.lshr(builder.add(lower, bits(0x8000)), bits(16))
    # Zero has no room to round down in, and would leave a slow, subnormal word: use 2**-40.
    tiny = builder.icmp_signed("<", builder.and_(upper, bits(0x7FFFFFFF)), bits(0x2B800000))
    upper = builder.select(tiny, bits(0x2B800000), upper)
    rounded = builder.sub(builder.add(upper, bits(0x8000)), lower)
    return builder.or_(builder.and_(rounded, bits(-0x10000)), lower)


@intrinsic
def load(_: Any, table: Any, row: Any, width: Any) -> Any:
    """One row of a table."""
    lanes = len(width) * LANES

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = builder.load(_row_pointer(context, builder, signature, args, lanes), align=4)
        return _unpack(builder, stored) if table.dtype == types.uint32 else stored

    return _Vector(lanes)(table, row, width), generate


@intrinsic
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stored = _pack(builder, args[2]) if table.dtype == types.uint32 else args[2]
        builder.store(
            stored, _row_pointer(context, builder, signature, args, vector.lanes), align=4
        )

    return types.void(table, row, vector), generate


@intrinsic
def prefetch(_: Any, table: Any, row: Any, width: Any) -> Any:
    """Start fetching a row that will soon be loaded."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _row_pointer(context, builder, signature, args, len(width) * LANES)
        start = builder.bitcast(pointer, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, 4 * pointer.type.pointee.count, _CACHE_LINE):
            builder.call(fetch, [builder.gep(start, [_INT(offset)]), _INT(0), _INT(3), _INT(1)])

    return types.void(table, row, width), generate


@intrinsic
def zeros(_: Any, width: Any) -> Any:
    lanes = len(width) * LANES
    return _Vector(lanes)(width), lambda *_: _constant(_FLOAT, lanes, 0.0)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [
            _pick(builder, args[0], args[0], range(start, start + LANES))
            for start in range(0, vector.lanes, LANES)
        ]
        partial = parts[0]
        for part in parts[1:]:
            partial = builder.fadd(partial, part, flags=["contract"])
        while partial.type.count > 1:
            partial = builder.fadd(*_halves(builder, partial))
        return builder.extract_element(partial, _INT(0))

    return types.float32(vector), generate


def _call(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(vector.type, [vector.type])
    full_name = f"llvm.{name}.v{vector.type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [vector])


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return vector(vector), lambda _, builder, __, args: _call(builder, "sqrt", args[0])


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """e to each lane, to five digits. It saturates at 2 ** ±60, so ratios of results are finite."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def number(value: float) -> Any:
            return _constant(_FLOAT, vector.lanes, value)

        power = builder.fmul(args[0], number(math.log2(math.e)))
        for order, limit in (("<", number(60)), (">", number(-60))):
            power = builder.select(builder.fcmp_ordered(order, power, limit), power, limit)
        whole = _call(builder, "rint", power)
        fraction = builder.fsub(power, whole)
        series = number(0)
        for term in range(5, -1, -1):
            series = builder.fadd(
                builder.fmul(series, fraction, flags=["contract"]),
                number(math.log(2) ** term / math.factorial(term)),
                flags=["contract"],
            )
        integers = ir.VectorType(_INT, vector.lanes)
        exponent = builder.shl(builder.fptosi(whole, integers), _constant(_INT, vector.lanes, 23))
        return builder.bitcast(
            builder.add(builder.bitcast(series, integers), exponent), series.type
        )

    return vector(vector), generate


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return next((side for side in (left, right) if isinstance(side, _Vector)), None)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = [
            _as_vector(context, builder, value, kind, signature.return_type.lanes)
            for value, kind in zip(args, signature.args, strict=True)
        ]
        return getattr(builder, instruction)(*sides, flags=["contract"])

    type_callable(symbol)(lambda _: result_type)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(symbol, *kinds)(generate)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
