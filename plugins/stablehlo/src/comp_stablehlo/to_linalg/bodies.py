"""The regions of reductions, scatters and sorts, and the ops that run them.

A region that computes on single elements becomes the body of a linalg op. Any other, one with tensors, control flow
or calls inside, is run for each element by loops on the host.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Block, Builder, Region, TensorType, Value, constant_of, element_type
from comp_linalg import build
from comp_linalg.build import Domain
from comp_linalg.ext import Sort
from comp_linalg.ops import Yield
from comp_shape.extents import tie
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import Arithmetic
from comp_stablehlo.to_linalg import host_loops
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.translation import Translation, part_types

_ON_ELEMENTS = (hlo.Elementwise, hlo.Constant, hlo.BitcastConvert, hlo.Reshape, hlo.BroadcastInDim, hlo.Return)


def is_scalar(region: Region) -> bool:
    return all(
        isinstance(op, _ON_ELEMENTS) and not any(value.type.rank for value in (*op.operands, *op.results))
        for op in region.entry
    )


class Body:
    """Takes `args` of the element types given. Build on them with `arithmetic` and `call`, `finish`, and run it."""

    def __init__(self, outer: Translation, region: Region, types: Sequence[Any]) -> None:
        self.outer, self.source, self.is_scalar = outer, region, is_scalar(region)
        self.block = Block(types if self.is_scalar else [TensorType((), type) for type in types])
        self.region = Region([self.block])
        self.args = list(self.block.args)
        self.captured: list[Value] = []
        b = Builder(self.block, loc=outer.b.loc)
        self.arithmetic = Arithmetic(b) if self.is_scalar else TensorArithmetic(b, ())

    @classmethod
    def of(cls, outer: Translation, region: Region) -> Body:
        """The region as it is."""
        body = cls(outer, region, [type for arg in region.entry.args for type in part_types(arg.type, True)])
        return body.finish(body.call(body.args))

    def call(self, arguments: Sequence[Value]) -> list[Value]:
        """The results of the region."""
        inner, entry = Translation(self.arithmetic.b, scalar=self.is_scalar), self.source.entry
        inner.bind(entry.args, arguments)
        ops = [op for outer in entry.ops for op in outer.walk()]
        blocks = {entry, *(block for op in ops for region in op.regions for block in region.blocks)}
        for value in dict.fromkeys(value for op in ops for value in op.operands if value.block not in blocks):
            self._capture(value, inner)
        inner.outside = None if self.is_scalar else self._late_or_outer(inner, blocks)
        inner.ops(entry.ops[:-1])
        return inner.flat(entry.terminator.operands)

    def _late_or_outer(self, inner: Translation, blocks: set[Block]) -> Any:
        """Extents are asked for without being operands."""
        return lambda value: inner.early(value) if value.block in blocks else self.outer.parts(value)

    def _capture(self, value: Value, inner: Translation) -> None:
        if not self.is_scalar:
            inner.mapping[value] = self.outer.parts(value)
        elif constant_of(value) is not None:
            inner.early(value)
        else:
            self.captured += self.outer.parts(value)
            inner.mapping[value] = [self.block.add_argument(element_type(x.type)) for x in self.outer.parts(value)]

    def finish(self, results: Sequence[Value]) -> Body:
        self.arithmetic.b.create(Yield, results)
        return self

    def reduce(
        self, inputs: Sequence[Value], inits: Sequence[Value], count: int, any_order: bool = False
    ) -> list[Value]:
        if not self.is_scalar:
            return host_loops.reduce(self.outer.b, self.block, inputs, inits, count)
        return build.reduce(self.outer.b, inputs, inits, count, self.region, self.captured, any_order)

    def scatter(
        self,
        targets: list[Value],
        updates: list[Value],
        domain: Domain,
        indices: Any,
        guards: Any,
        unique: bool = False,
    ) -> list[Value]:
        if not self.is_scalar:
            return host_loops.scatter(self.outer.b, self.block, targets, updates, domain, indices, guards)
        return build.scatter(
            self.outer.b, targets, updates, domain, indices, guards, self.region, self.captured, unique
        )

    def sort(self, inputs: Sequence[Value]) -> list[Value]:
        b, types = self.outer.b, [value.type for value in inputs]
        if not self.is_scalar:
            return host_loops.sort(b, self.block, inputs)
        results = b.create(Sort, inputs, self.captured, types=types, regions=[self.region]).results
        return [tie(b, result, build.extents(b, inputs[0])) for result in results]
