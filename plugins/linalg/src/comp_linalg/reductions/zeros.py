"""Finds the products whose terms are often zero: those of a rectifier's results with finite weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from comp.ir import DenseAttr, FloatType, Value, constant_of
from comp_linalg.indexing import splat_of
from comp_linalg.ops import Barrier, View
from comp_shape.shapex import TieShape
from comp_std import arith

_MOST_OPS = 12  # between the rectifier and the product
_KEEPING_ZEROS = arith.MulF, arith.MinimumF, arith.MinNumF, arith.ExtF, arith.TruncF, Barrier
_MAKING_ZEROS = arith.MaximumF, arith.MaxNumF, arith.Select  # where an operand is zero


def has_sparse_terms(rows: Value, columns: Value) -> bool:
    return isinstance(rows.type.element, FloatType) and _is_rectified(rows) and _is_finite_constant(columns)


def _is_rectified(value: Value) -> bool:
    pending = [value]
    for each in pending:
        op: Any = each.owner
        if type(op) in _MAKING_ZEROS and any(map(_is_zero, op.operands[-2:])):
            return True
        if len(pending) < _MOST_OPS:
            is_move = type(op) in (View, TieShape)
            pending += op.operands[:1] if is_move else op.operands if type(op) in _KEEPING_ZEROS else ()
    return False


def _is_zero(value: Value) -> bool:
    while type(value.owner) in (View, TieShape):
        value = value.owner.operands[0]  # type: ignore[union-attr]
    return bool(splat_of(value) == 0)


def _is_finite_constant(value: Value) -> bool:
    """Zero times an infinity or a NaN is no zero."""
    held = constant_of(value)
    return isinstance(held, DenseAttr) and bool(np.isfinite(held.data.min()) and np.isfinite(held.data.max()))
