"""Emits the HAL's custom calls, and the functions that they call back. `comp_hal.collectives` reads the configs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Builder, DictAttr, Op, Type, Value, enclosing_table, symbols
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.dialects.calls import TYPED_FFI
from comp_std import func
from comp_std.interface import Interface


def call_hal(
    b: Builder, name: str, operands: Sequence[Value], types: Sequence[Type], /, **config: Any
) -> Sequence[Value]:
    given = DictAttr({key: value for key, value in config.items() if value is not None})
    return b.create(
        hlo.CustomCall,
        operands,
        types=types,
        target=f"hal.{name}",
        has_side_effect=True,
        backend_config=given,
        api_version=TYPED_FFI,
    ).results


class Functions:
    """Adds public functions to the module around `op`."""

    def __init__(self, op: Op) -> None:
        table = enclosing_table(op)
        assert table is not None
        self.block = table.regions[0].entry
        self.symbols = symbols(table)

    def add(
        self, name: str, inputs: Sequence[Type], results: Sequence[Type], user: Op, interface: Interface
    ) -> func.Func:
        function = func.Func.build(Builder(self.block, loc=user.loc), name, inputs, results)
        interface.stamp(function)
        self.symbols[name] = function
        return function

    def add_hidden(self, stem: str, inputs: Sequence[Type], results: Sequence[Type], user: Op) -> func.Func:
        """One that only the runtime calls."""
        name = f"{stem}.{len(self.symbols)}"
        while name in self.symbols:
            name += "_"
        return self.add(name, inputs, results, user, Interface(hidden=True))
