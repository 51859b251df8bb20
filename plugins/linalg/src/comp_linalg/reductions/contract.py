"""Finds the sums of products that are worth a register tile, and decides which factor its vectors run along."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from comp.ir import Builder, Op, Value, f32, f64, i8, i16, i32, i64
from comp_affine.index import ONE, Expr, linearize
from comp_affine.space import Axis, Space, estimate, stride, variables, volume
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.fusion.borders import escapes
from comp_linalg.indexing import Indexer, Origin, indices, is_immediate, item_bytes, splat_of
from comp_linalg.ops import Contract, Reduce, View
from comp_linalg.reductions.zeros import has_sparse_terms
from comp_linalg.ties import as_extents, is_fusible, tied
from comp_linalg.variance import Variance
from comp_shape.extents import tie
from comp_std import arith

PRODUCTS = {arith.AddF: arith.MulF, arith.AddI: arith.MulI}
_TILED_TYPES = (f32, f64, i8, i16, i32, i64)


class _Factor(NamedTuple):
    value: Value
    own: list[Axis]  # the result's axes that only this factor varies with
    address: Expr
    steady: bool
    is_stored: bool


def in_fixed_order(ops: list[Op]) -> set[Value]:
    """The values that reach an op which needs them row-major, with no reduction on the way."""
    fixed: set[Value] = set()
    for op in reversed(ops):
        for value in op.results:
            if escapes(op) or any(type(user) is not Reduce and user.results[0] in fixed for user in value.uses):
                fixed.add(value)
    return fixed


def contract(op: Reduce, indexer: Indexer, costs: CostModel, variance: Variance, level: int, fixed: set[Value]) -> None:
    product: Any = op.inputs[0].owner
    element = op.results[0].type.element
    if type(product) is not PRODUCTS.get(op.operator) or element not in _TILED_TYPES or splat_of(op.inits[0]) != 0:
        return
    if not op.count or not op.results[0].type.rank or indexer.size(op.inputs[0]) < costs.least_contraction:
        return
    axes = indexer.axes(op.inputs[0])
    kept, summed = axes[: -op.count], axes[-op.count :]
    origins = [indexer.origin(factor, indices(axes)) for factor in product.operands]
    if any(is_immediate(origin.value) for origin in origins):  # A tile reads memory, and this has none.
        return
    # The output channels of a grouped convolution are two axes in one: the group, and the channel within it.
    space = Space(kept, [_address(indexer, origin) for origin in origins])
    if any(stride(address, axis.var) is None for address in space.watched for axis in kept):
        space.split()
    factors = [
        _Factor(
            value,
            [axis for axis in space.axes if axis.var in own.variables and axis.var not in other.variables],
            own,
            variance.levels.get(origin.value, level) < level,
            not isinstance(origin.value.owner, Op) or not is_fusible(origin.value.owner),
        )
        for value, origin, own, other in zip(product.operands, origins, space.watched, space.watched[::-1], strict=True)
    ]
    narrow, wide = sorted(factors, key=lambda factor: volume(factor.own))
    if volume(summed) < 2 or (volume(narrow.own) < 2 and not _is_worth_streaming(wide, summed, costs)):
        return
    last = _last_dimension(op.results[0])
    wanted = variables([space.moves[kept[last].var]]) if kept[last].extent is not ONE else frozenset()
    if op.results[0] not in fixed:  # It can lie as the weights suit, so that a network keeps one layout throughout.
        wanted |= {axis.var for factor in factors if factor.steady for axis in factor.own}
    choices = [
        (_tiled_cycles(rows, columns, summed, wanted, costs), rows, columns)
        for rows, columns in (factors, factors[::-1])
        if columns.own
    ]
    cost, rows, columns = min(choices, key=lambda choice: choice[0])
    if cost > _untiled_cycles(factors, summed, costs):
        return
    b = Builder.before(op)
    shape = as_extents(indexer, indexer.shape(op.inputs[0]))
    operands, pieces = [tied(b, indexer, rows.value), tied(b, indexer, columns.value)], shape[: -op.count]
    if _mixes(kept, space, factors) and op.results[0].type.is_static:
        pieces = [axis.extent.offset for axis in space.axes]
        operands = [build.reshape(b, operand, [*pieces, *shape[-op.count :]]) for operand in operands]
    if steps := _layer_steps(rows, columns, summed, operands[0], costs):
        result = _in_layers(b, op, operands, steps)
    else:
        sparse = has_sparse_terms(rows.value, origins[columns is factors[1]].value) or None
        kind = build.Domain(pieces).type(element)
        result = tie(b, b.emit(Contract, *operands, count=op.count, skips_zeros=sparse, type=kind), pieces)
    op.replace_with([build.reshape(b, result, shape[: -op.count])])
    if not product.results[0].uses:
        product.erase()


def _layer_steps(rows: _Factor, columns: _Factor, summed: list[Axis], operand: Value, costs: CostModel) -> int:
    """Few rows times a big matrix: threads that share out its columns would each read narrow strips of memory.
    They take layers of the sum instead, whose height follows from the shapes alone. It is 0 where that does not pay.
    """
    size, k = volume(columns.own) * volume(summed), volume(summed)
    if len(summed) > 1 or not operand.type.is_static or columns.steady or size < costs.least_layered_elements:
        return 0
    if volume(rows.own) > costs.most_tile_rows or not _is_worth_streaming(columns, summed, costs):
        return 0
    least = costs.layer_steps * volume(rows.own)
    least = max(least, k // costs.most_parts)
    return next((steps for steps in range(least, min(2 * least, k // 4) + 1) if k % steps == 0), 0)


def _in_layers(b: Builder, op: Reduce, operands: list[Value], steps: int) -> Value:
    *kept, k = operands[0].type.shape
    domain = build.Domain([k // steps, *kept, steps])
    layer, *at, step = domain.indices
    layers = [build.view(b, operand, domain, [*at, layer * steps + step]) for operand in operands]
    partial = b.emit(Contract, *layers, count=1, type=operands[0].type.with_shape((k // steps, *kept)))
    partial = build.transpose(b, partial, [*range(1, len(kept) + 1), 0])
    return build.reduce(b, [partial], op.inits, 1, op.body.clone({}))[0]


def _is_worth_streaming(matrix: _Factor, summed: list[Axis], costs: CostModel) -> bool:
    """A vector times a big matrix, read column by column, would waste most of the memory's bandwidth."""
    row = volume(matrix.own)
    is_big = row >= costs.least_streamed_row and row * volume(summed) >= costs.least_streamed_elements
    return is_big and matrix.is_stored and _is_dense(matrix, matrix.own, costs.lanes(item_bytes(matrix.value)))


