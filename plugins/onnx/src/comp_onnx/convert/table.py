"""The table of conversions, and how a node's inputs and attributes reach the function that converts it.

    @lowering.op("Selu")
    def selu(x: Tensor, *, alpha: float = 1.67326, gamma: float = 1.0507) -> Tensor: ...

Inputs fill the positional parameters, and attributes go by name. So an attribute that a later opset made an input
needs no code. An annotation from this module asks for an input's elements on the host. The keywords `outputs` and
`opset` get the node's number of outputs and its opset.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeAlias, TypeVar

from comp.errors import Error
from comp_onnx.convert.known import Known, extents_in
from comp_stablehlo.tensors import Extent, Tensor

Function = TypeVar("Function", bound=Callable[..., Any])

Held: TypeAlias = "Tensor | list[Tensor] | None"
"""What a name of a graph stands for: a tensor, a sequence, or an optional that is empty."""
Extents: TypeAlias = Sequence[Extent]
"""Integers that may be known only at run time. `Extent` is one such."""
Ints: TypeAlias = Sequence[int]
"""Integers that must be known when compiling. `int` is one such."""
Axes: TypeAlias = Sequence[int]
"""The same, but they decide a rank, so the declared type of the result may tell them."""


class Subgraph(Protocol):
    def __call__(self, *inputs: Any) -> list[Any]: ...


class NotConstant(Error):
    """The elements of `value` must be known when compiling, and are not. Without a value, it is an extent."""

    def __init__(self, message: str, value: Tensor | None = None, decides_rank: bool = False) -> None:
        super().__init__(message)
        self.value, self.decides_rank = value, decides_rank


def constant_ints(x: Tensor, name: str, decides_rank: bool = False) -> list[int]:
    if x.size == 0:
        return []
    if x.known is None:
        raise NotConstant(f"needs to know '{name}' when compiling", x, decides_rank)
    return [int(element) for element in x.known.flat]


def fixed(extent: Extent, what: str) -> int:
    if not isinstance(extent, int):
        raise NotConstant(f"needs to know {what} when compiling")
    return extent


def _extents(x: Tensor, name: str) -> list[Extent]:
    fixed(x.size, f"the length of '{name}'")
    return extents_in(x)


def _only(items: Sequence[Any], name: str) -> Any:
    if len(items) != 1:
        raise Error(f"needs one element in '{name}', got {len(items)}")
    return items[0]


_READERS: dict[str, Callable[[Tensor, str], Any]] = {
    "Extents": _extents,
    "Extent": lambda x, name: _only(_extents(x, name), name),
    "Ints": constant_ints,
    "int": lambda x, name: _only(constant_ints(x, name), name),
    "Axes": lambda x, name: constant_ints(x, name, decides_rank=True),
}


class Rule:
    def __init__(self, function: Callable[..., Any], since: int, pure: bool) -> None:
        self.function, self.since, self.pure = function, since, pure

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    @cached_property
    def _inputs(self) -> list[tuple[str, Any, Any]]:
        """The name, default and reader of each positional parameter."""
        named = [p for p in self._parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        return [(p.name, p.default, _READERS.get(str(p.annotation).removesuffix(" | None"))) for p in named]

    def _takes(self, kind: Any) -> bool:
        return any(p.kind is kind for p in self._parameters.values())

    def apply(self, inputs: Sequence[Held], attributes: Mapping[str, Any], **facts: int) -> Any:
        keywords = {name: fact for name, fact in facts.items() if name in self._parameters} | dict(attributes)
        arguments = []
        for position, (name, default, read) in enumerate(self._inputs):
            given: Any = inputs[position] if position < len(inputs) else None
            if given is not None:
                arguments.append(read(given, name) if read else given)
            elif name in keywords or default is not inspect.Parameter.empty:
                arguments.append(keywords.pop(name, default))
            else:
                raise Error(f"needs its input '{name}'")
        rest = inputs[len(arguments) :]
        if self._takes(inspect.Parameter.VAR_POSITIONAL):
            arguments += rest
        elif any(given is not None for given in rest):
            raise Error(f"supports only its first {len(arguments)} inputs")
        for name in keywords:
            if name not in self._parameters and not self._takes(inspect.Parameter.VAR_KEYWORD):
                raise Error(f"does not support the attribute '{name}'")
        return self.function(*arguments, **keywords)


class Lowering:
    def __init__(self) -> None:
        self.rules: dict[str, list[Rule]] = {}

    def op(self, *names: str, since: int = 1, pure: bool = True) -> Callable[[Function], Function]:
        """A rule holds from the opset `since` up to the next rule's. Nodes of one that is not `pure` never merge."""

        def add(function: Function) -> Function:
            for name in names:
                self.rules.setdefault(name, []).append(Rule(function, since, pure))
                self.rules[name].sort(key=lambda rule: -rule.since)
            return function

        return add

    def family(self, functions: Mapping[str, Callable[..., Any]]) -> None:
        for name, function in functions.items():
            self.op(name)(function)

    def find(self, name: str, opset: int) -> Rule | None:
        return next((rule for rule in self.rules.get(name, ()) if rule.since <= opset), None)


lowering = Lowering()


def choice(name: str, given: Any, options: Mapping[Any, Any]) -> Any:
    """What the value of the attribute `name` selects."""
    if given not in options:
        raise Error(f"needs one of {', '.join(map(str, options))} for '{name}', got {given!r}")
    return options[given]


def as_tensor(given: Any, element: Any) -> Tensor:
    """An input, or the attribute that it was in an older opset."""
    return given.to(element) if isinstance(given, Tensor) else Known(given, element)
