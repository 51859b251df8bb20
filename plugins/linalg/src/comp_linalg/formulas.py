"""Long elementwise formulas that a program repeats, such as `lgamma` or the rounds of a random generator.

Each is written once, on scalars. Every pass then sees one op for each use of it, and the kernels share its code.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from comp.ir import Block, Builder, Op, Region, attributes_key, symbols
from comp_linalg.costs import op_cycles
from comp_linalg.ops import Formula


class Formulas:
    """Adds formulas to a module. Equal ones are one."""

    def __init__(self, module: Op) -> None:
        self._module = module
        self._known: dict[Hashable, dict[str, Any]] = {}

    def define(self, name: str, block: Block) -> dict[str, Any]:
        """The attributes of a `linalg.apply` of this block."""
        numbers = {value: number for number, value in enumerate(block.args)}
        key: list[Any] = [value.type for value in block.args]
        for op in block.ops:
            key += type(op), attributes_key(op.attrs), *map(numbers.get, op.operands), *(r.type for r in op.results)
            numbers.update({result: len(numbers) for result in op.results})
        if tuple(key) not in self._known:
            taken, top = symbols(self._module), self._module.regions[0].entry
            name = next(free for n in range(len(taken) + 1) if (free := f"{name}_{n}") not in taken)
            b = Builder(top, loc=block.terminator.loc)
            formula = b.create(Formula, regions=[Region([block])], sym_name=name)
            cycles = sum(op_cycles(op) for op in block.ops[:-1] if not op.constant)
            self._known[tuple(key)] = {"formula": name, "scalars": formula.signature, "cycles": cycles}
        return self._known[tuple(key)]
