"""Where a function's results should lie, when its author has not said.

comp computes on whole arrays, so any answer is right. A good one follows the arguments forward, as users expect: the
double of a sharded array is sharded alike.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from operator import mul
from typing import Any

from comp.ir import Block, DictAttr, Module, Op, TensorType, Value, symbols
from comp_sdy import ops
from comp_sdy.attributes import Sharding, addends_of
from comp_stablehlo.collectives.mesh import DeviceMesh
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std import func

Split = tuple[int, ...]
"""Which part of a dimension each device holds."""
Splits = dict[int, Split]
"""By dimension, for those that are split."""
Links = Iterator[tuple[Value, int, int]]
"""An operand, one of its dimensions, and the dimension of the result that it becomes."""


class Placement:
    """The fields of a `Tiling` for each of a function's `arguments` and `results`. The module must have its hints."""

    def __init__(self, module: Module, function: func.Func, devices: int) -> None:
        self._module, self._devices, self._symbols = module, devices, symbols(module)
        self._known: dict[Value, Splits] = {}
        self._visited: set[Block] = set()
        self._calls: dict[Any, list[Splits]] = {}
        taken, returned = function.entry.args, function.entry.terminator.operands
        given, asked = _stated(function, function.arg_attrs, taken), _stated(function, function.res_attrs, returned)
        inputs = [self._constrained(value, sharding, {}) for value, sharding in zip(taken, given, strict=True)]
        outputs = list(map(self._constrained, returned, asked, self._through(function.entry, inputs)))
        self.arguments = list(map(self._tiling, taken, given, inputs))
        self.results = list(map(self._tiling, returned, asked, outputs))

    def operands(self, op: Op) -> list[DictAttr] | None:
        """Likewise for an op's operands. None if it is the code of one device."""
        if op.block not in self._visited:
            return None
        return [self._tiling(value, None, self._known.get(value, {})) for value in op.operands]

    def _through(self, block: Block, arguments: Sequence[Splits]) -> list[Splits]:
        """How the values lie that a block returns."""
        self._visited.add(block)
        self._known.update(zip(block.args, arguments, strict=False))
        for op in block.ops[:-1]:
            self._known.update(zip(op.results, self._results(op), strict=True))
        return [self._known.get(value, {}) for value in block.terminator.operands]

    def _results(self, op: Any) -> Sequence[Splits]:
        known = self._known
        operands = [known.get(value, {}) for value in op.operands]
        match op:
            case ops.ShardingHint():
                return [self._constrained(op.result, op.sharding, operands[0])]
            case ops.ManualComputation():
                return [self._constrained(*pair, {}) for pair in zip(op.outputs, op.out_shardings.items, strict=True)]
            case func.Call() | hlo.Composite():
                return self._call(op.attrs.get("callee") or op.attrs["decomposition"], operands)
            case hlo.While():
                after = self._through(op.regions[1].entry, operands)
                return list(map(_merged, op.results, after, operands))
            case hlo.Case() | hlo.If():
                return list(map(_merged, op.results, *(self._through(each.entry, ()) for each in op.regions)))
            case hlo.OptimizationBarrier():
                return operands
        if not any(operands):
            return [{}] * len(op.results)
        links = _LINKS.get(type(op), _same_dimensions)
        return [
            _merged(value, *({to: known[x][axis]} for x, axis, to in links(op, value) if axis in known.get(x, ())))
            for value in op.results
        ]

    def _call(self, name: str, operands: Sequence[Splits]) -> list[Splits]:
        key = name, *(tuple(splits.items()) for splits in operands)
        if key not in self._calls:
            self._calls[key] = self._through(self._symbols[name].regions[0].entry, operands)
        return self._calls[key]

    def _mesh(self, sharding: Sharding) -> DeviceMesh | None:
        """None for one that has no axes, or is for other devices."""
        mesh = self._symbols[sharding.mesh].attrs["mesh"] if isinstance(sharding.mesh, str) else sharding.mesh
        made = DeviceMesh(mesh.axes, mesh.device_ids, self._module)
        return made if made.size == self._devices else None

    def _constrained(self, value: Value, sharding: Sharding | None, found: Splits) -> Splits:
        """What the sharding says, and for its open dimensions what was `found`."""
        if sharding is None:
            return found
        mesh, dimensions = self._mesh(sharding), list(enumerate(sharding.dimensions))
        stated = {d: tuple(mesh.coordinates(each.axes)) for d, each in dimensions if each.axes} if mesh else {}
        return _merged(value, stated, {d: found[d] for d, each in dimensions if each.is_open and d in found})

    def _tiling(self, value: Value, sharding: Sharding | None, splits: Splits) -> DictAttr:
        tiles = tuple(splits.get(axis, (0,) * self._devices) for axis in range(getattr(value.type, "rank", 1)))
        mesh = sharding and self._mesh(sharding)
        addends = addends_of(mesh, sharding.unreduced) if mesh and sharding else {}
        return DictAttr(counts=tuple(max(split) + 1 for split in tiles), tiles=tiles, **addends)


