"""Cuts a long reduction with few results into parts. Their number is fixed, so the bits never depend on the threads."""

from __future__ import annotations

from typing import Any

from comp.ir import Builder
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.ops import IDENTITIES, Barrier, Reduce
from comp_linalg.reductions.contract import PRODUCTS


def split(op: Reduce, costs: CostModel) -> None:
    """reduce(x) -> reduce(reduce(x cut into parts along its first reduced dimension))"""
    source, operator = op.inputs[0], op.operator
    if operator is None or not source.type.is_static or source.type.size < costs.least_split_elements or not op.count:
        return
    shape, kept = source.type.shape, source.type.rank - op.count
    results = op.results[0].type.size
    cut = next((d for d in range(kept, len(shape)) if shape[d] > 1), kept)
    is_product = type(source.owner) is PRODUCTS.get(operator)
    most_results = costs.most_split_product_results if is_product else costs.most_split_results
    if results > most_results or source.type.size < costs.least_parts * results * results:
        return
    # The parts' own results should be few beside what is read for them.
    wanted = min(source.type.size // max(costs.split_part_elements, results * results), costs.most_parts)
    wanted = max(wanted, costs.least_parts)
    parts = next((n for n in range(wanted, costs.least_parts // 3, -1) if shape[cut] % n == 0), 0)
    # Uneven parts would hide a matrix product, whose register tile gains more than threads do.
    if not parts and (
        shape[cut] < wanted * costs.least_run_elements or (is_product and results > costs.most_untiled_results)
    ):
        return
    b, element = Builder.before(op), source.type.element
    length = -(-shape[cut] // (parts or wanted))
    domain = build.Domain([parts or wanted, *shape[:cut], length, *shape[cut + 1 :]])
    part, *at = domain.indices
    at[cut] += part * length
    identity = build.splat(b, IDENTITIES[operator](element.width), (), element)
    if is_product and parts:  # The product stays next to its sum, where a contraction is looked for.
        factors: Any = source.owner
        pieces = b.emit(type(factors), *(build.view(b, factor, domain, at) for factor in factors.operands))
    else:
        pieces = build.view(b, source, domain, at, [shape[cut] - 1 - at[cut]], identity)
    (partial,) = build.reduce(b, [pieces], [identity], op.count, op.body.clone({}))
    partial = build.transpose(b, b.emit(Barrier, partial), [*range(1, kept + 1), 0])
    op.replace_with(build.reduce(b, [partial], op.inits, 1, op.body.take()))
