"""Operators that choose among elements by their order: the largest, the distinct ones, and the best boxes."""

from __future__ import annotations

import math
import operator

from comp.ir import i1, i64
from comp_onnx.convert.table import lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor


@lowering.op("TopK")
def top_k(x: Tensor, k: Extent, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Tensor, ...]:
    extent = x.shape[x.axis(axis)]
    t.require_at_least(extent, k, "TopK cannot take {0} from an extent of {1}", k, extent)
    return tuple(t.top_k(x, k, axis, bool(largest)))


@lowering.op("Unique")
def unique(x: Tensor, *, axis: int | None = None, sorted: int = 1) -> tuple[Tensor, ...]:
    x, axis = (x.reshape([x.size]), 0) if axis is None else (x, x.axis(axis))
    count = x.shape[axis]
    rows = x.move_axis(axis, 0).reshape([count, t.product(x.shape_with(axis))])
    order = _lexicographic_order(rows)
    ranked = t.take(rows, order)
    opens = t.reduce_any(ranked.differs(t.pad_along(ranked, 0, 1, -1)), 1) | t.arange(count).equals(0)
    starts, group = t.true_positions(opens), t.cumsum(opens.to(i64), 0) - 1
    first = t.take(order, starts)
    if not sorted:
        first, by_appearance = t.sort(first)
        group = t.take(t.sort(by_appearance)[1], group)
    inverse = t.scatter(order, [order], group, unique=True)
    return t.take(x, first, axis), first, inverse, t.scatter(first.like(0), [group], 1, operator.add)


def _lexicographic_order(rows: Tensor) -> Tensor:
    """A stable sort by each column, from the last to the first."""
    count, width = rows.shape
    if width == 1:
        return t.sort(rows[:, 0])[1]

    def by_column(turn: Tensor, order: Tensor) -> Tensor:
        return t.sort_by(t.gather(rows, [order, width - 1 - turn]), [order])[1]

    return t.for_loop(width, by_column, [t.arange(count)])[0]


@lowering.op("NonMaxSuppression")
def non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    limit: Extent = 0,
    overlap: Tensor | None = None,
    threshold: Tensor | None = None,
    *,
    center_point_box: int = 0,
) -> Tensor:
    """All classes of all images go at once. Each round takes the best box that is left, and drops its overlaps."""
    a, b = boxes[:, None, :, :2], boxes[:, None, :, 2:]
    low, high = (a - b / 2, a + b / 2) if center_point_box else (t.minimum(a, b), t.maximum(a, b))
    rounds = t.larger(t.smaller(limit, scores.shape[2]), 0)
    allowed = t.scalar(0, boxes.element) if overlap is None or overlap.size == 0 else overlap.reshape([])
    eligible = scores.like(True, i1) if threshold is None or threshold.size == 0 else scores > threshold.reshape([])

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = t.maximum(high - low, 0)
        return sides[..., 0] * sides[..., 1]

    def take_best(turn: Tensor, left: Tensor, chosen: Tensor) -> list[Tensor]:
        best = t.argmax(t.where(left, t.maximum(scores, -3.4e38), -math.inf), 2, keepdims=True)
        its_low, its_high = (t.gather(corner[:, 0], [t.iota(best.shape), best]) for corner in (low, high))
        shared = area(t.maximum(low, its_low), t.minimum(high, its_high))
        dropped = (shared > 0) & (shared / (area(low, high) + area(its_low, its_high) - shared) > allowed)
        chosen = t.overwrite(chosen, t.where(t.reduce_any(left, 2, keepdims=True), best, -1), [0, 0, turn])
        return [turn + 1, left & ~dropped & t.iota(left.shape, 2).differs(best), chosen]

    start = [t.scalar(0), eligible, t.full(scores.shape_with(2, rounds), -1, i64)]
    chosen = t.while_loop(lambda turn, left, _: (turn < rounds) & t.reduce_any(left), take_best, start)[2]
    image, kind, turn = t.nonzero(chosen >= 0)
    return t.stack([image, kind, t.gather(chosen, [image, kind, turn])], 1)
