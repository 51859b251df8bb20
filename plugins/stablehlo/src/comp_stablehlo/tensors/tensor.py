"""`Tensor`, its constants and its broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from comp.ir import DTYPES, ELEMENT_TYPES, DenseAttr, TensorType, Value, constant_of, i1, i64, index
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import building
from comp_stablehlo.tensors import extents as ex
from comp_stablehlo.tensors.extents import Extent, Shape, Symbolic
from comp_stablehlo.tensors.scope import builder, current, refuse
from comp_std import tensor

Operand: TypeAlias = "Tensor | Symbolic | complex"
"""A number or an extent stands for a constant with the element type of the tensor beside it."""


def _operator(op: Any, flipped: bool = False) -> Callable[[Tensor, Operand], Tensor]:
    return (lambda x, y: elementwise(op, y, x)) if flipped else (lambda x, y: elementwise(op, x, y))


def _comparison(direction: str) -> Callable[[Tensor, Operand], Tensor]:
    return lambda x, y: elementwise(hlo.Compare, x, y, element=i1, direction=direction)


class Tensor:
    """A value of StableHLO, with its extents.

    Operators broadcast as NumPy's do, and need equal element types. `/` on integers rounds toward zero, and `%` has
    the sign of the dividend; see `floor_divide` and `modulo`. `==` is identity; `equals` compares elements.
    """

    __slots__ = ("shape", "value")
    __array_ufunc__ = None  # NumPy's scalars leave their operators to us.

    def __init__(self, value: Value, shape: Iterable[Extent] | None = None) -> None:
        """Give `shape` where more is known of the dynamic extents than that they are this value's."""
        self.value = value
        self.shape: Shape = ex.measured(value) if shape is None else tuple(shape)

    def __repr__(self) -> str:
        return f"Tensor({self.value.type})"

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no truth value while a program is built")

    @property
    def element(self) -> Any:
        return self.value.type.element

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Extent:
        return ex.product(self.shape)

    @property
    def known(self) -> NDArray[Any] | None:
        """The elements, if this is a constant."""
        found = constant_of(self.value)
        return found.array if isinstance(found, DenseAttr) else None

    def is_a(self, kinds: Any) -> bool:
        """Whether the elements are of these kinds, such as `FLOAT | COMPLEX`."""
        return bool(hlo.kind_of(self.element) & kinds)

    def axis(self, axis: int, added: int = 0) -> int:
        """A dimension, counted from the end if it is negative, in a shape with `added` more of them."""
        rank = self.rank + added
        if not -rank <= axis < rank:
            raise refuse(f"there is no dimension {axis} in a tensor of rank {rank}")
        return axis % rank

    def axes(self, axes: int | Iterable[int] | None) -> tuple[int, ...]:
        """Dimensions in ascending order. None is all of them."""
        given = range(self.rank) if axes is None else [axes] if isinstance(axes, int) else axes
        return tuple(sorted({self.axis(axis) for axis in given}))

    def shape_with(self, axis: int, *extents: Extent) -> Shape:
        """The shape, with any number of extents in the place of one."""
        axis = self.axis(axis)
        return (*self.shape[:axis], *extents, *self.shape[axis + 1 :])

    def like(self, number: Operand, element: Any = None) -> Tensor:
        """The number, in this tensor's shape."""
        return full(self.shape, number, element or self.element)

    def to(self, element: Any) -> Tensor:
        return self if element is self.element else emit(hlo.Convert, self, shape=self.shape, element=element)

    def bitcast(self, element: Any) -> Tensor:
        """To a narrower type this adds a last dimension, and to a wider one it takes the last away."""
        old, new = self.element.width, element.width
        shape = self.shape[:-1] if old < new else self.shape + (old // new,) * (old > new)
        return self if element is self.element else emit(hlo.BitcastConvert, self, shape=shape, element=element)

    def reshape(self, shape: Sequence[Extent]) -> Tensor:
        """One extent may be -1."""
        if -1 in shape:
            rest = ex.product(extent for extent in shape if extent != -1)
            shape = [(0 if rest == 0 else self.size // rest) if extent == -1 else extent for extent in shape]
        if tuple(shape) == self.shape:
            return self
        if not ex.is_static([*shape, *self.shape]):
            for extent in shape:
                ex.assume_not_negative(extent)
            return emit(hlo.DynamicReshape, self, shape_operand(shape), shape=shape)
        if ex.product(shape) != self.size or min(ex.declared(shape), default=0) < 0:
            raise refuse(f"cannot reshape {list(self.shape)} to {list(shape)}")
        return emit(hlo.Reshape, self, shape=shape)

    def unsqueeze(self, *axes: int) -> Tensor:
        """With extents of 1 at these dimensions of the result."""
        added, old = {self.axis(axis, len(axes)) for axis in axes}, iter(self.shape)
        return self.reshape([1 if d in added else next(old) for d in range(self.rank + len(added))])

    def squeeze(self, *axes: int) -> Tensor:
        dropped = self.axes(axes)
        return self.reshape([extent for d, extent in enumerate(self.shape) if d not in dropped])

    def transpose(self, order: Iterable[int]) -> Tensor:
        dims = tuple([self.axis(axis) for axis in order])
        if sorted(dims) != list(range(self.rank)):
            raise refuse(f"{list(dims)} does not permute {self.rank} dimensions")
        in_order = dims == tuple(range(self.rank))
        return self if in_order else emit(hlo.Transpose, self, shape=[self.shape[d] for d in dims], dims=dims)

    def move_axis(self, source: int, target: int) -> Tensor:
        order = [d for d in range(self.rank) if d != self.axis(source)]
        order.insert(self.axis(target), source)
        return self.transpose(order)

    @property
    def mT(self) -> Tensor:
        """Each matrix transposed."""
        return self.move_axis(-1, -2)

    def broadcast_to(self, shape: Sequence[Extent], dims: Iterable[int] | None = None) -> Tensor:
        """`dims` places this tensor's dimensions among the result's; without it they are the last."""
        shape, last = tuple(shape), tuple(range(len(shape) - self.rank, len(shape)))
        dims = last if dims is None else tuple(dims)
        if shape == self.shape and dims == last:
            return self
        pairs = [(own, shape[d]) for own, d in zip(self.shape, dims, strict=True) if d >= 0]
        if len(pairs) < self.rank or any(own not in (1, new) and ex.is_static([own, new]) for own, new in pairs):
            raise refuse(f"cannot broadcast {list(self.shape)} to {list(shape)}")
        if ex.is_static(shape + self.shape):
            return emit(hlo.BroadcastInDim, self, shape=shape, dims=dims)
        fixed = not current().dynamic_ones
        kept = tuple([d for d, (own, new) in enumerate(pairs) if own == new or (fixed and own != 1)])
        given = shape_operand(shape)
        return emit(hlo.DynamicBroadcastInDim, self, given, shape=shape, dims=dims, known_nonexpanding_dimensions=kept)

    def window(self, starts: Sequence[Extent], shape: Sequence[Extent], steps: Sequence[Extent] = ()) -> Tensor:
        """The elements at `starts + steps * i`, for each index `i` of `shape`. Steps are positive."""
        steps = tuple(steps) or (1,) * self.rank
        if tuple(shape) == self.shape and all(start == 0 for start in starts):
            return self
        spans = [n if step == 1 else ex.larger((n - 1) * step + 1, 0) for n, step in zip(shape, steps, strict=True)]
        limits = tuple([start + span for start, span in zip(starts, spans, strict=True)])
        if ex.is_static([*starts, *limits, *steps]):
            return emit(hlo.Slice, self, shape=shape, start_indices=tuple(starts), limit_indices=limits, strides=steps)
        return emit(hlo.RealDynamicSlice, self, *map(shape_operand, (starts, limits, steps)), shape=shape)

    def narrow(self, axis: int, start: Extent, length: Extent, step: Extent = 1) -> Tensor:
        """A window along one dimension, which must lie inside it."""
        axis = self.axis(axis)
        starts, steps = ([given if d == axis else n for d in range(self.rank)] for given, n in ((start, 0), (step, 1)))
        return self.window(starts, self.shape_with(axis, length), steps)

    def flip(self, *axes: int) -> Tensor:
        return emit(hlo.Reverse, self, shape=self.shape, dims=self.axes(axes)) if axes else self

    def __getitem__(self, key: Any) -> Tensor:
        """NumPy's basic indexing: extents, slices of extents, None and `...`."""
        return slicing.basic_index(self, key if isinstance(key, tuple) else (key,))

    __add__, __radd__ = _operator(hlo.Add), _operator(hlo.Add, True)
    __sub__, __rsub__ = _operator(hlo.Subtract), _operator(hlo.Subtract, True)
    __mul__, __rmul__ = _operator(hlo.Multiply), _operator(hlo.Multiply, True)
    __truediv__, __rtruediv__ = _operator(hlo.Divide), _operator(hlo.Divide, True)
    __mod__, __rmod__ = _operator(hlo.Remainder), _operator(hlo.Remainder, True)
    __pow__, __rpow__ = _operator(hlo.Power), _operator(hlo.Power, True)
    __and__ = __rand__ = _operator(hlo.And)
    __or__ = __ror__ = _operator(hlo.Or)
    __xor__ = __rxor__ = _operator(hlo.Xor)
    __lshift__, __rlshift__ = _operator(hlo.ShiftLeft), _operator(hlo.ShiftLeft, True)
    __lt__, __le__, __gt__, __ge__ = _comparison("LT"), _comparison("LE"), _comparison("GT"), _comparison("GE")
    equals, differs = _comparison("EQ"), _comparison("NE")

    def __rshift__(self, other: Operand) -> Tensor:
        return elementwise(hlo.ShiftRightArithmetic if self.is_a(hlo.SIGNED) else hlo.ShiftRightLogical, self, other)

    def __neg__(self) -> Tensor:
        return elementwise(hlo.Negate, self)

    def __invert__(self) -> Tensor:
        return elementwise(hlo.Not, self)

    def __abs__(self) -> Tensor:
        signed = self.is_a(hlo.SIGNED | hlo.INEXACT)
        return elementwise(hlo.Abs, self, element=hlo.real_part(self.element)) if signed else self

    def __matmul__(self, other: Tensor) -> Tensor:
        return products.matmul(self, other)


def emit(op: Any, *operands: Any, shape: Iterable[Extent], element: Any = None, **attrs: Any) -> Tensor:
    """Any op with one result. An operand is a tensor, a value or a list of either. The first gives `element`."""
    values = [[_value(x) for x in given] if isinstance(given, list) else _value(given) for given in operands]
    if element is None:
        element = (values[0][0] if isinstance(values[0], list) else values[0]).type.element
    shape = tuple(shape)
    return Tensor(builder().emit(op, *values, type=TensorType(ex.declared(shape), element), **attrs), shape)


def _value(x: Tensor | Value) -> Value:
    return x.value if isinstance(x, Tensor) else x


def shape_operand(extents: Sequence[Extent]) -> Value:
    """As StableHLO's dynamic ops take a shape."""
    emitted, key = current().emitted, tuple(extents)
    if key not in emitted:
        type = TensorType([len(key)], index)
        emitted[key] = builder().emit(tensor.FromElements, [ex.as_index(extent) for extent in key], type=type)
    return emitted[key]


def constant(data: Any, element: Any = None) -> Tensor:
    """An array, which is not copied, or what NumPy makes one of."""
    array = np.asarray(data)
    element = element or ELEMENT_TYPES[array.dtype]
    with np.errstate(all="ignore"):
        array = array.astype(DTYPES[element], copy=False)
    return Tensor(building.constant(builder(), array, element, array.shape), array.shape)


def scalar(number: Operand, element: Any = None) -> Tensor:
    """A number or an extent as a tensor of rank 0. A tensor is only converted."""
    if isinstance(number, Symbolic):
        number = Tensor(building.scalar_tensor(builder(), ex.as_index(number)))
    if isinstance(number, Tensor):
        return number.to(element or number.element)
    return constant(number, element or (i64 if type(number) is int else None))


def full(shape: Sequence[Extent], number: Operand, element: Any = None) -> Tensor:
    if isinstance(number, (Tensor, Symbolic)) or element is None or not ex.is_static(shape):
        return scalar(number, element).broadcast_to(shape)
    with np.errstate(all="ignore"):
        data = np.asarray(number).astype(DTYPES[element])
    return Tensor(building.constant(builder(), data, element, ex.declared(shape)), shape)


def broadcast_shapes(*shapes: Sequence[Extent]) -> Shape:
    rank = max(map(len, shapes))
    joined: list[Extent] = [1] * rank
    for shape in shapes:
        for d, new in enumerate(shape, rank - len(shape)):
            old = joined[d]
            if new in (1, old):
                continue
            if isinstance(old, Symbolic) and isinstance(new, Symbolic):
                joined[d] = ex.stretched(old, new) if current().dynamic_ones else old
            elif old == 1 or isinstance(old, Symbolic):
                joined[d] = new
            elif not isinstance(new, Symbolic):
                raise refuse(f"cannot broadcast {' and '.join(str(list(shape)) for shape in shapes if shape)} together")
    return tuple(joined)


def broadcast(*operands: Operand, shape: Sequence[Extent] = ()) -> list[Tensor]:
    """All in one shape, which covers `shape` too. One of them is a tensor."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    shape, element = broadcast_shapes(shape, *(x.shape for x in tensors)), tensors[0].element
    return [x.broadcast_to(shape) if isinstance(x, Tensor) else full(shape, x, element) for x in operands]


def elementwise(op: Any, *operands: Operand, element: Any = None, **attrs: Any) -> Tensor:
    first, *others = tensors = broadcast(*operands)
    for other in others:
        if other.element is not first.element:
            raise refuse(f"needs operands of one element type, got {first.element} and {other.element}")
    return emit(op, *tensors, shape=first.shape, element=element, **attrs)


# These are written with tensors, and give the class two of its operators.
from comp_stablehlo.tensors import products, slicing  # noqa: E402
