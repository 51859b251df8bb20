"""A run of nodes that comp can convert, as one program."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

import comp
from comp.ir import Op
from comp.text import Printer, format_string
from comp_torch.aten import to_stablehlo
from comp_torch.compiling.layouts import Dense, Layout, layout_of
from comp_torch.compiling.snapshots import Snapshot
from comp_torch.compiling.threads import quieting_pytorch
from comp_torch.fx import nodes
from comp_torch.fx.nodes import example
from comp_torch.fx.reader import Reader, Unreadable, reading
from comp_torch.tensors import to_array

_Program = tuple[Callable[..., Any], list[tuple[int, Layout]]]
"""A function, and the inputs that it takes."""


class CallError(comp.Error, IndexError, RuntimeError):
    """A check that failed in a call. Code that catches what eager PyTorch raises catches this too."""


@dataclass(frozen=True)
class Settings:
    options: Mapping[str, Any]  # of `comp.compile`
    frozen: Collection[Node] = ()  # the inputs that become constants


@dataclass(frozen=True)
class Piece:
    """Calls that take the `inputs`, give the `outputs`, and give each key of `updates` the contents of its value."""

    calls: Sequence[Node]
    inputs: Sequence[Node]
    outputs: Sequence[Node]
    updates: Mapping[Node, Node]


class _LocatingPrinter(Printer):
    def op(self, op: Op) -> str:
        if not op.loc.source:
            return super().op(op)
        return f"{super().op(op)} loc({format_string(op.loc.source.name)}:{op.loc.line}:1)"


class Segment:
    """It is kept as text, by which the cache finds its program. Raises `Unreadable` for calls that do not convert."""

    def __init__(self, piece: Piece, settings: Settings) -> None:
        self.options = settings.options
        self.inputs = [layout_of(example(node)) for node in piece.inputs]
        self.outputs = [layout_of(example(node)) for node in piece.outputs]
        self.is_random = any(map(nodes.is_random, piece.calls))
        orders = {i: layout.order for i, layout in enumerate(self.inputs) if type(layout) is Dense}
        self.frozen = {i: order for i, order in orders.items() if piece.inputs[i] in settings.frozen}
        self.programs: dict[tuple[int, ...], tuple[Snapshot, _Program]] = {}
        self.buffers: dict[int, Snapshot] = {}
        with reading() as reader:
            self._write(piece, reader)
        self.text = _LocatingPrinter().op(reader.module)
        try:
            to_stablehlo.run(reader.module)
        except to_stablehlo.Unconverted as error:
            raise Unreadable({reader.sources[op.loc]: why for op, why in error.failures}) from None

    def _write(self, piece: Piece, reader: Reader) -> None:
        owners = [i for i, layout in enumerate(self.inputs) for _ in layout.examples]
        values = iter(reader.arguments([like for layout in self.inputs for like in layout.examples]))
        if self.is_random:
            (reader.seed,) = reader.arguments([0])
        for symbol in [formula for formula in reader.sizes.known if formula.is_Symbol and formula.is_positive]:
            reader.bound(symbol, 1, None)
        for node, layout in zip(piece.inputs, self.inputs, strict=True):
            reader.values[node] = layout.read(reader, [next(values) for _ in layout.examples])
        reader.read(piece.calls)
        results = [layout.write(reader, reader.tensor(node)) for node, layout in zip(piece.outputs, self.outputs)]
        updated = [i for i, node in enumerate(piece.inputs) if node in piece.updates]
        for i in updated:
            old = piece.inputs[i]
            results.append(self.inputs[i].write(reader, reader.call("copy", [old, piece.updates[old]], example(old))))
        names = [f"input{i}" if i in self.frozen else None for i in owners] + [None] * self.is_random
        reader.finish(results, names, list(map(owners.index, updated)))

    def run(self, *arguments: Any) -> list[Any]:
        main, passed = self._program(arguments)
        arrays = []
        for position, layout in passed:
            arrays += layout.arrays(arguments[position])
        if self.is_random:
            arrays.append(torch.empty((), dtype=torch.int64, device="cpu").random_().numpy())
        try:
            results = main(*arrays)
        except comp.Error as error:
            raise CallError(error.message, error.loc, notes=error.notes, hint=error.hint) from None
        if len(self.outputs) == 1:
            return [self.outputs[0].result(results)]
        return [layout.result(array) for layout, array in zip(self.outputs, results, strict=True)]

    def _program(self, arguments: Sequence[Any]) -> _Program:
        """One for each set of frozen tensors, for as long as they live and keep their contents."""
        frozen = [arguments[i] for i in self.frozen]
        known = self.programs.get(key := tuple(map(id, frozen)))
        if known is not None and known[0].holds_for(frozen):
            return known[1]
        if self._thaw(arguments):
            return self._program(arguments)
        params = {f"input{i}": to_array(arguments[i]).transpose(order) for i, order in self.frozen.items()}
        main = quieting_pytorch(comp.compile(self.text, params=params or None, **self.options)["main"])
        program = main, [(i, layout) for i, layout in enumerate(self.inputs) if i not in self.frozen]
        self.programs[key] = Snapshot(frozen), program
        for x in frozen if known is None else ():
            weakref.finalize(x, self.programs.pop, key, None)
        return program

    def _thaw(self, arguments: Sequence[Any]) -> bool:
        """A buffer that has changed is likely to again, and one of inference mode would do so unseen."""
        buffers = {i: arguments[i] for i in self.frozen if not isinstance(arguments[i], torch.nn.Parameter)}
        changed = [
            i
            for i, x in buffers.items()
            if x.is_inference() or not self.buffers.setdefault(i, Snapshot([x])).holds_for([x])
        ]
        for i in changed:
            del self.frozen[i]
            self.programs.clear()
        return bool(changed)
