"""The region of a reducing collective, as a function on whole tensors and, if it has one, a name that MPI knows."""

from __future__ import annotations

from comp.ir import Block, Builder, Op, Region, TensorType, i1
from comp_stablehlo.collectives.calls import Functions
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std import func

_KINDS = {hlo.Add: "sum", hlo.Multiply: "product", hlo.Maximum: "max", hlo.Minimum: "min"}
_KINDS |= {hlo.And: "and", hlo.Or: "or", hlo.Xor: "xor"}
_ON_BOOLEANS = {"sum": "or", "max": "or", "product": "and", "min": "and"}


class Combiners:
    def __init__(self, functions: Functions) -> None:
        self.functions = functions
        self._named: dict[tuple[str, TensorType], str] = {}

    def describe(self, op: Op, type: TensorType) -> dict[str, str | None]:
        """The config of `op`'s reduction over tensors of `type`."""
        body = op.regions[0] if op.regions else _addition(type, op)
        kind = _kind(body.entry)
        if kind is None:
            return {"combine": self._outline(op, body, type)}
        if (kind, type) not in self._named:
            self._named[kind, type] = self._outline(op, body, type)
        return {"combine": self._named[kind, type], "kind": kind}

    def _outline(self, op: Op, body: Region, type: TensorType) -> str:
        function = self.functions.add_hidden("combine", [type, type], [type], op)
        b, copies = Builder(function.entry, loc=op.loc), {}  # type: ignore[var-annotated]
        constants = []
        for value in op.captures():
            if not isinstance(value.owner, Op) or not value.owner.constant:
                raise op.error("has a body that reads a value from outside it", note=(value.loc, "it is defined here"))
            constants.append(value.owner.clone(copies))
        region = body.clone(copies)
        for constant in constants:
            region.entry.insert(constant, region.entry.first)
        combined = b.create(hlo.Map, function.entry.args, dims=tuple(range(type.rank)), types=[type], regions=[region])
        b.create(func.Return, combined.results)
        return function.sym_name


def _addition(type: TensorType, op: Op) -> Region:
    b = Builder(Block([hlo.scalar(type.element)] * 2), loc=op.loc)
    b.create(hlo.Return, [b.emit(hlo.Add, *b.block.args)])
    return Region([b.block])


def _kind(body: Block) -> str | None:
    match body.ops:
        case [only, end] if set(only.operands) == set(body.args) and end.operands == only.results:
            kind = _KINDS.get(type(only))
            return _ON_BOOLEANS.get(kind or "", kind) if only.results[0].type.element is i1 else kind
    return None
