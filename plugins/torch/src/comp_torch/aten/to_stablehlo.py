"""The pass `aten-to-stablehlo`: each function is built again, with each op's rule in its place."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from comp.context import Context
from comp.errors import Error
from comp.ir import DYNAMIC, Block, Builder, Location, Op, Source, TensorType, Value, index
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor
from comp_std import arith, func, tensor
from comp_torch.aten.dialect import Call
from comp_torch.rules import RULES
from comp_torch.rules.table import Out

_OF_EXTENTS: dict[type, Callable[..., t.Extent]] = {
    arith.AddI: operator.add,
    arith.SubI: operator.sub,
    arith.MulI: operator.mul,
    arith.FloorDivSI: operator.floordiv,
    arith.MaxSI: t.larger,
    arith.MinSI: t.smaller,
}


class Unconverted(Error):
    """Says why the first of `ops` cannot be converted, and notes the others."""

    def __init__(self, failures: Sequence[tuple[Op, str]]) -> None:
        (op, message), *others = failures
        super().__init__(message, _users_line(op.loc), notes=[(_users_line(op.loc), why) for op, why in others[:8]])
        self.failures = list(failures)


def run(module: Op, context: Context | None = None) -> None:
    for function in module.regions[0].entry.ops:
        if isinstance(function, func.Func) and any(isinstance(op, Call) for op in function.walk()):
            if len(function.body.blocks) != 1:
                raise function.error("has aten ops, so it needs a body of one block")
            _Conversion(function).run()


def _users_line(loc: Location) -> Location:
    """Errors are shown at the line of the model, if the reader recorded it."""
    found = loc.origin and re.fullmatch(r"(.+):(\d+):\d+", str(loc.origin))
    return Location(Source(found[1], "", int(found[2])), 0, loc.origin) if found else loc


class _Conversion:
    """`known` has a tensor or an extent for each old value."""

    def __init__(self, function: func.Func) -> None:
        self.function = function
        self.known: dict[Value, Any] = {}
        self.failures: list[tuple[Op, str]] = []

    def run(self) -> None:
        entry = self.function.entry
        old = entry.ops
        with t.building(Builder(entry, loc=self.function.loc), dynamic_ones=False):
            self.known = {argument: _wrapped(argument) for argument in entry.args}
            for op in old:
                self._convert(op)
        if self.failures:
            raise Unconverted(self.failures)
        for op in reversed(old):
            op.erase()

    def _convert(self, op: Op) -> None:
        t.builder().loc = _users_line(op.loc)
        operands = [self.known[operand] for operand in op.operands]
        if isinstance(op, Call):
            results = self._call(op, operands)
        elif type(op) in _OF_EXTENTS and op.results[0].type is index:
            results = [_OF_EXTENTS[type(op)](*operands)]
        elif isinstance(op, tensor.Dim) and isinstance(operands[1], int) and isinstance(operands[0], Tensor):
            results = [operands[0].shape[operands[0].axis(operands[1])]]
        else:
            used = {value for inner in op.walk() for value in inner.operands if value in self.known}
            made = t.builder().insert(op.clone({value: _unwrapped(self.known[value]) for value in used}))
            results = list(map(_wrapped, made.results))
        self.known.update(zip(op.results, results, strict=True))

    def _body(self, block: Block, *arguments: Tensor) -> list[Tensor]:
        self.known.update(zip(block.args, arguments, strict=True))
        for op in block.ops[:-1]:
            self._convert(op)
        return [self.known[value] for value in block.terminator.operands]

    def _call(self, op: Call, operands: list[Any]) -> list[Any]:
        arguments, keywords = op.call(operands[: len(op.inputs)])
        extents = iter(operands[len(op.inputs) :])
        outs = [
            Out(tuple([next(extents, None) if n == DYNAMIC else n for n in type.shape]), type.element)
            if isinstance(type, TensorType)
            else Out((), index)
            for type in (result.type for result in op.results)
        ]
        bodies = [partial(self._body, region.entry) for region in op.regions]
        try:
            results = RULES[op.operator].apply(arguments, keywords, outs, bodies, op.op_name)
            if len(results) != len(outs):
                raise t.refuse(f"gives {len(results)} results, not {len(outs)}")
            return list(map(_as_declared, results, outs, op.results))
        except Error as error:
            self.failures.append((op, f"{op.op_name} {error.message}"))
        except (TypeError, ValueError, AttributeError, LookupError, ZeroDivisionError) as error:
            self.failures.append((op, f"{op.op_name} cannot take these arguments: {error}"))
        return list(map(_wrapped, op.results))  # Go on, to list every op that fails.


def _as_declared(result: Any, out: Out, old: Value) -> Any:
    if out.element is index:
        return t.as_extent(result) if isinstance(result, Tensor) else result
    x = t.scalar(result, out.element)
    if x.rank != len(out.shape) and x.size == 1:
        x = x.reshape([1] * len(out.shape))
    pairs = list(zip(x.shape, out.shape, strict=False))
    if x.rank != len(out.shape) or any(isinstance(m, int) and isinstance(n, int) and m != n for m, n in pairs):
        raise t.refuse(f"gives {x.value.type}, not {old.type}")
    value = x.value if x.value.type is old.type else t.builder().emit(tensor.Cast, x.value, type=old.type)
    own = Tensor(value).shape
    return Tensor(value, [own[d] if n is None else n for d, n in enumerate(out.shape)])


def _wrapped(value: Value) -> Any:
    return (
        Tensor(value) if isinstance(value.type, TensorType) else t.from_index(value) if value.type is index else value
    )


def _unwrapped(known: Any) -> Value:
    return known.value if isinstance(known, Tensor) else known if isinstance(known, Value) else t.as_index(known)
