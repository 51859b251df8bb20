"""comp as a guest in a process that runs XLA.

When JAX is about to compile a marked function, comp compiles it, and JAX is left a stub with the same signature that
calls the result. So tracing, caching, effects and the call itself are all JAX's own.
"""

from __future__ import annotations

import itertools
import re
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, stablehlo

import comp
from comp.program import as_tuple
from comp_jax import _native, elements, internals
from comp_jax.calls import current, handlers
from comp_jax.programs.compiling import STABLEHLO_VERSION, compile_artifact

_TARGET = "comp_guest"
_MARK = re.compile(r"_on_comp(\d*)$")

_options: list[dict[str, Any]] = [{}]  # by the number in a mark
_numbers = itertools.count()


def mark(name: str, options: dict[str, Any]) -> str:
    """The name under which JAX should know a function, for comp to compile it with these options."""
    _install()
    if options:
        _options.append(options)
    return f"{name}_on_comp{len(_options) - 1 if options else ''}"


@cache
def _install() -> None:
    internals.check_version()
    internals.watch_registrations(handlers.add, handlers.add_type)
    internals.intercept_compiles(_substitute)
    jax.ffi.register_ffi_target(_TARGET, _native.GUEST_HANDLER, platform="cpu")


class Guest:
    """A function that XLA calls by its `number`. JAX takes it for a callback, and so keeps it as long as the stub."""

    def __init__(self, main: Any, callbacks: Sequence[Callable[..., Any]]) -> None:
        self.run = _with_callbacks(main, callbacks) if callbacks else main
        if any(_is_packed(slot.dtype) for slot in (*main.parameters, *main.results)):
            self.run = _with_whole_bytes(self.run, main.parameters)
        self.number = number = next(_numbers)
        _native.GUESTS[number] = weakref.ref(self, lambda _, guests=_native.GUESTS: guests.pop(number))  # type: ignore[misc]

    def __call__(self, *arrays: np.ndarray | None) -> Any:
        return as_tuple(self.run(*(elements.TOKEN if array is None else array for array in arrays)))


def _with_callbacks(run: Any, callbacks: Sequence[Callable[..., Any]]) -> Any:
    def call(*arrays: np.ndarray) -> Any:
        token = current.callbacks.set(callbacks)
        try:
            return run(*arrays)
        finally:
            current.callbacks.reset(token)

    return call


def _is_packed(dtype: Any) -> bool:
    """XLA packs elements that are narrower than a byte, and comp does not. So these cross as floats."""
    return dtype in elements.NARROW


def _with_whole_bytes(run: Any, parameters: Sequence[Any]) -> Any:
    def call(*arrays: np.ndarray) -> Any:
        results = run(*(array.astype(slot.dtype, copy=False) for array, slot in zip(arrays, parameters, strict=True)))
        return tuple(array.astype(np.float32) if _is_packed(array.dtype) else array for array in as_tuple(results))

    return call


def _substitute(backend: Any, module: Any, callbacks: list[Any]) -> tuple[Any, list[Any]] | None:
    marked = _MARK.search(ir.StringAttr(module.operation.attributes["sym_name"]).value)
    if not marked or int(marked[1] or 0) >= len(_options):
        return None
    options = _options[int(marked[1] or 0)]
    if not options and "comp" in backend.platform_version.split():  # All of JAX runs on comp already.
        return None
    if backend.platform != "cpu":
        hint = "put the arguments on jax.devices('cpu')[0], or set JAX_PLATFORMS=cpu"
        raise comp.Error(f"comp runs on the CPU, and JAX would run this function on {backend.platform}", hint=hint)
    main = compile_artifact(internals.portable_artifact(module, STABLEHLO_VERSION), 1, **options)["main"]
    guest = Guest(main, callbacks)
    return _stub(module, main, guest.number), [guest]


def _stub(module: Any, main: Any, number: int) -> Any:
    """The module with nothing left but its meshes, and a `main` that makes one call."""
    with module.context, ir.Location.unknown():
        is_sharded = ir.IntegerAttr(module.operation.attributes["mhlo.num_partitions"]).value > 1
        stub = ir.Module.parse("sdy.mesh @comp_first_device = <[], device_ids=[0]>" if is_sharded else "")
        _copy_attributes(module.operation, stub.operation)
        original = ir.SymbolTable(module.operation)["main"]
        with ir.InsertionPoint(stub.body):
            for op in module.body.operations:
                if op.operation.name == "sdy.mesh":
                    op.operation.clone()
            function = func.FuncOp("main", original.type)
        _copy_attributes(original, function)
        with ir.InsertionPoint(function.add_entry_block()):
            crossing = map(_crossing_type, original.type.inputs, main.parameters)
            operands = list(map(_converted, function.arguments, crossing))
            types = list(map(_crossing_type, original.type.results, main.results))
            results = _call(operands, types, number, is_sharded)
            func.ReturnOp(list(map(_converted, results, original.type.results)))
    return stub


def _call(operands: Sequence[Any], types: Sequence[Any], number: int, is_sharded: bool) -> Any:
    """Among several devices the guest must run once, and XLA gives that favour only to a Python callback."""
    target, config = ("xla_ffi_python_cpu_callback", "index = 0 : ui64") if is_sharded else (_TARGET, f"n = {number}")
    call = stablehlo.CustomCallOp(types, operands, target, has_side_effect=True, backend_config=ir.StringAttr.get(""))
    call.attributes["mhlo.backend_config"] = ir.Attribute.parse(f"{{{config}}}")
    if is_sharded:
        shardings = ", ".join(["<@comp_first_device, []>"] * max(len(types), 1))
        call.attributes["sdy.sharding"] = ir.Attribute.parse(f"#sdy.sharding_per_value<[{shardings}]>")
    return call.results


def _copy_attributes(source: Any, target: Any) -> None:
    for name in source.attributes:
        target.attributes[name] = source.attributes[name]


def _crossing_type(type: Any, slot: Any) -> Any:
    return ir.RankedTensorType.get(type.shape, ir.F32Type.get()) if _is_packed(slot.dtype) else type


def _converted(value: Any, type: Any) -> Any:
    return value if value.type == type else stablehlo.convert(type, value)
