"""Spells out the dynamic extents that cross a call, and answers each question about a shape with a scalar.

Afterwards a tensor with `?`s is followed by one `index` for each, in arguments, returns and calls. That is the VM's
calling convention, and it leaves nothing that needs a shape at run time.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from comp.context import Context
from comp.conversion import ConversionBuilder, TypeConverter, retype
from comp.errors import Error
from comp.ir import DYNAMIC, Builder, Op, ShapedType, Type, Value, index
from comp_hal.ops import Dispatch
from comp_shape import shapex
from comp_shape.extents import Extent, as_value
from comp_std import arith, func, memref, tensor


def _parts(type: Type) -> list[Type] | None:
    return [type, *[index] * type.shape.count(DYNAMIC)] if isinstance(type, ShapedType) else None


def run(module: Op, context: Context) -> None:
    for op in module.regions[0].entry.ops:
        if isinstance(op, func.Func):
            op.attrs.pop("arg_attrs", None)
            op.attrs.pop("res_attrs", None)
            _Flattener().run(op)


class _Flattener:
    def __init__(self) -> None:
        self.known: dict[Value, list[Extent]] = {}  # the extents of dynamic tensors, and of shapes
        self.types = TypeConverter(_parts, split=self._split, join=self._join)

    def run(self, function: func.Func) -> None:
        for op in function.walk():
            if op.dialect is func.func or op.successors:
                retype(op, ConversionBuilder(self.types, op))
            elif op.dialect is shapex.shapex or op.dialect is tensor.tensor or isinstance(op, (Dispatch, memref.Dim)):
                self._visit(op)

    def _split(self, b: Builder, value: Value, types: Sequence[Type]) -> list[Value]:
        assert b.anchor is not None
        return [value, *self._dynamic(b, value, b.anchor)]

    def _join(self, b: Builder, parts: Sequence[Value], type: Type) -> Value:
        self._learn(parts[0], parts[1:])
        return parts[0]

    def _visit(self, op: Op) -> None:
        match op:
            case Dispatch():
                for result in op.results if op.result_dims else ():
                    self._learn(result, op.dynamic_extents(result))
            case tensor.Empty() | tensor.Reshape() | shapex.MakeRankedShape():
                self._learn(op.result, op.extents)
            case shapex.TieShape():
                self.known[op.result] = self._extents(op.shape, op)
                self.known.setdefault(op.operand, self.known[op.result])
            case shapex.GetRankedShape() | tensor.Cast() if op.operands[0] in self.known or _is_static(op.operands[0]):
                self.known[op.result] = self._extents(op.operands[0], op)
            case tensor.Bitcast() if op.source in self.known:
                self._learn(op.result, self._dynamic(Builder.before(op), op.source, op))
            case shapex.RankedDim():
                self._answer(op, [self._extents(op.shape, op)[op.index]])
            case shapex.RankedDims():
                self._answer(op, self._extents(op.shape, op))
            case tensor.Dim() | memref.Dim() if (position := arith.integer_of(op.index)) is not None:
                self._answer(op, [self._extents(op.source, op)[position]])
            case tensor.Extract() if op.source.type.rank > 1:
                self._flatten_index(op)

    def _learn(self, value: Value, dynamic: Iterable[Value]) -> None:
        given = iter(dynamic)
        self.known[value] = [next(given) if extent == DYNAMIC else extent for extent in value.type.shape]

    def _extents(self, value: Value, user: Op) -> list[Extent]:
        if _is_static(value):
            return list(value.type.shape)
        if value not in self.known:
            raise Error(f"{user.op_name} needs the shape of a {value.type} that is tied to none", user.loc)
        return self.known[value]

    def _dynamic(self, b: Builder, value: Value, user: Op) -> list[Value]:
        if _is_static(value):
            return []
        pairs = zip(self._extents(value, user), value.type.shape)
        return [as_value(b, extent) for extent, static in pairs if static == DYNAMIC]

    def _answer(self, op: Op, extents: Sequence[Extent]) -> None:
        b = Builder.before(op)
        op.replace_with([as_value(b, extent) for extent in extents])

    def _flatten_index(self, op: tensor.Extract) -> None:
        """Read from the tensor as one row, so that nothing later needs its extents."""
        b = Builder.before(op)
        position, size = op.indices[0], arith.constant(b, 1)
        for dimension, extent in enumerate(self._extents(op.source, op)):
            size = b.emit(arith.MulI, size, as_value(b, extent))
            if dimension:
                position = b.emit(arith.AddI, b.emit(arith.MulI, position, as_value(b, extent)), op.indices[dimension])
        op.set_operands(
            [b.emit(tensor.Reshape, op.source, [size], type=op.source.type.with_shape([DYNAMIC])), position]
        )


def _is_static(value: Value) -> bool:
    return DYNAMIC not in value.type.shape
