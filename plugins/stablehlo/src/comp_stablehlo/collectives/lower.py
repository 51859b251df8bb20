"""The pass `stablehlo-lower-collectives`.

Other dialects take part by giving their ops the trait `distributed`, and patterns to the conversion "collectives".
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.context import Context
from comp.ir import DYNAMIC, Builder, NumberAttr, Op, SymbolRef, Value
from comp.rewrite import apply_patterns
from comp_stablehlo.collectives.calls import Functions, call_hal
from comp_stablehlo.collectives.interpreter import RunParallel
from comp_stablehlo.collectives.mesh import Axis, DeviceMesh
from comp_stablehlo.collectives.reductions import Combiners
from comp_stablehlo.dialects import attributes
from comp_stablehlo.dialects import communication as ops
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import convert
from comp_std import func

_OURS = (ops.Collective, ops.ProcessId, RunParallel)
_ALONG_ONE_AXIS = (ops.AllToAll, ops.Rooted, ops.CollectivePermute)


def run(root: Op, context: Context) -> None:
    classes: set[Any] = set(map(type, root.walk()))
    if ops.AsyncStart in classes:
        _run_at_once(root)
    if any(issubclass(cls, _OURS) for cls in classes):
        found = [op for op in root.walk() if isinstance(op, _OURS)]
        lowering = Lowering(root, Functions(found[0]))
        for op in found:
            op.replace_with(lowering.lower(op, Builder.before(op)))
    if any("distributed" in cls.traits and cls is not RunParallel for cls in classes):
        apply_patterns(root, context.registry.patterns("collectives"))


def _run_at_once(root: Op) -> None:
    """An asynchronous op finishes where it starts."""
    for start in root.walk():
        if isinstance(start, ops.AsyncStart) and all(isinstance(user, ops.AsyncDone) for user in start.result.uses):
            results = Builder.before(start).inline(start.body.entry, start.inputs)
            for done in list(start.result.uses):
                done.replace_with(results)
            start.erase()


class Lowering:
    def __init__(self, root: Op, functions: Functions) -> None:
        self.functions = functions
        self.combiners = Combiners(functions)
        # The grid of a program that is itself the code of one process. A launch brings its own.
        self.grid = {key: _number(root.attrs.get(f"mhlo.num_{key}")) for key in ("replicas", "partitions")}

    def lower(self, op: Any, b: Builder) -> Sequence[Value]:
        if isinstance(op, RunParallel):
            return self._run_parallel(op, b)
        if isinstance(op, ops.ProcessId):
            return call_hal(b, op.op_name.partition(".")[2], (), [op.results[0].type], **self.grid)
        config: dict[str, Any] = {**self.grid, "strategy": _strategy(op), "groups": self._groups(op)}
        roots = op.inputs[-1:] if isinstance(op, ops.Rooted) and op.has_dynamic_root else ()
        results: list[Value] = []
        for position, (operand, result) in enumerate(zip(op.inputs, op.outputs, strict=False)):
            name, own = self._describe(op, position, result.type)
            operands = [_promote(b, operand, result.type.element), *roots]
            results += call_hal(b, name, operands, [result.type], **config, **own)
        return results

    def _describe(self, op: Op, position: int, type: Any) -> tuple[str, dict[str, Any]]:
        match op:
            case ops.AllGather():
                return "all_gather", {"dim": op.dim}
            case ops.AllToAll():
                return "all_to_all", {"split": op.split_dimension, "concat": op.concat_dimension}
            case ops.ReduceScatter():
                return "reduce_scatter", {"dim": op.dim, **self.combiners.describe(op, type)}
            case ops.CollectiveBroadcast():
                return "broadcast", {"root": position}
            case ops.CollectiveReduce():
                return "reduce", {"root": position, **self.combiners.describe(op, type)}
            case ops.AllReduce() | ops.CrossReplicaSum():
                return "all_reduce", self.combiners.describe(op, type)
        return "permute", {}

    def _groups(self, op: Any) -> tuple[tuple[int, ...], ...]:
        groups = op.source_target_pairs if isinstance(op, ops.CollectivePermute) else op.replica_groups
        if isinstance(groups, attributes.MeshAxesGroups):
            return self._mesh(groups.mesh, op).groups([_axis(axis) for axis in groups.axes])
        return tuple(members for group in groups if (members := tuple(m for m in group if m != DYNAMIC)))

    def _mesh(self, mesh: Any, user: Op) -> DeviceMesh:
        if isinstance(mesh, SymbolRef) and mesh.name in self.functions.symbols:
            attrs = self.functions.symbols[mesh.name].attrs
            mesh = attrs.get("mesh") or attrs.get("stablehlo.mesh")
        if isinstance(mesh, attributes.Mesh):
            ids = () if mesh.device_ids is None else mesh.device_ids.array.reshape(-1).tolist()
            return DeviceMesh([(axis.name, axis.size) for axis in mesh.axes], ids, user)
        if not hasattr(mesh, "device_ids"):
            raise user.error("has replica groups on a mesh that this module does not define")
        return DeviceMesh(mesh.axes, mesh.device_ids, user)

    def _run_parallel(self, op: RunParallel, b: Builder) -> Sequence[Value]:
        names = [name for row in op.programs for name in row]
        entries = {name: self._entry_for(name, op) for name in dict.fromkeys(names)}
        grid = {"replicas": len(op.programs), "partitions": len(op.programs[0])}
        types = [result.type for result in op.outputs]
        return call_hal(b, "run_parallel", op.inputs, types, functions=tuple(entries[name] for name in names), **grid)

    def _entry_for(self, name: str, user: Op) -> str:
        type = self.functions.symbols[name].attrs["function_type"]
        entry = self.functions.add_hidden(name, type.inputs, type.results, user)
        b = Builder(entry.entry, loc=user.loc)
        b.create(func.Return, b.create(func.Call, entry.entry.args, callee=name, types=type.results).results)
        return entry.sym_name


def _promote(b: Builder, value: Value, element: Any) -> Value:
    """A reduction may work in a wider type than its operand has."""
    if isinstance(element, hlo.QuantizedType) and element is not value.type.element:
        return b.emit(hlo.UniformQuantize, value, type=value.type.with_element(element))
    return convert(b, value, element)


def _strategy(op: ops.Collective) -> str:
    """The specification's name for how the op's groups become groups of processes."""
    if op.channel_id <= 0:
        return "cross_replica"
    if isinstance(op, _ALONG_ONE_AXIS):
        return "cross_partition"
    return "flattened_ids" if op.attrs.get("use_global_device_ids") else "cross_replica_and_partition"


def _axis(ref: attributes.AxisRef) -> Axis:
    part = ref.sub_axis_info
    return Axis(ref.name) if part is None else Axis(ref.name, part.pre_size, part.size)


def _number(attribute: Any) -> int | None:
    value = attribute.value if isinstance(attribute, NumberAttr) else attribute
    return value if type(value) is int and value > 0 else None
