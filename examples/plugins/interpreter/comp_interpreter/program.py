from collections.abc import Callable
from typing import Any

import numpy as np

import comp
from comp.conversion import refusal
from comp.ir import DTYPES, Op, symbols
from comp.program import ArraySpec

RULES: dict[str, Callable[..., Any]] = {
    "stablehlo.constant": lambda op: op.value.array,
    "stablehlo.add": lambda op, x, y: x + y,
    "stablehlo.subtract": lambda op, x, y: x - y,
    "stablehlo.multiply": lambda op, x, y: x * y,
    "stablehlo.tanh": lambda op, x: np.tanh(x),
    "stablehlo.transpose": lambda op, x: x.transpose(op.dims),
    "stablehlo.reshape": lambda op, x: x.reshape(op.result.type.shape),
}


class Function:
    def __init__(self, function: Op) -> None:
        self.block = function.regions[0].entry
        if unknown := [op for op in self.block.ops[:-1] if op.op_name not in RULES]:
            raise refusal("the interpreter cannot run", unknown)
        self.parameters = [ArraySpec(value.type.shape, DTYPES[value.type.element]) for value in self.block.args]

    def __call__(self, *arguments: Any) -> Any:
        arrays = [np.asarray(argument) for argument in arguments]
        if [ArraySpec(array.shape, array.dtype) for array in arrays] != self.parameters:
            raise comp.Error(f"the function takes {', '.join(str(value.type) for value in self.block.args)}")
        values = dict(zip(self.block.args, arrays, strict=True))
        for op in self.block.ops[:-1]:
            values[op.results[0]] = RULES[op.op_name](op, *(values[operand] for operand in op.operands))
        results = tuple(np.array(values[operand]) for operand in self.block.terminator.operands)
        return results[0] if len(results) == 1 else results


class Program(dict[str, Function]):
    def __init__(self, module: Op, context: comp.Context) -> None:
        super().__init__({name: Function(op) for name, op in symbols(module).items() if op.regions[0].blocks})

    def __missing__(self, name: str) -> Function:
        raise comp.Error(f"the program has no function @{name}")

    def save(self, path: Any) -> None:
        raise comp.Error("the interpreter's programs cannot be saved")
