"""The losses that PyTorch does not decompose."""

from __future__ import annotations

import math
from typing import Any

from comp.ir import i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor
from comp_torch.rules.reductions import log_add_exp
from comp_torch.rules.table import Out, rule


@rule("_ctc_loss.default")
def ctc_loss(scores: Tensor, targets: Tensor, *sizes: Any, outs: list[Out]) -> list[Tensor]:
    """Graves's forward variables, over each target with blanks around its labels. `scores` is [time, batch, label]."""
    frames, lengths, blank = t.vector(sizes[0])[:, None], t.vector(sizes[1])[:, None], sizes[2]
    batch, steps, places = outs[1].shape
    place = t.iota([batch, places], 1)
    if targets.rank == 1:
        labels = t.take(targets, t.cumsum(lengths, 0) - lengths + (place >> 1))
    else:
        labels = t.take_along(targets, place >> 1, 1)
    labels = t.where((place & 1).equals(1), labels.to(i64), blank)

    def before(x: Tensor, distance: int, filler: t.Operand) -> Tensor:
        return t.pad_along(x, 1, distance, -distance, filler)

    def step(time: Tensor, last: Tensor, history: Tensor) -> list[Tensor]:
        skipping = t.where(labels.differs(before(labels, 2, blank)), before(last, 2, -math.inf), -math.inf)
        reached = log_add_exp(log_add_exp(last, before(last, 1, -math.inf)), skipping)
        now = t.where(time < frames, reached + t.take_along(t.take(scores, time), labels, 1), last)
        return [now, t.overwrite(history, now[:, None], [0, time, 0])]

    start = t.where(place.equals(0), t.scalar(0, scores.element), -math.inf)
    last, history = t.for_loop(steps, step, [start, t.full(outs[1].shape, 0, scores.element)])
    on_blank, on_label = t.take_along(last, 2 * lengths, 1), t.take_along(before(last, 1, -math.inf), 2 * lengths, 1)
    return [-log_add_exp(on_blank, on_label)[:, 0], history]
