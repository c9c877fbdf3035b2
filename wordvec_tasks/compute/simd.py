"""Vector registers for kernels, as portable LLVM IR.

Numba vectorises loops, but keeps their sums in memory. A `Lanes` value stays in registers from one step to the next,
which is what a matrix product needs. LLVM picks the instructions for the CPU at hand. Indices are flat and unchecked.
"""

from collections.abc import Callable
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_FEATURES = llvmlite.binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
HAS_WIDE_REGISTERS = "+avx512bw" in _FEATURES

_INT32 = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.width))


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    operation: Callable[..., Any] = intrinsic(prefer_literal=True)(typer)
    return operation


@_operation
def zeros(typing: Any, array: Any, width: Any) -> Any:
    """`width` zeros of the array's type. `width` is a constant."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant_null(signature.return_type)

    return Lanes(array.dtype, width.literal_value)(array, width), generate


@_operation
def load(typing: Any, array: Any, index: Any, width: Any) -> Any:
    """`array.flat[index : index + width]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointee = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, arguments, pointee), align=1)

    return Lanes(array.dtype, width.literal_value)(array, types.int64, width), generate


@_operation
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + width] = lanes`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments, arguments[2].type), align=1)

    return types.void(array, types.int64, lanes), generate


@_operation
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of `array.flat[index]`. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.void(array, types.int64), generate


@_operation
def add_scaled(typing: Any, sums: Any, factor: Any, lanes: Any) -> Any:
    """`sums + factor * lanes`, in float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, scalar, values = arguments
        name = f"llvm.fmuladd.v{sums.width}f32"
        return _call(builder, name, total.type, _broadcast(builder, scalar, sums.width), values, total)

    return sums(sums, types.float32, sums), generate


@_operation
def add_products(typing: Any, sums: Any, first: Any, second: Any) -> Any:
    """`sums + first * second`, lane by lane, in float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, *factors = arguments
        return _call(builder, f"llvm.fmuladd.v{sums.width}f32", total.type, *factors, total)

    return sums(sums, sums, sums), generate


@_operation
def total(typing: Any, lanes: Any) -> Any:
    """The sum of float32 lanes, whose number is a power of two. Halves are added, so the order is fixed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, width = arguments[0], lanes.width
        while width := width // 2:
            values = builder.fadd(*(_pick(builder, values, range(start, start + width)) for start in (0, width)))
        return builder.extract_element(values, _INT32(0))

    return types.float32(lanes), generate


@_operation
def add_pair_products(typing: Any, sums: Any, pair: Any, pairs: Any) -> Any:
    """Read each int32 of `pair` and `pairs` as two int16, and add their dot products to `sums`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, scalar, values = arguments
        halves, widened = (ir.VectorType(ir.IntType(bits), 2 * sums.width) for bits in (16, 32))
        factors = _broadcast(builder, scalar, sums.width), values
        products = builder.mul(*(builder.sext(builder.bitcast(factor, halves), widened) for factor in factors))
        even, odd = (_pick(builder, products, range(start, 2 * sums.width, 2)) for start in (0, 1))
        return builder.add(total, builder.add(even, odd))

    return sums(sums, types.int32, sums), generate


@_operation
def reaching_either(typing: Any, values: Any, floor: Any, floors: Any) -> Any:
    """A bit for each of up to 64 int32 lanes, set where the value is at least `floor` or its own lane of `floors`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, scalar, own = arguments
        tests = (builder.icmp_signed(">=", lanes, bound) for bound in (_broadcast(builder, scalar, values.width), own))
        return builder.zext(builder.bitcast(builder.or_(*tests), ir.IntType(values.width)), ir.IntType(64))

    return types.uint64(values, types.int32, values), generate


def _address(context: Any, builder: Any, array: Any, arguments: Any, pointee: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointee.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))(list(lanes)))


def _broadcast(builder: Any, scalar: Any, width: int) -> Any:
    return _pick(builder, builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _INT32(0)), [0] * width)
