"""select_and_scatter: a reduction finds what each window selects, and its source element is sent there."""

from __future__ import annotations

from math import prod

from comp.ir import Value, i64
from comp_affine.index import UNBOUNDED, delinearize, linearize
from comp_linalg import build
from comp_linalg.build import Domain
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.tables import lower_elementwise
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.bodies import Body
from comp_stablehlo.to_linalg.commuting import combiners_of
from comp_stablehlo.to_linalg.movement import index_type, read
from comp_stablehlo.to_linalg.reduction import windows_of
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith


def _selected(op: hlo.SelectAndScatter, t: Translation, positions: Value) -> Value:
    """The position that each window selects, or -1 if it has only padding."""
    shape, parts = t.shape(op.operand), t.parts(op.operand)
    counted = positions.type.element
    inits = [build.splat(t.b, -1, (), counted), *(build.splat(t.b, 0, (), part.type.element) for part in parts)]
    windows = windows_of(op, t, (positions, *parts), inits, t.shape(op.source))
    body = Body(t, op.select, [init.type.element for init in inits] * 2)
    e, best, other = body.arithmetic, body.args[: len(inits)], body.args[len(inits) :]
    is_better = e(arith.AndI, e.compare("sge", best[0], 0), body.call([*best[1:], *other[1:]])[0])
    keep = e(arith.OrI, is_better, e.compare("slt", other[0], 0))
    body.finish([e.select(keep, old, new) for old, new in zip(best, other, strict=True)])
    return body.reduce(windows, inits, windows[0].type.rank - len(shape))[0]


def _without_overlaps(
    op: hlo.SelectAndScatter, t: Translation, positions: Value, selected: Value, init: Value
) -> Value:
    """Each element lies in at most one window, so it can look up whether that selected it."""
    domain, counts = Domain(t.shape(op.operand)), t.shape(op.source)
    triples = zip(domain.indices, op.padding, op.window_strides, strict=True)
    window = [(index + low) // stride for index, (low, _), stride in triples]
    guards = [*window, *(domain.extent(count) - 1 - index for count, index in zip(counts, window, strict=True))]
    e, (source,) = TensorArithmetic(t.b, domain.shape), t.converted(op.source, op.result.type.element)
    chosen = read(t, selected, domain, window, guards, build.splat(t.b, -1, (), selected.type.element))
    combined = lower_elementwise(op.scatter.entry.first, e, [[init], [read(t, source, domain, window, guards, init)]])
    assert combined is not None
    return e.select(e.compare("eq", chosen, positions), combined[0], init)


@rules.pattern
def select_and_scatter(op: hlo.SelectAndScatter, t: Translation) -> list[Value]:
    shape, element = t.shape(op.operand), op.result.type.element
    targets = [build.broadcast(t.b, part, shape) for part in t.converted(op.init_value, element)]
    domain = Domain(t.shape(op.source))
    if 0 in shape or 0 in domain.shape:
        return targets
    whole, counted = Domain(shape), index_type(op.operand.type.size) if op.operand.type.is_static else i64
    positions = build.iota(t.b, whole, linearize(whole.indices, map(whole.extent, shape)), counted)
    selected = _selected(op, t, positions)
    are_apart = all(size <= stride for size, stride in zip(op.window_dimensions, op.window_strides, strict=True))
    if are_apart and len(targets) == 1 and combiners_of(op.scatter):
        return [_without_overlaps(op, t, positions, selected, targets[0])]
    extents = [domain.extent(extent) for extent in shape]
    position = domain.symbol(selected, -1, min(prod(extent.high for extent in extents) - 1, UNBOUNDED))
    updates, indices = t.converted(op.source, element), delinearize(position, extents)
    return Body.of(t, op.scatter).scatter(targets, updates, domain, indices, [position])
