"""NumPy's einsum, as products of two operands at a time."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from comp_stablehlo.tensors.arranging import arange
from comp_stablehlo.tensors.extents import Extent, product
from comp_stablehlo.tensors.indexing import gather
from comp_stablehlo.tensors.products import contract
from comp_stablehlo.tensors.reductions import reduce_sum
from comp_stablehlo.tensors.scope import refuse
from comp_stablehlo.tensors.tensor import Tensor, broadcast_shapes

Labels = list[Hashable]
"""Letters, and for the dimensions of an ellipsis their distances from its end."""

_ASSUMED_EXTENT = 256  # of a dynamic dimension, in choosing the order of the products


class _Term(NamedTuple):
    x: Tensor
    labels: Labels


def einsum(equation: str, *operands: Tensor) -> Tensor:
    given, wanted = _parse(equation, [x.rank for x in operands])
    extents: dict[Hashable, Extent] = {}
    for x, labels in zip(operands, given, strict=True):
        for label, extent in zip(labels, x.shape, strict=True):
            extents[label] = broadcast_shapes([extents.get(label, 1)], [extent])[0]
    terms = [
        _diagonal(_Term(x.broadcast_to([extents[each] for each in labels]), labels))
        for x, labels in zip(operands, given)
    ]

    def needed(*apart: int) -> set[Hashable]:
        return {*wanted, *(label for i, term in enumerate(terms) if i not in apart for label in term.labels)}

    def cost(pair: tuple[int, int]) -> Extent:
        sizes = [extents[label] for label in {*terms[pair[0]].labels, *terms[pair[1]].labels}]
        return product(size if isinstance(size, int) else _ASSUMED_EXTENT for size in sizes)

    terms = [_summed(term, needed(i)) for i, term in enumerate(terms)]
    while len(terms) > 1:
        i, j = min(((i, j) for j in range(len(terms)) for i in range(j)), key=cost)  # type: ignore[arg-type]
        terms[i] = _product(terms[i], terms[j], needed(i, j))
        del terms[j]
    return terms[0].x.transpose(map(terms[0].labels.index, wanted))


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[Labels], Labels]:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    parts = inputs.split(",")
    fault = refuse(f"the equation '{equation}' does not fit operands of the ranks {list(ranks)}")
    if len(parts) != len(ranks) or not all(re.fullmatch(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*", p) for p in (*parts, output)):
        raise fault

    def labels(part: str, hidden: int) -> Labels:
        before, dots, after = part.partition("...")
        return [*before, *range(hidden if dots else 0, 0, -1), *after]

    hidden = [rank - len(part) + 3 if "..." in part else 0 for part, rank in zip(parts, ranks, strict=True)]
    if not arrow:
        output = "..." + "".join(sorted(each for each in inputs if each.isalpha() and inputs.count(each) == 1))
    given, wanted = list(map(labels, parts, hidden)), labels(output, max(hidden))
    if list(map(len, given)) != list(ranks) or len(set(wanted) & set().union(*given)) != len(wanted):
        raise fault
    return given, wanted


def _diagonal(term: _Term) -> _Term:
    x, labels = term
    for label in [each for each in dict.fromkeys(labels) if labels.count(each) > 1]:
        dims = [d for d, each in enumerate(labels) if each == label]
        x = x.transpose([*dims, *(d for d in range(x.rank) if d not in dims)])
        x, labels = gather(x, [arange(x.shape[0])] * len(dims)), [label, *(each for each in labels if each != label)]
    return _Term(x, labels)


def _summed(term: _Term, needed: set[Hashable]) -> _Term:
    dims = [d for d, label in enumerate(term.labels) if label not in needed]
    return _Term(reduce_sum(term.x, dims), [label for label in term.labels if label in needed])


def _product(a: _Term, b: _Term, needed: set[Hashable]) -> _Term:
    shared = {label: (a.labels.index(label), b.labels.index(label)) for label in a.labels if label in b.labels}
    batch = {label: pair for label, pair in shared.items() if label in needed}
    x = contract(a.x, b.x, [pair for label, pair in shared.items() if label not in batch], list(batch.values()))
    return _Term(x, [*batch, *(label for label in a.labels + b.labels if label not in shared)])
