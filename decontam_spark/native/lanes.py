"""Eight 64-bit numbers as one value, on which a kernel does arithmetic at once.

Python's operators work on lanes as on unsigned numbers, and a plain number stands for itself in every lane. Lanes
are loaded one by one, since a security fix makes the gather instruction several times slower on many Intel processors.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from decontam_spark.native.compiler import inlined
from decontam_spark.native.operations import I8, I32, I64, operation, pointer, spread

WIDTH = 8
_VECTOR = ir.VectorType(I64, WIDTH)
_ZEROS, _HALF = ir.Constant(_VECTOR, None), (1 << 32) - 1


class _Lanes(types.Type):  # type: ignore[misc]
    pass


LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@lower_cast(types.Integer, _Lanes)  # type: ignore[untyped-decorator]
def _in_every_lane(context: Any, builder: Any, given: Any, _: Any, value: Any) -> Any:
    return spread(builder, _ZEROS, context.cast(builder, value, given, types.uint64))


def _define(function: Callable[..., Any], instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = (context.cast(builder, value, kind, LANES) for value, kind in zip(values, signature.args, strict=True))
        return getattr(builder, instruction)(*both)

    type_callable(function)(lambda _: lambda left, right: LANES if LANES in (left, right) else None)
    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Integer), (types.Integer, _Lanes)):
        lower_builtin(function, *kinds)(emit)


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _name), _name)
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


@operation(LANES, None, types.int64)
def load_lanes(builder: Any, array: Any, at: Any) -> Any:
    return builder.load(pointer(builder, array, at, _VECTOR), align=1)


@operation(types.void, None, types.int64, LANES)
def store_lanes(builder: Any, array: Any, at: Any, lanes: Any) -> None:
    """As many of each lane's low bits as an element holds."""
    kind = ir.VectorType(array.type.pointee, WIDTH)
    builder.store(lanes if kind == _VECTOR else builder.trunc(lanes, kind), pointer(builder, array, at, kind), align=1)


def _picked(builder: Any, array: Any, places: Any, at: Any, lane: int, kind: Any) -> Any:
    place = builder.load(builder.gep(places, [builder.add(at, I64(lane))]))
    return builder.load(pointer(builder, array, builder.zext(place, I64), kind), align=1)


def _shuffled(builder: Any, left: Any, right: Any, order: Iterable[int]) -> Any:
    places = list(order)
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(places)), places))


@operation(LANES, None, None, types.int64)
def pick(builder: Any, array: Any, places: Any, at: Any) -> Any:
    """The 64-bit elements that `places[at : at + 8]` name."""
    lanes = _ZEROS
    for lane in range(WIDTH):
        lanes = builder.insert_element(lanes, _picked(builder, array, places, at, lane, I64), I32(lane))
    return lanes


@operation(types.UniTuple(LANES, 2), None, None, types.int64)
def pick_pairs(builder: Any, array: Any, places: Any, at: Any) -> Any:
    """The first eight bytes from each of `places[at : at + 8]` on, and the next eight."""
    rows = [_picked(builder, array, places, at, lane, ir.VectorType(I64, 2)) for lane in (0, 2, 4, 6, 1, 3, 5, 7)]
    while len(rows) > 2:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [_shuffled(builder, left, right, range(2 * left.type.count)) for left, right in pairs]
    order = [lane // 2 * 2 + lane % 2 * WIDTH for lane in range(WIDTH)]
    halves = [_shuffled(builder, rows[0], rows[1], (place + half for place in order)) for half in range(2)]
    return cgutils.pack_array(builder, halves)


@operation(LANES, LANES, LANES, LANES)
def where_zero(builder: Any, tested: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(builder.icmp_unsigned("==", tested, _ZEROS), chosen, otherwise)


@operation(types.uint64, LANES)
def zero_lanes(builder: Any, lanes: Any) -> Any:
    """One bit for each lane that is zero."""
    return builder.zext(builder.bitcast(builder.icmp_unsigned("==", lanes, _ZEROS), I8), I64)


@inlined
def mix_lanes(left: Any, right: Any) -> Any:
    """As `native.mix`. Vector units multiply only halves."""
    lowest = (left & _HALF) * (right & _HALF)
    middle = (left >> 32) * (right & _HALF) + (lowest >> 32)
    other = (left & _HALF) * (right >> 32) + (middle & _HALF)
    return (other << 32 | lowest & _HALF) ^ ((left >> 32) * (right >> 32) + (middle >> 32) + (other >> 32))
