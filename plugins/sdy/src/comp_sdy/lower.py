"""Hints vanish, and a manual computation becomes a launch of its body on every device."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from comp.ir import Builder, DictAttr, Value
from comp.rewrite import PatternSet
from comp_sdy import ops
from comp_sdy.attributes import Sharding, tiling_of
from comp_stablehlo.collectives.calls import Functions, call_hal
from comp_stablehlo.collectives.mesh import Axis, DeviceMesh
from comp_stablehlo.dialects.stablehlo import TOKEN
from comp_std import func
from comp_std.checks import types_of
from comp_std.interface import Interface

patterns = PatternSet()


@patterns.pattern
def drop_hint(op: ops.Hint, b: Builder) -> Value:
    return op.operand


@patterns.pattern
def drop_group(op: ops.ShardingGroup, b: Builder) -> Sequence[Value]:
    return ()


@patterns.pattern
def lower_mesh(op: ops.MeshOp, b: Builder) -> bool:
    """Every manual computation needs the meshes, so the first of them lowers those too, and then all meshes go."""
    module = op.parent_op
    assert module is not None
    functions = Functions(op)
    # Inner ones first, since an outer one's body moves away.
    for computation in reversed([inner for inner in module.walk() if isinstance(inner, ops.ManualComputation)]):
        computation.replace_with(_launch(computation, b.at(computation.block, computation), functions))
    for symbol in functions.symbols.values():
        if isinstance(symbol, ops.MeshOp):
            symbol.erase()
    return True


@patterns.pattern
def lower_on_inline_mesh(op: ops.ManualComputation, b: Builder) -> Sequence[Value]:
    return _launch(op, b, Functions(op))


def _launch(op: ops.ManualComputation, b: Builder, functions: Functions) -> Sequence[Value]:
    b.loc, mesh, body = op.loc, op.device_mesh(functions.symbols), op.body.entry
    config = {
        "partitions": mesh.size,
        "groups": mesh.groups([Axis(name) for name in op.manual_axes.names]),
        "inputs": tuple(_tiling(op, mesh, *pair) for pair in zip(op.inputs, op.in_shardings.items, strict=True)),
        "outputs": tuple(_tiling(op, mesh, *pair) for pair in zip(op.outputs, op.out_shardings.items, strict=True)),
    }
    device = functions.add_hidden("device", types_of(body.args), types_of(body.terminator.operands), op)
    inside = b.at(device.entry)
    inside.create(func.Return, inside.inline(body, device.entry.args))
    _offer_local_form(op, device, config, functions)
    return call_hal(b, "launch", op.inputs, types_of(op.outputs), function=device.sym_name, **config)


def _tiling(op: ops.ManualComputation, mesh: DeviceMesh, value: Value, sharding: Sharding) -> DictAttr:
    """Along its other axes, each device has all of the array. A token runs as an empty vector."""
    unreduced = [axis for axis in sharding.unreduced if axis.name in op.manual_axes.names]
    return tiling_of(mesh, [[]] if value.type is TOKEN else op.splitting_axes(sharding), unreduced)


def _offer_local_form(op: ops.ManualComputation, device: func.Func, config: Any, functions: Functions) -> None:
    """If `@f` is nothing but this computation, add `@f.local`, which takes and gives one device's shards."""
    whole = op.parent_op
    if not isinstance(whole, func.Func) or not whole.is_public or Interface.of(whole).hidden:
        return
    name, block = f"{whole.sym_name}.local", whole.entry
    sources, returned = [_unhinted(value) for value in op.inputs], [_unhinted(v) for v in block.terminator.operands]
    if (
        name in functions.symbols
        or any(not isinstance(other, ops.Hint) for other in block.ops[:-1] if other is not op)
        or sorted(source.index for source in sources) != list(range(len(block.args)))
        or any(value.owner is not op for value in returned)
    ):
        return
    order = sorted(range(len(sources)), key=lambda position: sources[position].index)
    tilings = {
        "inputs": [config["inputs"][position] for position in order],
        "outputs": [config["outputs"][value.index] for value in returned],
    }
    type = device.function_type
    inputs, results = [type.inputs[i] for i in order], [type.results[value.index] for value in returned]
    local = functions.add(name, inputs, results, op, Interface(notes=DictAttr(tilings=json.dumps(tilings))))
    b = Builder(local.entry, loc=op.loc)
    arguments = [local.entry.args[source.index] for source in sources]
    values = call_hal(
        b, "launch_local", arguments, type.results, function=device.sym_name, partitions=config["partitions"]
    )
    b.create(func.Return, [values[value.index] for value in returned])


def _unhinted(value: Value) -> Value:
    while isinstance(value.owner, ops.Hint):
        value = value.owner.operand
    return value
