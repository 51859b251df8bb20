"""The sdy ops that exporters emit. Those of its partitioner's later stages are not declared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from comp.ir import DYNAMIC, Attr, Body, Op, Operand, Operands, Result, Results, TensorType, Value
from comp.text import Parser, Printer, Spelling
from comp_sdy.attributes import Attribute, ManualAxes, Mesh, Sharding, Shardings, sdy
from comp_stablehlo.collectives.mesh import Axis, DeviceMesh
from comp_stablehlo.dialects.stablehlo import TOKEN
from comp_std.checks import expect_types

__all__ = ["Hint", "ManualComputation", "MeshOp", "Return", "ShardingGroup", "sdy"]


def _bare(kind: type[Attribute]) -> Spelling:
    return Spelling(kind.parse, lambda attribute: attribute.body())


@sdy.op("mesh", distributed=True)
class MeshOp(Op):
    """Names a mesh."""

    sym_name: Attr[str]
    mesh: Attr[Mesh]
    syntax = "symbol($sym_name) = $mesh $attrs"
    spellings: ClassVar = {"mesh": _bare(Mesh)}


class Hint(Op):
    """Its operand, with advice for a partitioner."""

    operand: Operand[Any]
    result: Result[Any]

    def verify(self) -> None:
        self.expect_result(self.operand.type)


class ShardingHint(Hint):
    sharding: Attr[Sharding]
    syntax = "$operand $sharding $attrs : $type"
    spellings: ClassVar = {"sharding": _bare(Sharding)}


sdy.derive(ShardingHint, "sharding_constraint", "Its operand, which should be sharded so.", distributed=True)
sdy.derive(ShardingHint, "reshard", "Its operand, sharded anew.", distributed=True)


@sdy.op("propagation_barrier", distributed=True)
class PropagationBarrier(Hint):
    """Its operand; shardings spread across it in one direction at most."""

    allowed_direction: Attr[Any]
    syntax = "$operand allowed_direction=$allowed_direction $attrs : $type"
    spellings: ClassVar = {"allowed_direction": Spelling(lambda p: p.keyword("NONE", "FORWARD", "BACKWARD"), str)}


@sdy.op("sharding_group", distributed=True)
class ShardingGroup(Op):
    """Advises that the values of one group be sharded alike."""

    operand: Operand[Any]
    group_id: Attr[int]
    syntax = "$operand group_id=$group_id $attrs : type($operand)"


@sdy.op("return", terminator=True)
class Return(Op):
    """Ends a manual computation with one device's results."""

    values: Operands[Any]
    syntax = "$attrs {{$values : type($values)}}"


@sdy.op("manual_computation", isolated=True, distributed=True)
class ManualComputation(Op):
    """Runs its body on each device of a mesh, on that device's shard of each operand along the manual axes."""

    inputs: Operands[Any]
    in_shardings: Attr[Shardings]
    out_shardings: Attr[Shardings]
    manual_axes: Attr[ManualAxes]
    outputs: Results[Any]
    body: Body
    _SPELT: ClassVar[dict[str, Any]] = {
        "in_shardings": Shardings,
        "out_shardings": Shardings,
        "manual_axes": ManualAxes,
    }

    @classmethod
    def parse(cls, p: Parser) -> Op:
        operands, attrs = p.delimited("(", p.operand, ")"), {}
        for key, kind in cls._SPELT.items():
            p.expect(key, "=")
            attrs[key] = kind.parse(p)
        body = p.region(p.delimited("(", p.argument, ")"))
        attrs |= p.attrs(cls)
        p.expect(":")
        return cls(operands, p.signature(operands), attrs, [body])

    def print(self, p: Printer) -> str:
        spelt = " ".join(f"{key}={self.attrs[key].body()}" for key in self._SPELT)
        head = f"({p.values(self.operands)}) {spelt} ({p.arguments(self.body.entry.args)})"
        return f"{head} {p.region(self.body, arguments=False)}{p.attrs(self, self._SPELT)} : {p.signature(self)}"

    def verify(self) -> None:
        if len(self.body.blocks) != 1 or not isinstance(self.body.entry.last, Return):
            raise self.error("needs a body of one block that ends with sdy.return")
        for values, shardings in ((self.inputs, self.in_shardings), (self.outputs, self.out_shardings)):
            ranks = [0 if value.type is TOKEN else getattr(value.type, "rank", None) for value in values]
            if ranks != [len(item.dimensions) for item in shardings.items]:
                raise self.error("needs a sharding of the right rank for each operand and result")

    def verify_symbols(self, symbols: dict[str, Op]) -> None:
        mesh, body = self.device_mesh(symbols), self.body.entry
        expect_types(self, "block arguments", body.args, self._shards(mesh, self.inputs, self.in_shardings))
        results = self._shards(mesh, self.outputs, self.out_shardings)
        expect_types(body.terminator, "operands", body.terminator.operands, results)

    def device_mesh(self, symbols: dict[str, Op]) -> DeviceMesh:
        """The mesh of its shardings. With no operand or result, that is the first that has its axes."""
        named = {name: op.mesh for name, op in symbols.items() if isinstance(op, MeshOp)}
        used = [item.mesh for item in self.in_shardings.items + self.out_shardings.items]
        meshes: Sequence[Mesh | None] = [named.get(mesh) if isinstance(mesh, str) else mesh for mesh in used]
        meshes = meshes or [mesh for mesh in named.values() if dict(mesh.axes).keys() >= {*self.manual_axes.names}][:1]
        if len(set(meshes)) != 1 or meshes[0] is None:
            raise self.error("needs shardings on one mesh, which this module defines")
        mesh = DeviceMesh(meshes[0].axes, meshes[0].device_ids, self)
        mesh.count([Axis(name) for name in self.manual_axes.names])
        return mesh

    def splitting_axes(self, sharding: Sharding) -> list[list[Axis]]:
        """For each dimension, the manual axes that split it. Along the others, each device has all of it."""
        names = self.manual_axes.names
        return [[axis for axis in dimension.axes if axis.name in names] for dimension in sharding.dimensions]

    def _shards(self, mesh: DeviceMesh, values: Sequence[Value], shardings: Shardings) -> list[TensorType]:
        types: list[Any] = []
        for value, sharding in zip(values, shardings.items, strict=True):
            if value.type is TOKEN:
                types.append(value.type)
                continue
            splits = self.splitting_axes(sharding)
            counts = [mesh.count(axes) for axes in splits]
            everything = [axis for axes in splits for axis in axes]
            if len(set(mesh.coordinates(everything))) != mesh.count(everything):
                raise self.error(f"uses an axis twice in {sharding}")
            pairs = list(zip(value.type.shape, counts, strict=True))
            if any(extent != DYNAMIC and extent % count for extent, count in pairs):
                raise self.error(f"cannot split {value.type} into {' by '.join(map(str, counts))} equal shards")
            types.append(value.type.with_shape(extent if extent == DYNAMIC else extent // n for extent, n in pairs))
        return types
