"""Plans an FFT as launches of the kernels in `kernels/fft`, whose arguments `jobs.h` describes.

A panel is a vector's worth of sequences, which are transformed side by side. One launch does a dimension that has
enough of them. A long or lone row is folded into a matrix, which takes two. A length with a large prime factor becomes
a convolution, after Bluestein. A real signal is taken for a complex one of half the length.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from comp.ir import Builder, Value, element_bytes
from comp_affine.machine import Machine
from comp_codegen.ext.rows import ceil_divide, product
from comp_hal_cpu.library.launches import NULL, Output, dispatch, replace_results
from comp_linalg.ext import Fft
from comp_shape.extents import Extent, extents

LARGEST_RADIX, TURN_LANES, FINE_ROOTS = 97, 16, 256  # as in jobs.h
PANEL_BYTES = 64  # of the widest vector that the kernels use

LONGEST_PANEL = 4096  # numbers; two longer panels overflow a level 2 cache of 1 MiB
SHORTEST_FOLDED = 256  # numbers; a shorter row would not fill the lanes when folded, either
TASK_NUMBERS = 2048  # enough work to be worth another thread
RUN_BYTES = 256  # of a row, which a task on columns takes at once so that memory streams
TASKS_PER_THREAD = 4  # even out threads that start late
FLOPS_PER_ROOT = 200


class Signal(NamedTuple):
    """Complex numbers in two tensors, or with their parts alternating in one."""

    parts: Sequence[Value]
    shape: Sequence[Extent]  # in complex numbers
    is_ours: bool = False  # Only the next step reads it, and so may overwrite it.

    @property
    def is_interleaved(self) -> bool:
        return len(self.parts) == 1

    @property
    def words(self) -> list[Extent]:
        return [self.parts[0], NULL] if self.is_interleaved else list(self.parts)


class Step(NamedTuple):
    """What a transform along one dimension is to do."""

    is_inverse: bool
    divisor: int = 1
    interleaves: bool = False  # its result


class Layout(NamedTuple):
    step: int
    lane_step: int
    group_step: int


def fft(op: Fft) -> None:
    b, source, target = Builder.before(op), op.real.type, op.results[0].type
    if min(source.shape[-op.rank :]) < 0:
        raise op.error("needs a static length")
    plan, signal = Plan(b, source.element, Machine.of(op)), Signal(op.operands, extents(op.real, b))
    columns = [dim for dim in range(-op.rank, -1) if source.shape[dim] > 1]
    step = Step(op.inverse)
    last = step._replace(divisor=math.prod(target.shape[-op.rank :]) if op.scaled else 1)
    if op.imaginary is None:
        signal = plan.real(Signal(op.operands, _resized(signal.shape, -1, source.shape[-1] // 2)), last)
    elif len(op.results) == 2:
        signal = plan.transform(signal, -1, last)
    for dim in reversed(columns):
        signal = plan.transform(signal, dim, step)
    if len(op.results) == 1:
        signal = plan.real(signal, last._replace(interleaves=True))
    replace_results(op, op.results, signal.parts)


def _resized(shape: Sequence[Extent], dim: int, extent: int) -> list[Extent]:
    resized = list(shape)
    resized[dim] = extent
    return resized


def _has_radices(length: int) -> bool:
    for radix in range(2, LARGEST_RADIX + 1):
        while length % radix == 0:
            length //= radix
    return length == 1


class Plan:
    """Dimensions count from the end, and those that are transformed have static extents."""

    def __init__(self, b: Builder, element: Any, machine: Machine) -> None:
        self.b, self.element, self.machine = b, element, machine
        self.width = element_bytes(element)
        self.lanes = PANEL_BYTES // self.width

    def transform(self, x: Signal, dim: int, step: Step) -> Signal:
        groups, length, lanes = self._around(x, dim)
        if not _has_radices(length):
            return self._convolve(x, dim, step)
        if lanes > 1:
            columns = Layout(lanes, 1, length * lanes)
            return self._panels(x, x.shape, step, groups, lanes, length, columns, columns)
        if self._folds(groups, length):
            return self._fold(x, groups, length, step)
        return self._panels(x, x.shape, step, 1, groups, length, Layout(1, length, 0), Layout(1, length, 0))

    def real(self, x: Signal, step: Step) -> Signal:
        """Between a real signal, as interleaved parts, and its spectrum, which has one number more."""
        rows, given, _ = self._around(x, -1)
        length, made = (given - 1, given - 1) if step.is_inverse else (given, given + 1)
        if _has_radices(length) and not self._folds(rows, length):
            layouts = Layout(1, given, 0), Layout(1, made, 0)
            return self._panels(x, _resized(x.shape, -1, made), step, 1, rows, length, *layouts, is_real=True)
        if step.is_inverse:
            return self.transform(self._untangle(x, rows, length, Step(True)), -1, step)
        return self._untangle(self.transform(x, -1, Step(False)), rows, length, step)

    def _around(self, x: Signal, dim: int) -> tuple[Extent, int, int]:
        """The number of elements before a dimension, along it, and after it."""
        length, *after = x.shape[dim:]
        return product(self.b, x.shape[:dim]), length, math.prod(after)  # type: ignore[return-value, arg-type]

    def _folds(self, rows: Extent, length: int) -> bool:
        """Folding costs a second pass, and a panel that lacks rows its empty lanes. Unknown rows may be one."""
        are_few = not isinstance(rows, int) or 2 * rows <= self.lanes
        return length > LONGEST_PANEL or (are_few and length >= SHORTEST_FOLDED)

    def _fold(self, x: Signal, rows: Extent, length: int, step: Step) -> Signal:
        """Transform the matrix's columns, turn each number by a root, transpose, and transform the columns again."""
        height = next(n for n in range(math.isqrt(length), 0, -1) if length % n == 0)
        width = length // height
        turns = [self._roots(length, ceil_divide(self.b, width, TURN_LANES), height, TURN_LANES)]
        turns.append(self._roots(length, height, TURN_LANES, 1))
        before, transposed, after = Layout(width, 1, length), Layout(1, height, length), Layout(height, 1, length)
        x = self._panels(x, x.shape, Step(step.is_inverse), rows, width, height, before, transposed, turns)
        return self._panels(x, x.shape, step, rows, height, width, after, after)

    def _convolve(self, x: Signal, dim: int, step: Step) -> Signal:
        _, length, _ = self._around(x, dim)
        padded = min(odd << ((2 * length - 2) // odd).bit_length() for odd in (1, 3, 5, 9))
        tasks, arguments = ceil_divide(self.b, padded, TASK_NUMBERS), [TASK_NUMBERS, length, padded]
        outputs = [Output([padded], self.element)] * 2
        chirp = Signal(self._launch("chirp", tasks, 0, arguments, outputs, flops=FLOPS_PER_ROOT * padded), [padded])
        spectrum, opposite = self.transform(chirp, -1, Step(False)), not step.is_inverse
        x = self.transform(self._weigh(x, dim, chirp, length, padded, Step(opposite)), dim, Step(False))
        x = self.transform(
            self._weigh(x, dim, spectrum, padded, padded, Step(step.is_inverse, padded)), dim, Step(True)
        )
        return self._weigh(x, dim, chirp, length, length, step._replace(is_inverse=opposite))

    def _panels(
        self,
        x: Signal,
        shape: Sequence[Extent],
        step: Step,
        groups: Extent,
        lanes: Extent,
        length: int,
        source: Layout,
        target: Layout,
        turns: Sequence[Extent] = (NULL, NULL),
        is_real: bool = False,
    ) -> Signal:
        are_rows = source.step == target.step == 1
        panel_bytes = 2 * (length + 1) * PANEL_BYTES
        panels = ceil_divide(self.b, TASK_NUMBERS, length * self.lanes)
        if not are_rows:
            panels = max(panels, self._panels_of_columns(groups, lanes, panel_bytes))
        task_lanes, points = panels * self.lanes, length << is_real
        arguments: list[Extent] = [groups, lanes, task_lanes, length, step.is_inverse, step.divisor, is_real]
        arguments += [*source, x.is_interleaved, *target, step.interleaves, self._roots(points, 1, points, 0, 1)]
        arguments += [*turns, *x.words]
        tasks, count = (
            product(self.b, [groups, ceil_divide(self.b, lanes, task_lanes)]),
            product(self.b, [groups, lanes]),
        )
        attrs: dict[str, Any] = {"flops": 5 * length * (length - 1).bit_length() * count if type(count) is int else 0}
        if x.is_ours and source == target and not step.interleaves:
            attrs["tied"] = len(arguments) - 2, len(arguments) - 1
        scratch = panel_bytes * (2 if are_rows else panels + 1)
        return self._signal("panels", tasks, scratch, arguments, shape, step, **attrs)

    def _panels_of_columns(self, groups: Extent, lanes: Extent, panel_bytes: int) -> int:
        """For a task. No bit depends on it: a lane is transformed alike in any panel."""
        most = min(RUN_BYTES // PANEL_BYTES, self.machine.l2_bytes // 2 // panel_bytes)
        if isinstance(groups, int) and isinstance(lanes, int):
            across = ceil_divide(self.b, lanes, self.lanes)
            most = min(most, groups * across // (TASKS_PER_THREAD * self.machine.threads)) or 1
            return across if across < 2 * most else most  # A short last task would fetch its lines for little.
        return most

    def _untangle(self, x: Signal, rows: Extent, length: int, step: Step) -> Signal:
        pairs = length // 2 + 1
        coarse = self._roots(2 * length, 1, ceil_divide(self.b, pairs, FINE_ROOTS), 0, FINE_ROOTS)
        fine = self._roots(2 * length, 1, FINE_ROOTS, 0, 1)
        arguments = [TASK_NUMBERS, length, step.is_inverse, step.divisor, coarse, fine, *x.words]
        tasks = product(self.b, [rows, ceil_divide(self.b, pairs, TASK_NUMBERS)])
        return self._signal("untangle", tasks, 0, arguments, _resized(x.shape, -1, length + 1 - step.is_inverse), step)

    def _weigh(self, x: Signal, dim: int, factors: Signal, length: int, padded: int, step: Step) -> Signal:
        groups, given, lanes = self._around(x, dim)
        piece = ceil_divide(self.b, TASK_NUMBERS, lanes)
        arguments: list[Extent] = [piece, lanes, length, padded, step.is_inverse, step.divisor]
        arguments += [*Layout(lanes, 1, given * lanes), x.is_interleaved]
        arguments += [*Layout(lanes, 1, padded * lanes), step.interleaves, *factors.parts, *x.words]
        tasks = product(self.b, [groups, ceil_divide(self.b, padded, piece)])
        return self._signal("weigh", tasks, 0, arguments, _resized(x.shape, dim, padded), step)

    def _roots(self, length: int, rows: int, columns: int, step: int, first: int = 0) -> Value:
        """A table of e^(-2 pi i (first + row * step) * column / length). It is computed when the program is loaded."""
        table, flops = Output([rows, columns, 2], self.element), FLOPS_PER_ROOT * rows * columns
        return self._launch("roots", rows, 0, [first, step, columns, length], [table], flops=flops)[0]

    def _signal(
        self,
        kernel: str,
        tasks: Extent,
        scratch: int,
        arguments: Sequence[Extent],
        shape: Sequence[Any],
        step: Step,
        **attrs: Any,
    ) -> Signal:
        part = Output(_resized(shape, -1, shape[-1] << step.interleaves), self.element)
        parts = self._launch(kernel, tasks, scratch, arguments, [part] * (2 - step.interleaves), **attrs)
        return Signal(parts, shape, is_ours=True)

    def _launch(self, kernel: str, *launch: Any, **attrs: Any) -> Sequence[Value]:
        return dispatch(self.b, f"comp_fft_{kernel}_{self.element}", *launch, **attrs)
