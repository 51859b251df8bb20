"""The custom calls that compare a computed array with an expected one, as StableHLO's interpreter does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp.errors import Error
from comp.ir import float_limits
from comp.program import CustomCall

Array = NDArray[Any]

# A custom call written by hand has no attributes, and looser limits than the op of the same name.
CALL_TOLERANCE, CALL_ULPS = 1e-3, 3
OP_TOLERANCE = 1e-4
INCOMPARABLE = 2**64 - 1


def expect_eq(call: CustomCall, *operands: Array) -> None:
    actual, expected = _pair(call, operands)
    _require(call, actual == expected, actual, expected, "")


def expect_almost_eq(call: CustomCall, *operands: Array) -> None:
    _require_near(call, *_pair(call, operands), call.config.get("tolerance", CALL_TOLERANCE))


def eq(call: CustomCall, *operands: Array) -> Array:
    _require_near(call, *_pair(call, operands), OP_TOLERANCE)
    return np.array(True)


def expect_close(call: CustomCall, *operands: Array) -> None:
    actual, expected = _pair(call, operands)
    if _is_exact(actual):
        raise Error(f"{call.name} compares floats or complex numbers, got {actual.dtype}")
    least, most = int(call.config.get("min_ulp_difference", 0)), int(call.config.get("max_ulp_difference", CALL_ULPS))
    ulps = np.maximum.reduce([ulp_distance(*parts) for parts in zip(_parts(actual), _parts(expected), strict=True)])
    limits = f"{least} to {most}" if least else f"at most {most}"
    _require(call, (least <= ulps) & (ulps <= most), actual, expected, f" ({limits} ULP apart)")


def ulp_distance(x: Array, y: Array) -> Array:
    """How many floats apart two arrays are. Infinities and NaNs match their like, and nothing else."""
    info = float_limits(x.dtype)
    sign = np.uint64(1 << info.bits - 1 if float(info.min) < 0 else 0)
    a, b = (array.view(f"u{array.itemsize}").astype(np.uint64) for array in (x, y))
    near, far = np.minimum(a & ~sign, b & ~sign), np.maximum(a & ~sign, b & ~sign)
    distance = np.where((a ^ b) & sign, far + near, far - near)
    with np.errstate(invalid="ignore"):
        alike = (a == b) | (np.isnan(x) & np.isnan(y))
        return np.where(
            alike, np.uint64(0), np.where(np.isfinite(x) & np.isfinite(y), distance, np.uint64(INCOMPARABLE))
        )


def _pair(call: CustomCall, operands: tuple[Array, ...]) -> tuple[Array, Array]:
    kinds = [f"{operand.dtype}{list(operand.shape)}" for operand in operands]
    if len(kinds) != 2 or kinds[0] != kinds[1]:
        raise Error(f"{call.name} needs two operands of one type and shape, got {', '.join(kinds) or 'none'}")
    return operands[0], operands[1]


def _is_exact(x: Array) -> bool:
    return x.dtype.name.startswith(("bool", "int", "uint"))


def _parts(x: Array) -> list[Array]:
    return [x.real, x.imag] if x.dtype.kind == "c" else [x]


def _require_near(call: CustomCall, actual: Array, expected: Array, tolerance: float) -> None:
    if _is_exact(actual):
        return _require(call, actual == expected, actual, expected, "")
    with np.errstate(all="ignore"):
        near = [
            np.isclose(x.astype(np.float64), y.astype(np.float64), rtol=0, atol=tolerance, equal_nan=True)
            for x, y in zip(_parts(actual), _parts(expected), strict=True)
        ]
    return _require(call, np.logical_and.reduce(near), actual, expected, f" (within {tolerance:g})")


def _require(call: CustomCall, right: Array, actual: Array, expected: Array, margin: str) -> None:
    if not right.all():
        index = tuple(map(int, np.unravel_index(np.argmin(right), right.shape)))
        raise Error(
            f"{call.name} failed at index {list(index)}: got {actual[index]!s}, expected {expected[index]!s}"
            f"{margin}; {np.count_nonzero(~right)} of {right.size} elements differ"
        )
