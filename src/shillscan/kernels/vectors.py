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
_INT = ir.IntType(32)
_PART, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES // 2)


def width_for(columns: int) -> Width:
    return (0,) * math.ceil(columns / LANES)


def new_table(rows: int, width: Width, *, packed: bool = False) -> np.ndarray:
    """Zeros that start on a cache line."""
    columns = len(width) * LANES // (2 if packed else 1)
    spare = np.zeros(rows * columns + _CACHE_LINE // 4, np.uint32 if packed else np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + rows * columns].reshape(rows, columns)


class _Vector(types.Type):
    def __init__(self, parts: int) -> None:
        self.parts = parts
        super().__init__(name=f"Vector{parts * LANES}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    # In parts, because LLVM makes slow code for a vector whose length isn't a power of two.
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(_PART, vector.parts))


def _floats(value: float) -> Any:
    return ir.Constant(_PART, [value] * LANES)


def _pick(builder: Any, first: Any, second: Any, lanes: range | list[int]) -> Any:
    chosen = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, chosen)


def _halves(builder: Any, part: Any) -> tuple[Any, Any]:
    lanes = part.type.count
    first, second = range(lanes // 2), range(lanes // 2, lanes)
    return _pick(builder, part, part, first), _pick(builder, part, part, second)


def _row_parts(context: Any, builder: Any, signature: Any, args: Any, parts: int) -> list[Any]:
    """A pointer to each part of a row. The table and the row are the first two arguments."""
    table, row = signature.args[:2]
    data = context.make_array(table)(context, builder, args[0]).data
    data = builder.bitcast(data, (_WORDS if table.dtype == types.uint32 else _PART).as_pointer())
    index = context.cast(builder, args[1], row, types.intp)
    start = builder.gep(data, [builder.mul(index, index.type(parts))])
    return [builder.gep(start, [_INT(part)]) for part in range(parts)]


def _bits(value: int) -> Any:
    return ir.Constant(_WORDS, [value] * _WORDS.count)


def _unpack(builder: Any, words: Any) -> Any:
    # A word is read as it stands for its upper value; `_pack` allowed for the lower one's bits.
    lower = builder.shl(words, _bits(16))
    return builder.bitcast(_pick(builder, words, lower, range(LANES)), _PART)


def _pack(builder: Any, part: Any) -> Any:
    upper, lower = _halves(builder, builder.bitcast(part, ir.VectorType(_INT, LANES)))
    lower = builder.lshr(builder.add(lower, _bits(0x8000)), _bits(16))
    # Zero has no room to round down in, and would leave a slow, subnormal word: use 2**-40.
    tiny = builder.icmp_signed("<", builder.and_(upper, _bits(0x7FFFFFFF)), _bits(0x2B800000))
    upper = builder.select(tiny, _bits(0x2B800000), upper)
    rounded = builder.sub(builder.add(upper, _bits(0x8000)), lower)
    return builder.or_(builder.and_(rounded, _bits(-0x10000)), lower)


@intrinsic
def load(_: Any, table: Any, row: Any, width: Any) -> Any:
    """One row of a table."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _row_parts(context, builder, signature, args, len(width))
        parts = [builder.load(pointer, align=4) for pointer in pointers]
        if table.dtype == types.uint32:
            parts = [_unpack(builder, words) for words in parts]
        return cgutils.pack_array(builder, parts)

    return _Vector(len(width))(table, row, width), generate


@intrinsic
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointers = _row_parts(context, builder, signature, args, vector.parts)
        for part, pointer in zip(cgutils.unpack_tuple(builder, args[2]), pointers, strict=True):
            stored = _pack(builder, part) if table.dtype == types.uint32 else part
            builder.store(stored, pointer, align=4)

    return types.void(table, row, vector), generate


def _fetch(builder: Any, pointer: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(fetch, [builder.bitcast(pointer, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])


@intrinsic
def prefetch(_: Any, table: Any, row: Any, width: Any) -> Any:
    """Start fetching a row that will soon be loaded. One outside the table does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        parts_a_line = 2 if table.dtype == types.uint32 else 1
        for pointer in _row_parts(context, builder, signature, args, len(width))[::parts_a_line]:
            _fetch(builder, pointer)

    return types.void(table, row, width), generate


@intrinsic
def prefetch_entry(_: Any, array: Any, index: Any) -> Any:
    """The same for one entry of a plain array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        _fetch(builder, builder.gep(data, [context.cast(builder, args[1], index, types.intp)]))

    return types.void(array, index), generate


@intrinsic
def zeros(_: Any, width: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, [_floats(0)] * len(width))

    return _Vector(len(width))(width), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        partial, *others = cgutils.unpack_tuple(builder, args[0])
        for part in others:
            partial = builder.fadd(partial, part, flags=["contract"])
        while partial.type.count > 1:
            partial = builder.fadd(*_halves(builder, partial))
        return builder.extract_element(partial, _INT(0))

    return types.float32(vector), generate


def _call(builder: Any, name: str, part: Any) -> Any:
    kind, full_name = ir.FunctionType(_PART, [_PART]), f"llvm.{name}.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [part])


def _by_part(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A generator that applies ``emit(builder, *parts)`` to vectors, and spreads out numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def parts(value: Any, kind: Any) -> list[Any]:
            if isinstance(kind, _Vector):
                return cgutils.unpack_tuple(builder, value)
            number = context.cast(builder, value, kind, types.float32)
            single = builder.insert_element(_floats(0), number, _INT(0))
            return [_pick(builder, single, single, [0] * LANES)] * signature.return_type.parts

        operands = zip(*map(parts, args, signature.args), strict=True)
        return cgutils.pack_array(builder, [emit(builder, *operand) for operand in operands])

    return generate


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return vector(vector), _by_part(lambda builder, part: _call(builder, "sqrt", part))


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """e to each lane, to five digits. It saturates at 2 ** ±60, so ratios of results are finite."""

    def emit(builder: Any, part: Any) -> Any:
        power = builder.fmul(part, _floats(math.log2(math.e)))
        for order, limit in (("<", _floats(60)), (">", _floats(-60))):
            power = builder.select(builder.fcmp_ordered(order, power, limit), power, limit)
        whole = _call(builder, "rint", power)
        fraction = builder.fsub(power, whole)
        series = _floats(0)
        for term in range(5, -1, -1):
            series = builder.fadd(
                builder.fmul(series, fraction, flags=["contract"]),
                _floats(math.log(2) ** term / math.factorial(term)),
                flags=["contract"],
            )
        integers = ir.VectorType(_INT, LANES)
        exponent = builder.shl(builder.fptosi(whole, integers), ir.Constant(integers, [23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), _PART)

    return vector(vector), _by_part(emit)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return next((side for side in (left, right) if isinstance(side, _Vector)), None)

    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=["contract"])

    type_callable(symbol)(lambda _: result_type)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(symbol, *kinds)(_by_part(emit))


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
