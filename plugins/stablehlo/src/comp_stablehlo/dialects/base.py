"""The base of all ops here: one type inference, shared by builders and the verifier, and the checks that recur."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from comp.ir import DYNAMIC, UNKNOWN, Op, Region, TensorType, Type, Value, constant_of
from comp_stablehlo.dialects.types import (
    ANY,
    INT,
    PER_AXIS,
    Kind,
    QuantizedType,
    all_compatible,
    bounds_of,
    compatible,
    kind_of,
    merge_shapes,
    same_element,
    same_extent,
    same_shape,
)

Types = Sequence[Type]

# Programs repeat themselves, so most ops are verified by one look-up.
_verified: set[tuple[Any, ...]] = set()
_MAX_VERIFIED = 1 << 14


def types_of(values: Iterable[Value]) -> list[Any]:
    return [value.type for value in values]


def spell(types: Iterable[Any]) -> str:
    return f"({', '.join(map(str, types))})"


def known_integers(value: Value) -> list[Any] | None:
    """The elements of a small constant operand, such as a shape."""
    constant = constant_of(value)
    return None if constant is None or constant.type.size > 1024 else constant.array.tolist()


class HloOp(Op):
    """`infer` checks the operands and attributes, and gives the result types that follow from them.

    Where they do not follow, it is None and `check` tests the declared ones.
    """

    __slots__ = ()
    kinds: ClassVar[Kind] = ANY  # of the elements of every operand and result
    any_result_element: ClassVar[bool] = False  # only the inferred shape binds
    memoized: ClassVar[bool] = True  # its attributes and types, those of its regions too, decide whether it is valid

    def infer(self) -> Types | None:
        return None

    def check(self) -> None:
        """The constraints that involve the declared results or the regions."""

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Types:
        if not cls.schema.results:
            return ()
        probe = object.__new__(cls)  # Not a user of its operands.
        probe.operands, probe.attrs, probe.regions, probe.loc = tuple(operands), attrs, (), UNKNOWN
        inferred = probe.infer()
        assert inferred is not None, f"{cls.op_name} must be given its result types"
        return inferred

    def verify(self) -> None:
        if not self.memoized:
            return self._verify()
        key = (type(self), len(self.results), *[v.type for v in self.operands + self.results], *self.attrs.items())
        for region in self.regions:
            key += (tuple([(*types_of(b.args), None, *types_of(b.terminator.operands)) for b in region.blocks]),)
        if key not in _verified:
            self._verify()
            if len(_verified) > _MAX_VERIFIED:
                _verified.clear()
            _verified.add(key)
        return None

    def _verify(self) -> None:
        for value in self.operands + self.results:
            if isinstance(value.type, TensorType):
                self._verify_tensor(value)
        for region in self.regions:
            self.require(len(region.blocks) == 1, "needs regions of exactly one block")
        inferred, declared = self.infer(), types_of(self.results)
        if inferred is not None:
            if self.any_result_element:
                inferred = [t.with_element(d.element) for t, d in zip(inferred, declared, strict=True)]  # type: ignore[attr-defined]
            if not all_compatible(inferred, declared):
                given, found = (str(types[0]) if len(types) == 1 else spell(types) for types in (inferred, declared))
                raise self.error(f"gives {given}, but its result is declared as {found}")
        self.check()

    def _verify_tensor(self, value: Value) -> None:
        tensor, element = value.type, value.type.element
        self.need(value, self.kinds)
        if tensor.encoding is not None:
            bounds = bounds_of(tensor)
            fits = len(bounds) == tensor.rank and all(
                DYNAMIC in pair for pair in zip(bounds, tensor.shape, strict=True)
            )
            self.require(fits, "needs one bound per dimension, on dynamic extents only, got {}", tensor)
        if isinstance(element, QuantizedType) and element.axis is not None:
            fits = element.axis < tensor.rank and same_extent(tensor.shape[element.axis], len(element.scales))
            self.require(fits, "needs one scale per index of the quantized axis, got {}", tensor)

    def require(self, holds: object, message: str, *details: Any) -> None:
        """`details` fill the `{}` of the message, only if it is needed."""
        if not holds:
            raise self.error(message.format(*(list(d) if isinstance(d, tuple) else d for d in details)))

    def need(self, value: Value, kinds: Kind) -> None:
        if not kind_of(value.type.element) & kinds:
            *others, last = (str(kind.name).replace("_", " ") for kind in kinds)
            names = f"{', '.join(others)} or {last}" if others else last
            raise self.error(f"needs {names} elements, got {value.type}")

    def need_rank(self, name: str, value: Value, rank: int) -> None:
        self.require(value.type.rank == rank, "needs rank {} for '{}', got {}", rank, name, value.type)

    def need_static(self, value: Value) -> None:
        """Static, but for at most one bounded extent."""
        bounds = [b for b, extent in zip(bounds_of(value.type), value.type.shape, strict=True) if extent == DYNAMIC]
        self.require(len(bounds) < 2 and DYNAMIC not in bounds, "needs a static shape, got {}", value.type)

    def need_extents(self, name: str, value: Value, count: int) -> None:
        """A vector with one integer per dimension."""
        self.need(value, INT)
        self.require(value.type.shape == (count,), "needs {} integers in '{}', got {}", count, name, value.type)

    def need_length(self, name: str, items: Sequence[Any], count: int) -> None:
        self.require(len(items) == count, "needs {} entries in {}, got {}", count, name, items)

    def need_dim(self, name: str, dim: int, rank: int) -> None:
        self.require(0 <= dim < rank, "{} {} is out of range for rank {}", name, dim, rank)

    def need_dims(self, name: str, dims: Sequence[int], rank: int, *, ordered: bool = False) -> None:
        """Distinct dimensions of a tensor."""
        self.require(all(0 <= dim < rank for dim in dims), "{} {} are out of range for rank {}", name, dims, rank)
        self.require(len(set(dims)) == len(dims), "{} {} repeat a dimension", name, dims)
        self.require(not ordered or list(dims) == sorted(dims), "{} {} must be sorted", name, dims)

    def need_same_element(self, *values: Value) -> None:
        first = values[0].type.element
        same = all(same_element(first, value.type.element) for value in values)
        if not same:
            raise self.error(f"needs one element type, got {spell(types_of(values))}")

    def need_declared_shape(self, shape: Sequence[int] | None) -> None:
        """The result agrees with a shape operand, if that is constant."""
        if shape is not None:
            result = self.results[0].type
            fits = min(shape, default=0) >= 0 and same_shape(shape, result.shape)
            self.require(fits, "is given the shape {}, but its result is declared as {}", shape, result)

    def common_shape(self, values: Sequence[Value]) -> tuple[int, ...]:
        self.require(values, "needs at least one operand")
        shape = merge_shapes([value.type.shape for value in values])
        if shape is None:
            raise self.error(f"needs operands of one shape, got {spell(types_of(values))}")
        return shape

    def common_type(self, values: Sequence[Value]) -> Any:
        first = values[0].type
        if all(value.type is first for value in values):
            return first
        self.need_same_element(*values)
        merged = first.with_shape(self.common_shape(values))
        self.require(all(compatible(merged, v.type) for v in values), "has an operand whose bound is below {}", merged)
        return merged

    def need_signature(self, name: str, region: Region, inputs: Types, outputs: Types | None) -> None:
        """What a region takes and, unless that is None, returns."""
        block = region.entry
        for verb, found, wanted in (("take", block.args, inputs), ("return", block.terminator.operands, outputs)):
            if wanted is not None and not all_compatible(types_of(found), wanted):
                raise self.error(f"needs its {name} to {verb} {spell(wanted)}, not {spell(types_of(found))}")


ANY_OR_PER_AXIS = ANY | PER_AXIS
