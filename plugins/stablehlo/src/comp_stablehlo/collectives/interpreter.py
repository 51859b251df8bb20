"""The op with which StableHLO's own tests run a grid of processes."""

from __future__ import annotations

from comp.ir import Attr, Dialect, Op, Operands, Results, TensorType, attr, codecs
from comp_stablehlo.dialects.attributes import tuple_of
from comp_std import func
from comp_std.checks import expect_types

interpreter = Dialect("interpreter", "What the tests of StableHLO's reference interpreter need.")


@interpreter.op("run_parallel", distributed=True)
class RunParallel(Op):
    """Runs a function on each process: `programs` has a row per replica and a column per partition.

    The operands are the functions' arguments, process after process, and so are the results.
    """

    inputs: Operands[TensorType]
    programs: Attr[tuple[tuple[str, ...], ...]] = attr(codec=tuple_of(tuple_of(codecs.SYMBOL)))
    outputs: Results[TensorType]

    def verify_symbols(self, symbols: dict[str, Op]) -> None:
        if len(set(map(len, self.programs))) != 1 or not self.programs[0]:
            raise self.error("needs rows of programs that are equally long, and not empty")
        types = []
        for name in (name for row in self.programs for name in row):
            function = symbols.get(name)
            if not isinstance(function, func.Func):
                raise self.error(f"refers to @{name}, which is not a function of this module")
            types.append(function.function_type)
        expect_types(self, "operands", self.inputs, [type for each in types for type in each.inputs])
        expect_types(self, "results", self.outputs, [type for each in types for type in each.results])
