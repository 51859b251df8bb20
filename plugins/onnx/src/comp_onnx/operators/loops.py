"""`Loop` and `Scan`. A body is first rehearsed, to learn which extents of its state change and what it gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import i64
from comp_onnx.convert import known
from comp_onnx.convert.known import Known
from comp_onnx.convert.table import Ints, NotConstant, Subgraph, constant_ints, lowering
from comp_onnx.operators.sequences import MAX_LENGTH
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor

Step = Callable[..., list[Tensor]]
"""From the turn and the state, to the next state and then a row for each scanned output."""
Pattern = list["Extent | None"]
"""A shape, with None for each extent that differs from turn to turn."""

_ENDLESS = (1 << 31) - 1  # Exporters spell `while` as a loop of this many turns, or more.


@lowering.op("Loop")
def loop(count: Tensor | None = None, going: Tensor | None = None, *state: Any, body: Subgraph) -> tuple[Any, ...]:
    if not all(isinstance(value, Tensor) for value in state):
        return _unrolled(None if count is None else constant_ints(count, "count")[0], going, state, body)
    turns = None if count is None else known.extents_in(count)[0]
    turns = None if isinstance(turns, int) and turns >= _ENDLESS else turns
    conditions = [Known(True) if going is None else going]

    def regardless(turn: Tensor, *now: Tensor) -> list[Tensor]:
        goes_on, *rest = body(turn, Known(True), *now)
        conditions.append(goes_on)
        return rest

    if going is not None and _is_true(going):
        _rehearse(regardless, state)
    if going is None or all(map(_is_true, conditions)):
        if turns is None:
            raise t.refuse("never ends: it has neither a count nor a condition")
        return tuple(_iterate(regardless, state, t.larger(turns, 0)))

    def step(turn: Tensor, going: Tensor, *now: Tensor) -> list[Tensor]:
        goes_on, *rest = body(turn, going, *now)
        return [goes_on.reshape([]), *rest]

    def test(turn: Tensor, going: Tensor, *_: Tensor) -> Tensor:
        return going if turns is None else going & (turn < turns)

    return tuple(_iterate(step, [going.reshape([]), *state], test)[1:])


def _is_true(condition: Tensor) -> bool:
    return condition.known is not None and bool(condition.known.all())


def _unrolled(turns: int | None, going: Tensor | None, state: Sequence[Any], body: Subgraph) -> tuple[Any, ...]:
    """A sequence's length must be known, so a loop that carries one is run while converting."""
    rows: list[list[Tensor]] = []
    stops, going = going is not None, Known(True) if going is None else going
    while len(rows) != turns:
        if stops and going.known is None:
            raise NotConstant("carries a sequence, so it needs to know its condition when compiling", going)
        if (stops and not _is_true(going)) or (turns or 0) < 0:
            break
        if len(rows) == MAX_LENGTH:
            raise t.refuse(f"carries a sequence for more than {MAX_LENGTH} turns")
        going, *made = body(Known.of(len(rows)), going, *state)
        state = made[: len(state)]
        rows.append(made[len(state) :])
    return *state, *(known.concatenate([row[None] for row in column], 0) for column in zip(*rows, strict=True))


def _common(pattern: Sequence[Extent | None], shape: Sequence[Extent | None]) -> Pattern:
    return [extent if extent == other else None for extent, other in zip(pattern, shape, strict=True)]


def _rehearse(step: Step, state: Sequence[Tensor]) -> tuple[list[Pattern], list[Tensor], list[Pattern]]:
    """The pattern of each state, an example of each row, and the pattern of each row."""
    patterns: list[Pattern] = [list(x.shape) for x in state]
    previous: list[Tensor] | None = None
    while True:
        with t.rehearsal():
            made = step(t.unknown_like(t.scalar(0)), *map(t.unknown_like, state, patterns))
        for old, new in zip(state, made[: len(state)], strict=True):
            if (old.rank, old.element) != (new.rank, new.element):
                raise t.refuse(
                    f"carries a tensor of {old.element}{list(old.shape)} that becomes {new.element}{list(new.shape)}"
                )
        found, rows = [_common(pattern, x.shape) for pattern, x in zip(patterns, made)], made[len(state) :]
        if found == patterns and (previous is not None or all(t.is_static(row.shape) for row in rows)):
            return patterns, rows, [_common(a.shape, b.shape) for a, b in zip(rows, previous or rows, strict=True)]
        patterns, previous = found, rows if found == patterns else None


