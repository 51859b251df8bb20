"""The format `jax-program`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

from comp.errors import Error
from comp.ir import DictAttr, Module, Type, symbols
from comp_jax.plugin import MAGIC
from comp_jax.programs.boundary import NOTE, Boundary, Port
from comp_jax.programs.foreign_calls import redirect_calls
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.formats import artifact
from comp_std.func import Func
from comp_std.interface import Interface

if TYPE_CHECKING:
    from comp.registry import Registry

SPARE_CYCLES = 600
"""A call from JAX takes some 15,000 cycles, so this much work may run several times slower, and compile quicker."""


def read(data: bytes, registry: Registry, filename: str) -> Module:
    start = len(MAGIC) + 4
    devices = int.from_bytes(data[len(MAGIC) : start], "little")
    module = artifact.read(data[start:], registry, filename, hints=devices > 1)
    main = symbols(module).get("main")
    if not isinstance(main, Func):
        raise Error("the program has no function @main", module.loc)
    placement = None
    if devices > 1:
        from comp_sdy.propagation import Placement

        placement = Placement(module, main, devices)
    boundary = Boundary(
        name=module.attrs.get("sym_name", "main"),
        arguments=_ports(main.function_type.inputs, main.arg_attrs, placement and placement.arguments),
        results=_ports(main.function_type.results, main.res_attrs, placement and placement.results),
        inspections=_take_inspections(module, placement) if placement else [],
    )
    Interface.update(main, notes=DictAttr({NOTE: str(boundary)}))
    module.attrs["codegen.spare_cycles"] = SPARE_CYCLES
    redirect_calls(module, registry, placement)
    return module


def _ports(types: Sequence[Type], described: Sequence[Any] | None, tilings: Any) -> list[Port]:
    return [
        Port(
            is_token=type is hlo.TOKEN,
            memory=attrs.get("mhlo.memory_kind", "device"),
            is_row_major=attrs.get("mhlo.layout_mode", "default") in ("default", "auto"),
            tiling=tiling,
        )
        for type, attrs, tiling in zip(types, described or [{}] * len(types), tilings or repeat(None))
    ]


def _take_inspections(module: Module, placement: Any) -> list[tuple[str, Any]]:
    found = []
    for op in module.walk():
        if isinstance(op, hlo.CustomCall) and op.target == "InspectSharding":
            found.append((str(op.backend_config), (placement.operands(op) or [None])[0]))
            op.replace_with(op.operands)
    return found
