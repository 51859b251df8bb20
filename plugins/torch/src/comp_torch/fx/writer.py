"""Writes one function of `aten` ops, whose types and extents come from PyTorch's examples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from comp.ir import DYNAMIC, Location, TensorType, Value, f64, i1, i64, index
from comp_stablehlo import tensors as t
from comp_stablehlo.formats.named import name_arguments
from comp_std import func
from comp_std.interface import Interface
from comp_torch.aten.dialect import aten
from comp_torch.fx.nodes import SYMBOLIC
from comp_torch.fx.sizes import Sizes
from comp_torch.tensors import ELEMENTS

_NUMBERS = {i1: (bool, torch.SymBool), i64: (int, torch.SymInt), f64: (float, torch.SymFloat)}


class Like(NamedTuple):
    """What matters of a fake tensor. An extent of None has no symbol."""

    shape: Sequence[Any]
    dtype: torch.dtype


def permuted_like(like: Any, order: Iterable[int]) -> Like:
    return Like([like.shape[d] for d in order], like.dtype)


def type_of(like: Any) -> TensorType:
    """A number is a tensor of rank 0."""
    if isinstance(like, (torch.Tensor, Like)):
        return TensorType(list(map(_declared, like.shape)), ELEMENTS[like.dtype])
    return TensorType((), next(element for element, classes in _NUMBERS.items() if isinstance(like, classes)))


def _declared(size: Any) -> int:
    if isinstance(size, int):
        return size
    return int(size.node.expr) if size is not None and size.node.expr.is_Integer else DYNAMIC


class Writer:
    """It works inside `tensors.building`, at the end of the function."""

    def __init__(self, function: func.Func) -> None:
        self.function = function
        self.sizes = Sizes(self._emit)

    def _emit(self, name: str, arguments: list[Any], type: Any) -> Value | None:
        return next(iter(self.create(name, arguments, {}, [type] if type else [])), None)

    def arguments(self, examples: Sequence[Any]) -> list[Value]:
        return self.meet([self.function.entry.add_argument(type_of(like)) for like in examples], examples)

    def meet(self, values: Sequence[Value], examples: Sequence[Any]) -> list[Value]:
        """Learns symbols from the shapes of these values, and checks those extents that it knew already."""
        found: list[tuple[Any, Any]] = []
        for value, like in zip(values, examples, strict=True):
            if isinstance(like, (torch.Tensor, Like)):
                pairs = zip(like.shape, t.Tensor(value).shape, strict=True)
                found += [(size, extent) for size, extent in pairs if isinstance(size, torch.SymInt)]
            elif isinstance(like, torch.SymInt):
                found.append((like, t.from_index(self.item(value))))
            elif isinstance(like, SYMBOLIC):
                found.append((like, value))
        for number, known in sorted(found, key=lambda pair: not pair[0].node.expr.is_Symbol):
            self.sizes.learn(number, known)
        return list(map(self._sized, values, examples))

    def _sized(self, value: Value, like: Any) -> Value:
        if value.type.is_static or like.shape[0] is None:
            return value
        agree = tuple(map(self.sizes.extent, like.shape)) == t.Tensor(value).shape
        return value if agree else self.call("sized", [value], like)

    def bound(self, symbol: Any, least: int | None, most: int | None) -> None:
        """What the trace assumed of a size is checked in each call, and so is known to the compiler too."""
        if isinstance(extent := self.sizes.known.get(symbol), t.Symbolic):
            self.create("sym_constrain_range", [t.as_index(extent)], {"min": least, "max": most}, [])

    def item(self, value: Value) -> Value:
        return self.create("item", [value], {}, [index])[0]

    def permuted(self, value: Value, like: Any, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return value
        return self.call("permute", [value, order], permuted_like(like, order))  # type: ignore[no-any-return]

    def operand(self, argument: Any) -> Any:
        """PyTorch's argument as the dialect's."""
        if isinstance(argument, (list, tuple)):
            return [self.operand(item) for item in argument]
        if isinstance(argument, SYMBOLIC):
            return self.sizes.operand(argument)
        if isinstance(argument, torch.dtype):
            return ELEMENTS[argument]
        return str(argument) if isinstance(argument, (torch.device, torch.layout, torch.memory_format)) else argument

    def call(self, name: str, arguments: Sequence[Any], like: Any, keywords: Any = None, bodies: Any = ()) -> Any:
        """An op whose results are like these examples. Gives its values in the same nest of lists."""
        leaves = _leaves(like)
        types = [type_of(leaf) for leaf in leaves]
        shapes = [zip(leaf.shape, type.shape, strict=True) for leaf, type in zip(leaves, types) if type.rank]
        dynamic = [size for shape in shapes for size, declared in shape if declared == DYNAMIC]
        is_sized = all(map(self.sizes.knows, dynamic))
        extents = [t.as_index(self.sizes.extent(size)) for size in dynamic] if is_sized else []
        keywords = {key: self.operand(item) for key, item in (keywords or {}).items()}
        results = self.create(name, self.operand(arguments), keywords, types, extents, bodies)
        if not is_sized or any(isinstance(leaf, SYMBOLIC) for leaf in leaves):
            results = self.meet(results, leaves)
        return _nested_like(like, iter(results))

    def create(self, name: str, arguments: Any, keywords: Mapping[str, Any], types: Any, *more: Any) -> list[Value]:
        cls: Any = aten.ops[name]
        given = {key: item for key, item in keywords.items() if item is not None}
        return list(cls.build(t.builder(), arguments, given, types, *more).results)

    def finish(self, results: Sequence[Value], names: Sequence[str | None], updated: Sequence[int]) -> None:
        """The last results are the new contents of the arguments at the positions `updated`."""
        t.builder().loc = Location()
        t.builder().create(func.Return, results)
        self.function.update_type()
        name_arguments(self.function, names)
        Interface.update(self.function, updated=tuple(updated))


def _is_list(like: Any) -> bool:
    return isinstance(like, (list, tuple)) and not isinstance(like, Like)


def _leaves(like: Any) -> list[Any]:
    return [leaf for item in like for leaf in _leaves(item)] if _is_list(like) else [] if like is None else [like]


def _nested_like(like: Any, values: Iterator[Value]) -> Any:
    return [_nested_like(item, values) for item in like] if _is_list(like) else None if like is None else next(values)