def _iterate(step: Step, state: Sequence[Tensor], until: Extent | Callable[..., Tensor]) -> list[Tensor]:
    """The final state and the scanned outputs. `until` is a count, or a test of the turn and the state."""
    patterns, rows, row_patterns = _rehearse(step, state)
    capacity = None if callable(until) else until
    patterns += [[None if None in pattern else capacity, *pattern] for pattern in row_patterns]
    buffers = [
        t.full([0 if extent is None else extent for extent in pattern], 0, row.element)
        for pattern, row in zip(patterns[len(state) :], rows, strict=True)
    ]

    def advance(turn: Tensor, *carried: Tensor) -> list[Tensor]:
        made = step(turn, *carried[: len(state)])
        outputs = zip(carried[len(state) :], made[len(state) :], patterns[len(state) :], strict=True)
        stored = [_stored(buffer, row, turn, grows=pattern[0] is None) for buffer, row, pattern in outputs]
        return [turn + 1, *made[: len(state)], *stored]

    test = until if callable(until) else lambda turn, *_: turn < capacity
    count, *final = t.while_loop(test, advance, [t.scalar(0), *state, *buffers], shapes=[[], *patterns])
    length = t.as_extent(count) if capacity is None else capacity
    return [*final[: len(state)], *(buffer.narrow(0, 0, length) for buffer in final[len(state) :])]


def _stored(buffer: Tensor, row: Tensor, turn: Tensor, grows: bool) -> Tensor:
    """A buffer that is full doubles, so a loop of unknown length still takes linear time."""
    if grows:
        full = buffer
        more = [full.shape[0] + 1, *(new - old for new, old in zip(row.shape, full.shape[1:], strict=True))]
        (buffer,) = t.cond(turn < full.shape[0], lambda: [full], lambda: [t.pad(full, [0] * full.rank, more)])
    return t.overwrite(buffer, row[None], [turn, *[0] * row.rank])


@lowering.op("Scan", since=9)
def scan(
    *inputs: Tensor,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
) -> tuple[Tensor, ...]:
    state, given = inputs[:-num_scan_inputs], inputs[-num_scan_inputs:]
    scanned = [
        _flipped(x.move_axis(axis, 0), back) for x, axis, back in _each(given, scan_input_axes, scan_input_directions)
    ]
    for x in scanned:
        t.require_equal(x.shape[0], scanned[0].shape[0], "Scan needs inputs of one length, got {0} and {1}")
    made = _iterate(lambda turn, *now: body(*now, *(t.row_at(x, turn) for x in scanned)), state, scanned[0].shape[0])
    outputs = _each(made[len(state) :], scan_output_axes, scan_output_directions)
    return *made[: len(state)], *(_flipped(y, back).move_axis(0, axis) for y, axis, back in outputs)


def _each(tensors: Sequence[Tensor], axes: Ints, directions: Ints) -> list[tuple[Tensor, int, int]]:
    zeros = [0] * len(tensors)
    return list(zip(tensors, axes or zeros, directions or zeros, strict=True))


def _flipped(x: Tensor, backwards: int) -> Tensor:
    return x.flip(0) if backwards else x


@lowering.op("Scan")
def batched_scan(
    lengths: Tensor | None = None, *inputs: Tensor, body: Subgraph, num_scan_inputs: int, directions: Ints = ()
) -> tuple[Tensor, ...]:
    """In opset 8, everything has a batch dimension first."""
    count, longest = len(inputs) - num_scan_inputs, inputs[-1].shape[1]

    def one(*rows: Tensor) -> list[Tensor]:
        length = longest if lengths is None else t.as_extent(rows[-1].to(i64))
        scanned = [row.narrow(0, 0, length) for row in rows[count : len(inputs)]]
        made = scan(*rows[:count], *scanned, body=body, num_scan_inputs=len(scanned), scan_input_directions=directions)
        return [*made[:count], *(t.pad_along(y, 0, 0, longest - length) for y in made[count:])]

    batches = [*inputs, *([] if lengths is None else [lengths])]
    return scan(*batches, body=one, num_scan_inputs=len(batches))
