"""Launches the kernel of `concatenate.h`."""

from __future__ import annotations

import itertools
import math

from comp.ir import Builder, DenseAttr, TensorType, i64
from comp_hal.storage import static_bytes
from comp_hal_cpu.library.launches import Output, dispatch
from comp_linalg.ext import Concatenate
from comp_shape.extents import Extent
from comp_std import arith

TASK_BYTES = 1 << 15


def concatenate(op: Concatenate) -> None:
    b, whole = Builder.before(op), op.result.type
    rows, size = math.prod(whole.shape[: op.dimension]), static_bytes(whole)
    starts = [0, *itertools.accumulate(static_bytes(piece.type) // rows for piece in op.pieces)]
    table = arith.constant(b, DenseAttr(TensorType([len(starts)], i64), starts))
    arguments: list[Extent] = [size, TASK_BYTES, len(op.pieces), table, *op.pieces]
    tasks = -(-size // TASK_BYTES)
    op.replace_with(dispatch(b, "comp_concatenate", tasks, 0, arguments, [Output(whole.shape, whole.element)]))