def _stated(function: Op, described: Sequence[Any] | None, values: Sequence[Value]) -> list[Sharding | None]:
    if any("devices=" in str(attrs.get("mhlo.sharding")) for attrs in described or ()):
        raise function.error("has shardings in their older form", hint="leave jax_use_shardy_partitioner on")
    return [attrs.get("sdy.sharding") for attrs in described or [{}] * len(values)]


def _merged(value: Value, *offers: Splits) -> Splits:
    """Each split in turn is taken if it divides its dimension and is independent of those before it."""
    taken: Splits = {}
    for axis, split in (item for offer in offers for item in offer.items()):
        trial = taken | {axis: split}
        is_grid = len(set(zip(*trial.values()))) == math.prod(max(each) + 1 for each in trial.values())
        is_finer = max(split) > max(taken.get(axis, (0,)))
        if is_finer and is_grid and value.type.shape[axis] % (max(split) + 1) == 0:
            taken = trial
    return taken


def _same_dimensions(op: Op, result: Value) -> Links:
    for operand in op.operands:
        if isinstance(result.type, TensorType) and getattr(operand.type, "rank", None) == result.type.rank:
            yield from ((operand, axis, axis) for axis in range(result.type.rank))


def _in_turn(operand: Value, axes: Sequence[int], start: int = 0) -> Links:
    return ((operand, axis, to) for to, axis in enumerate(axes, start))


def _others(operand: Value, *used: Sequence[int]) -> list[int]:
    return [axis for axis in range(operand.type.rank) if not any(axis in axes for axes in used)]


def _reshape(op: Any, result: Value) -> Links:
    """A split of one dimension is a split of another if as many elements lie before both."""
    starts = zip(accumulate(result.type.shape, mul, initial=1), range(result.type.rank))
    targets = dict(starts)  # The last of those that start together: the others have one element.
    for axis, start in zip(range(op.operand.type.rank), accumulate(op.operand.type.shape, mul, initial=1)):
        if start in targets:
            yield op.operand, axis, targets[start]


def _dot(op: Any, result: Value) -> Links:
    (lhs, rhs), numbers = op.operands, op.attrs["dot_dimension_numbers"]
    rows = _others(lhs, numbers.lhs_batching_dimensions, numbers.lhs_contracting_dimensions)
    columns = _others(rhs, numbers.rhs_batching_dimensions, numbers.rhs_contracting_dimensions)
    yield from _in_turn(lhs, [*numbers.lhs_batching_dimensions, *rows])
    yield from _in_turn(rhs, numbers.rhs_batching_dimensions)
    yield from _in_turn(rhs, columns, result.type.rank - len(columns))


def _gather(op: Any, result: Value) -> Links:
    (operand, indices), numbers = op.operands, op.attrs["dimension_numbers"]
    batch = zip(_others(indices, [numbers.index_vector_dim]), _others(result, numbers.offset_dims), strict=True)
    kept = _others(operand, numbers.collapsed_slice_dims, numbers.operand_batching_dims)
    yield from ((indices, axis, to) for axis, to in batch)
    yield from ((operand, axis, to) for axis, to in zip(kept, numbers.offset_dims, strict=True))


def _convolution(op: Any, result: Value) -> Links:
    (lhs, rhs), numbers = op.operands, op.attrs["dimension_numbers"]
    yield lhs, numbers.input_batch_dimension, numbers.output_batch_dimension
    yield rhs, numbers.kernel_output_feature_dimension, numbers.output_feature_dimension


_LINKS: dict[type, Callable[[Any, Value], Links]] = {
    hlo.Transpose: lambda op, result: _in_turn(op.operand, op.dims),
    hlo.BroadcastInDim: lambda op, result: ((op.operand, axis, to) for axis, to in enumerate(op.dims)),
    hlo.Reduce: lambda op, result: _in_turn(op.operands[0], _others(op.operands[0], op.attrs["dimensions"])),
    hlo.Reshape: _reshape,
    hlo.DotGeneral: _dot,
    hlo.Gather: _gather,
    hlo.Convolution: _convolution,
}
