"""Whether two arrays agree, given that sums may be reordered."""

from __future__ import annotations

from typing import Any

import numpy as np

from comp.files.literals import describe
from comp.ir import float_limits


def first_mismatch(left: Any, right: Any, rtol: float | None = None, atol: float | None = None) -> str | None:
    """Where they first differ, in words, or None.

    By default `rtol` allows a third of the digits to differ, and `atol` is `rtol` times the largest finite value,
    since a sum that cancels carries the rounding of its terms.
    """
    left, right = np.asarray(left), np.asarray(right)
    if (left.shape, left.dtype) != (right.shape, right.dtype):
        return f"{describe(left.shape, left.dtype)} against {describe(right.shape, right.dtype)}"
    if left.dtype.kind == "b" or "int" in left.dtype.name:
        wrong = left != right
    else:
        wide = np.complex128 if left.dtype.kind == "c" else np.float64
        with np.errstate(all="ignore"):
            x, y = left.astype(wide), right.astype(wide)
            rtol = float(float_limits(left.dtype).eps) ** (2 / 3) if rtol is None else rtol
            atol = rtol * np.abs(y[np.isfinite(y)]).max(initial=0) if atol is None else atol
            wrong = ~np.isclose(x, y, rtol, atol, equal_nan=True)
    if not wrong.any():
        return None
    index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    return f"at {list(index)}, {left[index]!s} against {right[index]!s} ({wrong.sum()} of {wrong.size} differ)"
