"""Tensors whose elements are known while converting: constants, and the shapes that exporters compute with."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp.ir import DTYPES, ELEMENT_TYPES, Value, f32, f64, i32, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Symbolic, Tensor
from comp_stablehlo.tensors.scope import current
from comp_std.func import WEIGHT_NAME

SMALL = 64  # No more elements than this are computed while converting. Weights are rearranged when a program loads.

_HOLD_EXTENTS = (i32, i64, f32, f64)


class Known(Tensor):
    """Its elements are numbers or extents. Moving them about emits nothing, nor does it until its `value` is asked for.

    `array` has the element type's dtype, or holds objects if any element is symbolic. `name` is that of the weight
    that it holds.
    """

    __slots__ = ("_element", "array", "name")

    def __init__(self, array: Any, element: Any = None, name: str | None = None) -> None:
        array, self.name = np.asarray(array), name
        self._element = element or ELEMENT_TYPES[array.dtype]
        if array.dtype != object or t.is_static(array.flat):
            with np.errstate(all="ignore"):
                array = array.astype(DTYPES[self._element], copy=False)
        self.array: NDArray[Any] = array
        self.shape = array.shape

    @staticmethod
    def of(extents: Extent | Sequence[Extent]) -> Known:
        return Known(np.array(extents, object), i64)

    @property
    def element(self) -> Any:
        return self._element

    @property
    def known(self) -> NDArray[Any] | None:
        return None if self.array.dtype == object else self.array

    @property
    def value(self) -> Value:  # type: ignore[override]
        emitted = current().emitted
        if self not in emitted:
            if self.known is None:
                emitted[self] = t.vector(list(self.array.flat)).reshape(self.shape).to(self.element).value
            else:
                emitted[self] = t.constant(np.asarray(self.array, order="C"), self.element).value
                if self.name and not self.is_small:
                    emitted[self].owner.attrs[WEIGHT_NAME] = self.name  # type: ignore[union-attr]
        return emitted[self]

    @property
    def is_small(self) -> bool:
        return self.array.size <= SMALL

    @property
    def key(self) -> Hashable:
        """Equal for equal contents, if they are small."""
        if not self.is_small:
            return self
        return self.element, self.shape, tuple(self.array.flat) if self.known is None else self.array.tobytes()

    @property
    def extents(self) -> NDArray[Any] | None:
        """The elements as Python's integers and symbols, unless one has a fraction."""
        if self.known is None:
            return self.array
        if self.is_a(t.FLOAT) and not all(float(x).is_integer() for x in self.array.flat):
            return None
        return np.array([int(x) for x in self.array.flat], object).reshape(self.array.shape)

    def moved(self, move: Callable[[NDArray[Any]], Any]) -> Known:
        return Known(np.asarray(move(self.array), self.array.dtype), self.element, self.name)

    def _folds(self, *groups: Sequence[Extent]) -> bool:
        return self.is_small and all(map(t.is_static, groups))

    def to(self, element: Any) -> Tensor:
        if element is self.element:
            return self
        if self.known is None:
            return Known(self.array, element) if element in _HOLD_EXTENTS else super().to(element)
        is_plain = all(DTYPES[each].kind in "biuf" and DTYPES[each].isbuiltin == 1 for each in (element, self.element))
        return Known(self.array, element) if self.is_small and is_plain else super().to(element)

    def reshape(self, shape: Sequence[Any]) -> Tensor:
        if not t.is_static(shape) or tuple(shape) == self.shape:
            return super().reshape(shape)
        try:
            return self.moved(lambda array: array.reshape(shape))
        except ValueError:
            return super().reshape(shape)

    def transpose(self, order: Iterable[int]) -> Tensor:
        dims = list(order)
        return self.moved(lambda array: array.transpose(dims)) if self.is_small else super().transpose(dims)

    def flip(self, *axes: int) -> Tensor:
        return self.moved(lambda array: np.flip(array, axes)) if self.is_small else super().flip(*axes)

    def broadcast_to(self, shape: Sequence[Any], dims: Iterable[int] | None = None) -> Tensor:
        if dims is None and tuple(shape) != self.shape and self._folds(shape):
            if math.prod(shape) <= SMALL:
                return self.moved(lambda array: np.broadcast_to(array, shape))
            if self.array.size == 1 and self.known is not None and min(shape) >= 0:
                return t.full(shape, self.array.reshape(()), self.element)  # type: ignore[arg-type]
        return super().broadcast_to(shape, dims)

    def window(self, starts: Sequence[Any], shape: Sequence[Any], steps: Sequence[Any] = ()) -> Tensor:
        if self._folds(starts, shape, steps):
            ranges = zip(starts, shape, steps or [1] * self.rank, strict=True)
            part = self.moved(lambda array: array[tuple(slice(at, at + n * step, step) for at, n, step in ranges)])
            if part.shape == tuple(shape):
                return part
        return super().window(starts, shape, steps)


def all_small(*values: Any) -> bool:
    return all(isinstance(value, Known) and value.is_small for value in values)


def extents_in(x: Tensor) -> list[Extent]:
    """The elements of a short tensor as extents. Those that are data are read by the host."""
    if isinstance(x, Known) and (found := x.extents) is not None:
        return list(found.flat)
    count = x.size
    if isinstance(count, Symbolic) or count > 1024:
        raise t.refuse(f"needs a short list of a fixed length, got a tensor of the shape {list(x.shape)}")
    flat = x.reshape([count])
    return [t.as_extent(flat[i]) for i in range(count)]


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    """A list of extents stays one where some of it is data, so that the rest is still known."""
    is_list = all(part.element is i64 and part.rank == 1 and part.shape[0] in range(9) for part in parts)
    if is_list and any(isinstance(part, Known) for part in parts):
        parts = [part if isinstance(part, Known) else Known.of(extents_in(part)) for part in parts]
    if not all_small(*parts):
        return t.concatenate(parts, axis)
    known: Sequence[Any] = parts
    symbolic = any(part.known is None for part in known)
    arrays = [part.extents if symbolic else part.array for part in known]
    if any(array is None for array in arrays):
        return t.concatenate(parts, axis)
    return Known(np.concatenate(arrays, parts[0].axis(axis)), parts[0].element)
