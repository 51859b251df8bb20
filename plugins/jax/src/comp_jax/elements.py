"""The numbers that XLA's two C interfaces have for element types."""

from __future__ import annotations

from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy the names below.
import numpy as np

# The number in PJRT, and in the foreign function interface.
_NUMBERS = {
    "bool": (1, 1),
    "int8": (2, 2),
    "int16": (3, 3),
    "int32": (4, 4),
    "int64": (5, 5),
    "uint8": (6, 6),
    "uint16": (7, 7),
    "uint32": (8, 8),
    "uint64": (9, 9),
    "float16": (10, 10),
    "float32": (11, 11),
    "float64": (12, 12),
    "bfloat16": (13, 16),
    "complex64": (14, 15),
    "complex128": (15, 18),
    "float8_e5m2": (16, 19),
    "float8_e4m3fn": (17, 20),
    "float8_e4m3b11fnuz": (18, 23),
    "float8_e5m2fnuz": (19, 24),
    "float8_e4m3fnuz": (20, 25),
    "int4": (21, 21),
    "uint4": (22, 22),
    "int2": (24, 26),
    "uint2": (25, 27),
    "float8_e4m3": (26, 28),
    "float8_e3m4": (27, 29),
    "float8_e8m0fnu": (28, 33),
    "float4_e2m1fn": (29, 32),
}
PJRT_TOKEN, FFI_TOKEN = 23, 17

PJRT_NUMBERS, FFI_NUMBERS = ({np.dtype(name): pair[side] for name, pair in _NUMBERS.items()} for side in (0, 1))


def _by_number(numbers: dict[Any, int]) -> list[Any]:
    dtypes = {number: dtype for dtype, number in numbers.items()}
    return [dtypes.get(number) for number in range(max(dtypes) + 1)]


PJRT_DTYPES, FFI_DTYPES = _by_number(PJRT_NUMBERS), _by_number(FFI_NUMBERS)

NARROW = {np.dtype(name) for name in ("int4", "uint4", "int2", "uint2", "float4_e2m1fn")}
"""Those of less than a byte."""

TOKEN = np.zeros(0, bool)
"""What a compiled function takes and gives for a token."""
TOKEN.flags.writeable = False
