"""Finds f32 weights that 16 bits hold exactly, as they do for a checkpoint that was published in f16 or bf16."""

from __future__ import annotations

import numpy as np

from comp.ir import DTYPES, DenseAttr, Type, Value, bf16, constant_of, f16
from comp_affine.machine import Machine
from comp_codegen.weights.sampling import Array

_AT_ONCE = 1 << 14  # Other weights show themselves in the first few.


def exact_type(weights: Value, machine: Machine) -> Type | None:
    """A narrow type that holds every number of a constant without NaNs, and that the machine widens quickly."""
    if not isinstance(held := constant_of(weights), DenseAttr) or held.is_splat:
        return None
    numbers = held.data.reshape(-1)
    pieces = [numbers[start : start + _AT_ONCE] for start in range(0, numbers.size, _AT_ONCE)]
    types = (f16, bf16) if machine.converts_f16 else (bf16,)
    return next((type for type in types if all(_survives(piece, type) for piece in pieces)), None)


def _survives(numbers: Array, type: Type) -> bool:
    with np.errstate(all="ignore"):
        return bool((numbers.astype(DTYPES[type]).astype(numbers.dtype) == numbers).all())
