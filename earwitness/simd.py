"""Sixteen float32 lanes as one value in numba kernels.

numba vectorises only innermost loops, and keeps their sums in memory. These values stay in
registers. They are plain LLVM vectors, so each processor gets its own widest instructions.
`+ - * /` work on them and fuse into multiply-adds. `load` and `store` check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from earwitness.errors import InputError

if config.DISABLE_JIT:
    raise InputError("NUMBA_DISABLE_JIT is set, but these kernels exist only as compiled code; unset it")

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _holds_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + LANES]` of a C-ordered float32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return (_lanes(array, types.intp), emit) if _holds_floats(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array.flat[index : index + LANES] = value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return (types.void(array, types.intp, _lanes), emit) if _holds_floats(array) else None


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTS(None))

    return _lanes(types.float32), emit


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Over lanes, in an order that is the same on every processor."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        for step in (8, 4, 2, 1):
            partner = _INTS([lane ^ step for lane in range(LANES)])
            value = combine(builder, value, builder.shuffle_vector(value, value, partner))
        return builder.extract_element(value, ir.IntType(32)(0))

    @intrinsic
    def apply(_: Any, value: Any) -> Any:
        return types.float32(_lanes), emit

    return apply


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


total, greatest = _reduction(lambda builder, a, b: builder.fadd(a, b)), _reduction(_larger)


def _binary(instructions: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda context, builder, signature, args: instructions(builder, *args)

    return apply


def _define(instruction: str, *operators: Any) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for each in operators:
        overload(each)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
# Both pass on a NaN in `b`.
maximum = _binary(_larger)
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def exp2(_: Any, power: Any) -> Any:
    """2 ** power, to 2e-7 relative. The caller keeps `power` within +-125."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rint = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.rint.v{LANES}f32"
        )
        whole = builder.call(rint, args)
        part = builder.fsub(args[0], whole)
        series = _FLOATS([_SERIES[0]] * LANES)
        for term in _SERIES[1:]:
            product = builder.fmul(series, part, flags=["contract"])
            series = builder.fadd(product, _FLOATS([term] * LANES), flags=["contract"])
        exponent = builder.add(builder.fptosi(whole, _INTS), _INTS([127] * LANES))
        return builder.fmul(series, builder.bitcast(builder.shl(exponent, _INTS([23] * LANES)), _FLOATS))

    return _lanes(_lanes), emit


# Chebyshev interpolant of 2 ** x on [-1/2, 1/2], highest power first.
_SERIES = (0.00133908634, 0.00967603192, 0.0555035711, 0.240221075, 0.693147188, 1.00000008)
