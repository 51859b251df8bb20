"""What is known of one function's shapes, and the words in which a rule requires more of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from comp.ir import Block, Op, TensorType, Value
from comp_shape.polynomial import Polynomial, Size, product
from comp_shape.solver import Solver
from comp_stablehlo.shapes.tracing import Tracer

Shape = list[Size]

MAX_ELEMENTS = 1 << 56  # Even their bytes can be counted in 64 bits.
_ANY_STATIC_PART = 1 << 12  # Shapes that differ in less than this factor share one check of their size.


class Facts:
    """`shapes` has the sizes of each dynamic tensor; `sizes` gives the elements of a tensor that describes a shape."""

    def __init__(self, function: Op) -> None:
        self.solver = Solver(function)
        self.sizes = Tracer(self.solver, self.shape).sizes
        self.shapes: dict[Value, Shape] = {}
        self._sound: set[tuple[Size, ...]] = set()
        self._countable: set[tuple[frozenset[Any], int]] = set()

    def shape(self, value: Value) -> Shape:
        if value in self.shapes:
            return [self.solver.resolve(size) for size in self.shapes[value]]
        if not isinstance(value.type, TensorType) or not value.type.is_static:
            raise self.solver.op.error(f"cannot tell the shape of its operand {value.type}")
        return list(value.type.shape)

    @contextmanager
    def confined_to(self, block: Block) -> Iterator[None]:
        checked = set(self._sound), set(self._countable)
        with self.solver.confined_to(block):
            yield
        self._sound, self._countable = checked

    def require(self, truth: Size, message: str, *shown: Size) -> None:
        if truth != 1:
            self.solver.require(truth, f"{self.solver.op.op_name} {message}", shown)

    def equal(self, x: Size, y: Size, message: str) -> Size:
        return x if x == y else self.solver.require_equal(x, y, f"{self.solver.op.op_name} {message}")

    def same(self, xs: Sequence[Size], ys: Sequence[Size]) -> Shape:
        return [self.equal(x, y, "needs equal extents, got {0} and {1}") for x, y in zip(xs, ys, strict=True)]

    def common(self, values: Sequence[Value]) -> Shape:
        shape = self.shape(values[0])
        for value in values[1:]:
            shape = self.same(shape, self.shape(value))
        return shape

    def within(self, sizes: Sequence[Size], extents: Sequence[Size]) -> None:
        for size, extent in zip(sizes, extents, strict=True):
            self.require(self.solver.at_least(extent, size), "cannot take {0} from an extent of {1}", size, extent)

    def new_shape(self, shape: Shape) -> Shape:
        """A shape that no existing tensor vouches for: none of it is negative, and its size does not overflow."""
        if tuple(shape) not in self._sound:
            self._sound.add(tuple(shape))
            self._check_shape(shape)
        return [self.solver.resolve(size) for size in shape]

    def _check_shape(self, shape: Shape) -> None:
        s = self.solver
        for size in shape:
            self.require(s.at_least(size, 0), "cannot have the negative extent {0}", size)
        dynamic = [size for size in shape if isinstance(size, Polynomial)]
        static: Any = product([size or 1 for size in shape if isinstance(size, int)])
        if static > MAX_ELEMENTS:
            raise s.op.error(f"would have {static} elements, which overflows")
        limit = MAX_ELEMENTS >> (max(static, _ANY_STATIC_PART) - 1).bit_length()
        key = (frozenset((size, dynamic.count(size)) for size in dynamic), limit)
        if dynamic and key not in self._countable:
            self._countable.add(key)
            room: Size = limit
            for position, size in enumerate(dynamic):
                room = s.divide(room, s.maximum(dynamic[position - 1], 1)) if position else room
                self.require(s.at_least(room, size), "has an extent of {0}, with which its size overflows", size)
