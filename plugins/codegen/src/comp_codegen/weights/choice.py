"""Chooses the format of some weights, for the quickest micro-kernel that can take them."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import FloatType
from comp_codegen.micro_kernels.specs import MicroKernelSpec
from comp_codegen.weights.formats import Floats, Format
from comp_codegen.weights.integers import MEMBER_BITS, Integers
from comp_codegen.weights.matching import Matrix
from comp_codegen.weights.sampling import Unknown

_GROUPS = 32, 16, 8  # longer steps would only make more code


def choose_format(
    matrix: Matrix, row_group: int | None, kernels: Sequence[MicroKernelSpec], lanes: int
) -> Format | None:
    """With a `row_group`, the rows are bytes with a scale for so many, and integer micro-kernels can be used."""
    try:
        if isinstance(matrix.element, FloatType):
            return Floats(matrix, lanes)
        groups = [size for size in (row_group, *_GROUPS) if size and size % 8 == 0 and matrix.has_groups_of(size)]
        if not groups:
            return None
        fitting = [k for k in kernels if k.totals == ("i32",) and k.holds[:1] in (("i8",), ("i16",))]
        fitting.sort(key=lambda k: k.cycles * MEMBER_BITS[k.holds[0]])
        return Integers(matrix, lanes, groups[0], [tuple(k.holds) for k in fitting if groups[0] == row_group])
    except Unknown:
        return None
