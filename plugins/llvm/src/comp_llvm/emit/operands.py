"""What the rules for arithmetic ask of a value: a type to compute in, and whether it is a constant."""

from __future__ import annotations

import math as numbers
from typing import Any

import numpy as np

from comp.ir import DenseAttr, Op, Value, constant_of, element_type
from comp_affine import vector
from comp_llvm.emit.emitter import Emitter
from comp_llvm.emit.types import holds_storage_floats
from comp_llvm.numerics import conversions
from comp_llvm.numerics.numbers import Numbers


def computable(e: Emitter, value: Value) -> Numbers:
    """A value in a type that the CPU computes in."""
    x = e.numbers(value)
    return conversions.extend(x, element_type(value.type)) if holds_storage_floats(value.type) else x


def as_result(op: Op, computed: Numbers) -> str:
    type = op.results[0].type
    return (conversions.truncate(computed, element_type(type)) if holds_storage_floats(type) else computed).ref


def known_lanes(value: Value) -> Any:
    """A constant's lanes, or the one number that is in all of them; None for any other value."""
    known = constant_of(value.owner.source if isinstance(value.owner, vector.Broadcast) else value)
    return known.data if isinstance(known, DenseAttr) else known


def known_number(value: Value) -> float | None:
    """The number, other than NaN, that is known to be in every lane."""
    known = known_lanes(value)
    return None if known is None or np.ndim(known) or numbers.isnan(known) else float(known)
