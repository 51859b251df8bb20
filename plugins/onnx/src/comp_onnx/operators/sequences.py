"""Sequences and optionals. They exist only while converting, as Python's lists and None."""

from __future__ import annotations

from typing import Any

from comp_onnx.convert import known
from comp_onnx.convert.known import Known
from comp_onnx.convert.table import Held, Subgraph, constant_ints, fixed, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor

MAX_LENGTH = 10_000


def _place(position: int, count: int, room: int = 0) -> int:
    if not -count <= position < count + room:
        raise t.refuse(f"there is no position {position} in a sequence of {count}")
    return position + count if position < 0 else position


lowering.family(
    {
        "SequenceEmpty": lambda dtype=1: [],
        "SequenceConstruct": lambda *items: list(items),
        "SequenceLength": lambda items: Known.of(len(items)),
        "Optional": lambda value=None, type=None: value,
        "OptionalHasElement": lambda value=None: Known(value is not None),
        "OptionalGetElement": lambda value: value,
    }
)


@lowering.op("SequenceAt")
def at(items: list[Tensor], position: Tensor) -> Tensor:
    if position.known is None and len({item.shape for item in items}) == 1:
        index = position.reshape([])
        t.require((index >= -len(items)) & (index < len(items)), "there is no position {0} in the sequence", index)
        return t.row_at(t.stack(items), t.wrap_negative(index, len(items)))
    return items[_place(constant_ints(position, "position")[0], len(items))]


@lowering.op("SequenceInsert")
def insert(items: list[Tensor], item: Tensor, position: int | None = None) -> list[Tensor]:
    place = len(items) if position is None else _place(position, len(items), room=1)
    return [*items[:place], item, *items[place:]]


@lowering.op("SequenceErase")
def erase(items: list[Tensor], position: int = -1) -> list[Tensor]:
    place = _place(position, len(items))
    return [*items[:place], *items[place + 1 :]]


@lowering.op("ConcatFromSequence")
def concat(items: list[Tensor], *, axis: int, new_axis: int = 0) -> Tensor:
    return known.concatenate([item.unsqueeze(axis) for item in items] if new_axis else items, axis)


@lowering.op("SplitToSequence")
def split(x: Tensor, split: Tensor | None = None, *, axis: int = 0, keepdims: int = 1) -> list[Tensor]:
    extent = x.shape[x.axis(axis)]
    if split is not None and split.rank:
        lengths = known.extents_in(split)
        t.require_equal(sum(lengths), extent, "SplitToSequence has parts of {0} elements in all, for an extent of {1}")
        return t.split(x, lengths, axis)
    (each,) = [1] if split is None else constant_ints(split, "split")
    extent = fixed(extent, "the length of its sequence")
    if each < 1 or extent > each * MAX_LENGTH:
        raise t.refuse(f"cannot split {extent} into at most {MAX_LENGTH} parts of {each}")
    parts = t.split(x, [min(each, extent - start) for start in range(0, extent, each)], axis)
    return parts if keepdims or split is not None else [part.squeeze(axis) for part in parts]


@lowering.op("SequenceMap")
def map_(items: list[Tensor], *others: Held, body: Subgraph, outputs: int) -> tuple[Any, ...]:
    columns = [items, *(other if isinstance(other, list) else [other] * len(items) for other in others)]
    results = [body(*row) for row in zip(*columns, strict=True)]
    return tuple([result[i] for result in results] for i in range(outputs))
