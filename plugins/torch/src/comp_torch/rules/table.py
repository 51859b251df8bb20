"""The table of rules.

A rule is named after an operator (`add`), or after one overload of it (`max.dim`), which then wins. It takes the
positional arguments of PyTorch's schema, and those keywords that it names. It may also name `out` or `outs`, the
declared results, and `bodies`, the op's regions as functions. What it returns is converted to the declared element
types; a None among the results is left out.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn

Formula = TypeVar("Formula", bound=Callable[..., Any])
_OPERATOR: ContextVar[str] = ContextVar("operator")


class Out(NamedTuple):
    """A declared result. An extent that depends on data is None."""

    shape: tuple[Any, ...]
    element: Any


Preparation = Callable[[list[Any], Out], list[Any]]


class Rule:
    def __init__(self, formula: Callable[..., Any], preparations: Sequence[Preparation]) -> None:
        self.formula, self.preparations = formula, preparations

    @cached_property
    def keywords(self) -> frozenset[str]:
        return frozenset(inspect.signature(self.formula).parameters)

    @property
    def is_random(self) -> bool:
        return "seed" in self.keywords

    def apply(
        self, arguments: list[Any], keywords: Mapping[str, Any], outs: list[Out], bodies: Sequence[Any], name: str
    ) -> list[Any]:
        offered = {**keywords, "out": outs[0] if outs else None, "outs": outs, "bodies": bodies}
        for prepare in self.preparations:
            arguments = prepare(arguments, outs[0])
        _OPERATOR.set(name)
        return _flat(self.formula(*arguments, **{key: offered[key] for key in offered if key in self.keywords}))


def _flat(results: Any) -> list[Any]:
    if isinstance(results, (list, tuple)):
        return [leaf for result in results for leaf in _flat(result)]
    return [] if results is None else [results]


RULES: dict[str, Rule] = {}


def rule(names: str, *preparations: Preparation) -> Callable[[Formula], Formula]:
    """`names` are separated by spaces. Each of `preparations` changes the positional arguments first."""

    def add(formula: Formula) -> Formula:
        for name in names.split():
            assert name not in RULES, name
            RULES[name] = Rule(formula, preparations)
        return formula

    return add


def family(rows: Mapping[str, Callable[..., Any]], *preparations: Preparation) -> None:
    for names, formula in rows.items():
        rule(names, *preparations)(formula)


def check(condition: Tensor | bool, complaint: str, *shown: t.Extent | Tensor) -> None:
    """A call fails, naming the operator, unless all of `condition` holds."""
    if isinstance(condition, Tensor):
        t.require(t.reduce_all(condition), f"{_OPERATOR.get()} {complaint}", *shown)
    else:
        t.require(condition, complaint, *shown)


def widened(arguments: list[Any], out: Out) -> list[Any]:
    """Floats of under 32 bits are computed as f32."""
    return [nn.widened(x) if isinstance(x, Tensor) else x for x in arguments]


def at_least_1d(arguments: list[Any], out: Out) -> list[Any]:
    """A tensor of rank 0 may be asked for its dimension 0 or -1."""
    return [x[None] if isinstance(x, Tensor) and not x.rank else x for x in arguments]
