"""Launches the kernels of `fft.h`."""

from __future__ import annotations

from comp.ir import Builder, TensorType
from comp_codegen.ext.rows import Rows
from comp_hal.ops import Dispatch
from comp_hal.storage import element_bytes
from comp_hal_cpu.library.launches import dispatch, replace_results
from comp_linalg.ext import Fft
from comp_shape.extents import as_value

_RADICES = (2, 3, 5, 7, 11, 13)
_MOST_LANES, _LANE_BYTES = 16, 1 << 18  # rows that an FFT interleaves, and the cache that they may fill
_LONG_ROW = 128  # fills the vectors alone, if its first passes are of radix 4
_STAGGER = 48  # numbers between an FFT's buffers
_FLOPS_PER_ROOT = 200


def fft(op: Fft) -> None:
    b, element, length = Builder.before(op), op.real.type.element, op.real.type.shape[-1]
    if length < 0:
        raise op.error("needs a static length")
    if length <= 1:
        op.replace_with(op.operands)
        return
    padded, width = _padded_length(length), element_bytes(op.real.type)
    lanes = _lanes(op.real.type, 4 * padded * width)
    plan_size = 2 * length if padded == length else 4 * padded + 2 * length
    plan = b.create(
        Dispatch,
        as_value(b, 1),
        as_value(b, 0 if padded == length else 4 * padded * width),
        [as_value(b, length), as_value(b, padded)],
        (),
        types=[TensorType([plan_size], element)],
        kernel=f"comp_fft_plan_{element}",
        flops=_FLOPS_PER_ROOT * padded,
    ).results[0]
    rows, step = Rows(op, lanes), -1 if op.inverse else 1  # The inverse is the transform with its parts swapped.
    arguments = [*rows.header, padded, plan, *op.operands[::step]]
    scratch = 4 * (padded * lanes + _STAGGER) * width
    flops = 5 * (length - 1).bit_length() * op.real.type.size if op.real.type.is_static else 0
    parts = dispatch(b, f"comp_fft_{element}", rows.tasks, scratch, arguments, op.results, rows.dynamic * 2, flops)
    replace_results(op, op.results, parts[::step])


def _padded_length(length: int) -> int:
    """The length itself if the kernel has its radices, and else a quick one that holds Bluestein's convolution."""
    rest = length
    for radix in _RADICES:
        while rest % radix == 0:
            rest //= radix
    if rest == 1:
        return length
    return min(odd << ((2 * length - 2) // odd).bit_length() for odd in (1, 3, 5, 9))


def _lanes(type: TensorType, row_bytes: int) -> int:
    if type.shape[-1] >= _LONG_ROW and type.shape[-1] % 16 == 0 and _padded_length(type.shape[-1]) == type.shape[-1]:
        return 1
    rows = type.size // type.shape[-1] if type.is_static else _MOST_LANES
    lanes = min(_MOST_LANES, _LANE_BYTES // row_bytes, rows) & -8
    return lanes or 1
