"""Sixteen values that a kernel handles at once: float32, or float64 where they are called wide.

LLVM maps them to whatever vector registers the machine has. Left to itself it neither vectorises
an argmin nor keeps a tile of sums in registers. Each lane rounds on its own and as written, so a
result does not depend on the lane that computed it. Offsets count the elements of a C-ordered
array, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_WIDE_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INT_VECTOR = ir.VectorType(_INT, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("float32x16")
_wide = _LanesType("float64x16")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WIDE_VECTOR if kind == _wide else _VECTOR)


def padded(count: int) -> int:
    """The least multiple of the number of lanes that holds `count` values."""
    return -(-count // LANES) * LANES


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.floating]) -> NDArray[Any]:
    """Zeros that start on a cache line: a vector that straddles two is slower to load and store."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, dtype)
    skip = -spare.__array_interface__["data"][0] % 64 // spare.itemsize
    return spare[skip : skip + size].reshape(shape)


def _operation(result: Any, *operands: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turns a function that emits LLVM instructions into one that kernels can call."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            # Arrays keep their own type, which says whether they are read-only.
            kinds = [g if o is types.Array else o for o, g in zip(operands, given, strict=True)]

            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                values = [
                    context.make_array(kind)(context, builder, value).data
                    if isinstance(kind, types.Array)
                    else value
                    for kind, value in zip(kinds, values, strict=True)
                ]
                return emit(builder, *values)

            return result(*kinds), generate

        # numba reads the number of operands from the signature.
        by_count: list[Any] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        ]
        return intrinsic(by_count[len(operands) - 1])

    return define


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _address(builder: Any, data: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, first, _INT_VECTOR([0] * LANES))


def _define_operator(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(symbol, _LanesType, _LanesType)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@_operation(_lanes, types.Array, types.intp)
def load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_address(builder, data, offset, _VECTOR), align=4, typ=_VECTOR)


@_operation(types.void, types.Array, types.intp, _lanes)
def store(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, data, offset, _VECTOR), align=4)


@_operation(types.void, types.Array, types.intp, _lanes)
def store_int32(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    whole = builder.fptosi(lanes, _INT_VECTOR)
    builder.store(whole, _address(builder, data, offset, _INT_VECTOR), align=4)


@_operation(_lanes, types.float32)
def splat(builder: Any, value: Any) -> Any:
    """The same value in every lane."""
    return _repeat(builder, value)


@_operation(_lanes, _lanes, _lanes, _lanes)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", a, b, c)


@_operation(_lanes, _lanes)
def sqrt(builder: Any, a: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", a)


@_operation(_lanes, _lanes)
def round_even(builder: Any, a: Any) -> Any:
    return _call(builder, f"llvm.roundeven.v{LANES}f32", a)


@_operation(_lanes, _lanes)
def absolute(builder: Any, a: Any) -> Any:
    return _call(builder, f"llvm.fabs.v{LANES}f32", a)


@_operation(_lanes, _lanes, _lanes)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_lanes, _lanes, _lanes)
def greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_lanes, _lanes)
def nan_to_zero(builder: Any, a: Any) -> Any:
    return builder.select(builder.fcmp_ordered("ord", a, a), a, _VECTOR([0.0] * LANES))


@_operation(_lanes, _lanes, _lanes, _lanes, _lanes)
def if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_operation(types.float32, _lanes)
def least(builder: Any, a: Any) -> Any:
    """The least of the lanes."""
    width = LANES
    while width > 1:
        width //= 2
        half = ir.VectorType(_INT, width)
        low = builder.shuffle_vector(a, a, half(list(range(width))))
        high = builder.shuffle_vector(a, a, half(list(range(width, 2 * width))))
        a = builder.select(builder.fcmp_ordered("<", low, high), low, high)
    return builder.extract_element(a, _INT(0))


@_operation(types.int64, _lanes, _lanes)
def not_above(builder: Any, a: Any, b: Any) -> Any:
    """A bit for each lane, set unless a > b there."""
    bits = builder.bitcast(builder.fcmp_unordered("<=", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


@_operation(types.int64, types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return builder.cttz(bits, ir.IntType(1)(0))


@_operation(_wide, types.float64)
def splat_wide(builder: Any, value: Any) -> Any:
    return _repeat(builder, value)


@_operation(_wide, types.Array, types.intp)
def load_wide(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_address(builder, data, offset, _WIDE_VECTOR), align=8, typ=_WIDE_VECTOR)


@_operation(types.void, types.Array, types.intp, _wide)
def store_wide(builder: Any, data: Any, offset: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, data, offset, _WIDE_VECTOR), align=8)


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _INT_VECTOR(list(range(LANES))), _repeat(builder, count))


@_operation(types.void, types.Array, types.intp, types.int32, _lanes)
def store_first(builder: Any, data: Any, offset: Any, count: Any, lanes: Any) -> None:
    """Stores at most `count` values. Memory past them is not touched."""
    address = _address(builder, data, offset, _VECTOR)
    values = [lanes, address, _INT(4), _first_lanes(builder, count)]
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
    name = f"llvm.masked.store.v{LANES}f32.p0"
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@_operation(_lanes, _wide, types.float64)
def narrow_quotient(builder: Any, lanes: Any, divisor: Any) -> Any:
    """lanes / divisor, as float32."""
    return builder.fptrunc(builder.fdiv(lanes, _repeat(builder, divisor)), _VECTOR)


@_operation(_wide, types.Array, types.intp, types.int32)
def widen_or_one(builder: Any, data: Any, offset: Any, count: Any) -> Any:
    """At most `count` float32 values, then ones. Memory past them is not touched."""
    inside = _first_lanes(builder, count)
    values = [_address(builder, data, offset, _VECTOR), _INT(4), inside, _VECTOR([1.0] * LANES)]
    kind = ir.FunctionType(_VECTOR, [value.type for value in values])
    masked = cgutils.get_or_insert_function(
        builder.module, kind, f"llvm.masked.load.v{LANES}f32.p0"
    )
    return builder.fpext(builder.call(masked, values), _WIDE_VECTOR)


@_operation(_wide, _wide, types.float64, _wide)
def add_scaled(builder: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """total + factor · lanes"""
    return _call(builder, f"llvm.fmuladd.v{LANES}f64", _repeat(builder, factor), lanes, total)
