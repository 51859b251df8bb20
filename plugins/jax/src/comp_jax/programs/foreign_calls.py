"""Custom calls that XLA's runtime would serve become those of `comp_jax.calls`, with all they need in their config."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from comp.ir import DTYPES, Builder, DenseArrayAttr, DenseAttr, DictAttr, Module, NoneType, NumberAttr, Value
from comp_jax.calls import handlers
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std import func

if TYPE_CHECKING:
    from comp.registry import Registry
    from comp_sdy.propagation import Placement

_CALLBACKS = {
    "xla_ffi_python_cpu_callback": "jax.callback",
    "xla_buffer_python_cpu_callback": "jax.buffer_callback",
}
_TYPED_FFI = 4


def redirect_calls(module: Module, registry: Registry, placement: Placement | None) -> None:
    for op in module.walk():
        if not isinstance(op, hlo.CustomCall) or op.target in registry.custom_calls:
            continue
        if op.target == "control_dep":  # Advice for XLA's scheduler.
            op.erase()
        elif op.target == "fused" and op.called_computations:  # Likewise for its fusion.
            types = hlo.types_of(op.results)
            call = Builder.before(op).create(func.Call, op.operands, callee=op.called_computations[0], types=types)
            op.replace_with(call.results)
        elif op.target in _CALLBACKS:
            _redirect(op, _CALLBACKS[op.target])
        elif op.target == "xla_ffi_partitioned_python_cpu_callback":
            tilings = placement.operands(op) if placement else None
            _redirect(op, "jax.callback", **{"tilings": tuple(tilings)} if tilings else {})
        elif op.target in handlers.registered:
            _check_for_handler(op)
            _redirect(op, "jax.ffi")


def _check_for_handler(op: hlo.CustomCall) -> None:
    for type in hlo.types_of(op.operands + op.results):
        if type is not hlo.TOKEN and (not type.is_static or 1 < getattr(type.element, "width", 8) < 8):
            raise op.error(f"cannot pass {type} to @{op.target}", hint="handlers take static shapes and whole bytes")


def _redirect(op: hlo.CustomCall, target: str, **more: Any) -> None:
    """comp's arrays are row-major, so one in another layout travels transposed."""
    b, types = Builder.before(op), hlo.types_of(op.results)
    orders_in = _major_to_minor(op.operand_layouts, len(op.operands))
    orders_out = _major_to_minor(op.result_layouts, len(types))
    config = DictAttr(
        target=op.target,
        attributes=_typed(op, op.config if isinstance(op.config, dict) else DictAttr()),
        arguments=tuple(getattr(value.type, "shape", NoneType()) for value in op.operands),
        results=tuple(getattr(type, "shape", NoneType()) for type in types),
        aliases=tuple((alias.operand_index, sum(alias.output_tuple_indices)) for alias in op.output_operand_aliases),
        **more,
    )
    call = b.create(
        hlo.CustomCall,
        [_transposed(b, value, order) for value, order in zip(op.operands, orders_in, strict=True)],
        types=[_in_order(type, order) for type, order in zip(types, orders_out, strict=True)],
        target=target,
        has_side_effect=op.has_side_effect,
        backend_config=config,
        api_version=_TYPED_FFI,
    )
    inverses = [tuple(np.argsort(order).tolist()) for order in orders_out]
    op.replace_with([_transposed(b, value, order) for value, order in zip(call.results, inverses, strict=True)])


def _major_to_minor(layouts: Sequence[Sequence[int]] | None, count: int) -> list[tuple[int, ...]]:
    """An empty order stands for row-major."""
    orders = [tuple(reversed(layout)) for layout in layouts or [()] * count]
    return [() if list(order) == sorted(order) else order for order in orders]


def _in_order(type: Any, order: Sequence[int]) -> Any:
    return type.with_shape(type.shape[axis] for axis in order) if order else type


def _transposed(b: Builder, value: Value, order: tuple[int, ...]) -> Value:
    return b.emit(hlo.Transpose, value, dims=order, type=_in_order(value.type, order)) if order else value


def _typed(op: hlo.CustomCall, attribute: Any) -> Any:
    """Numbers become tensors, which keep their types on the way to the runtime."""
    match attribute:
        case str() | DenseAttr():
            return attribute
        case dict():
            return DictAttr({name: _typed(op, item) for name, item in attribute.items()})
        case bool() | int() | float():
            return DenseAttr.of(np.array(attribute))
        case NumberAttr():
            return DenseAttr.of(np.array(attribute.value, DTYPES[attribute.type]))
        case DenseArrayAttr():
            return DenseAttr.of(np.array(attribute.values, DTYPES[attribute.element]))
    raise op.error(f"cannot pass the attribute {attribute} to @{op.target}")