def _address(indexer: Indexer, origin: Origin) -> Expr:
    return linearize(origin.at, indexer.shape(origin.value))


def _mixes(kept: list[Axis], space: Space, factors: list[_Factor]) -> bool:
    """Whether a dimension was split into axes that play different parts."""
    part = {axis.var: i for i, factor in enumerate(factors) for axis in factor.own}
    moves = [space.moves[axis.var] for axis in kept if axis.extent is not ONE]
    return any(len({part.get(axis.var) for axis in space.axes if axis.var in move.variables}) > 1 for move in moves)


def _last_dimension(result: Value) -> int:
    """The dimension that comes last once the result's only user, if that transposes, has had its way."""
    user, *others = result.uses or (None,)
    if isinstance(user, View) and not others and user.source is result and user.result.type.rank:
        last = user.map.variables[user.result.type.rank - 1]
        return next((d for d, at in enumerate(user.map.results) if last in at.variables), -1)
    return -1


def _is_dense(factor: _Factor, axes: list[Axis], lanes: int) -> bool:
    """Whether whole vectors along the axes, taken as one, lie side by side in the factor's memory."""
    merged = Space(axes, [factor.address]).merge()
    if not merged.axes or merged.watched[0].factor(merged.axes[-1].var) != 1:
        return False
    return len(merged.axes) == 1 or estimate(merged.axes[-1].extent) % lanes == 0


def _tiled_cycles(
    rows: _Factor, columns: _Factor, summed: list[Axis], wanted: frozenset[Any], costs: CostModel
) -> float:
    """For one batch, with vectors along the axes of `columns`."""
    m, n, k = volume(rows.own), volume(columns.own), volume(summed)
    lanes = costs.lanes(item_bytes(rows.value))
    rows_along_sum, along_sum = (any(each.address.factor(a.var) == 1 for a in summed) for each in (rows, columns))
    kind = "dense" if _is_dense(columns, columns.own, lanes) else "turned" if along_sum else "gathered"
    packing = 0 if columns.steady else costs.pack_cycles[kind] / lanes
    storing = 0 if columns.own[-1].var in wanted else costs.turned_result_cycles
    striding = 0 if rows_along_sum or not rows.is_stored else costs.strided_row_cycles
    step = max(m * max(math.ceil(n / lanes), costs.tile_load_cycles), costs.accumulators_in_flight / 2)
    return (step + striding * m + packing * n) * k + storing * m * n


def _untiled_cycles(factors: list[_Factor], summed: list[Axis], costs: CostModel) -> float:
    """For one batch as dot products, which need no packing if both factors are dense along the sum."""
    lanes = costs.lanes(item_bytes(factors[0].value))
    if max(volume(summed), min(volume(each.own) for each in factors)) <= costs.unrolled_reduction:
        return 0  # A tile would be mostly overhead; unrolled, the sum fuses like elementwise work.
    if not all(_is_dense(factor, summed, lanes) for factor in factors):
        return math.inf
    return volume(factors[0].own) * volume(factors[1].own) * (2 * volume(summed) / lanes + costs.horizontal_cycles)
