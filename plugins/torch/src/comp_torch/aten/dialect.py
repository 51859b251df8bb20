"""The dialect `aten`: one op for each of PyTorch's operators that has a rule.

    %y = aten.view(%x, [%n, -1]) : (tensor<?x2x3xf32>, index) -> tensor<?x6xf32> {%n}

The arguments are those of PyTorch's schema. Tensors are values: they have no strides, and nothing aliases or changes
them. The braces give the dynamic extents of the results, unless those depend on data.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from comp.ir import (
    DYNAMIC,
    UNIT,
    Attr,
    Bodies,
    Builder,
    ComplexType,
    DenseAttr,
    Dialect,
    DictAttr,
    IndexType,
    NoneType,
    Op,
    Operands,
    Region,
    Results,
    TensorType,
    Type,
    Value,
    attr,
    f64,
)
from comp.ir.fields import SEGMENTS
from comp.text import Parser, Printer
from comp_torch.rules import RULES

aten = Dialect("aten", "PyTorch's operators, as functions of values.")
_NONE = NoneType()


@aten.op("yield", terminator=True)
class Yield(Op):
    """Ends the body of a branch or a loop."""

    values: Operands[TensorType]
    syntax = "{{$values : type($values)}}"


class Call(Op):
    """In `arguments` and `keywords`, each `unit` stands for the next of `inputs`."""

    __slots__ = ()
    inputs: Operands[TensorType | IndexType]
    extents: Operands[IndexType]
    arguments: Attr[tuple[Any, ...]]
    keywords: Attr[DictAttr] = attr(default=DictAttr())
    bodies: Bodies
    outputs: Results[TensorType | IndexType]

    @property
    def operator(self) -> str:
        return self.op_name.removeprefix("aten.")

    @classmethod
    def build(
        cls,
        b: Builder,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
        types: Sequence[Type],
        extents: Sequence[Value] = (),
        bodies: Sequence[Region] = (),
    ) -> Call:
        """An argument is a value, a number, a string, an element type, None, or a list of arguments."""
        inputs: list[Value] = []
        listed = _encoded(arguments, inputs)
        named = DictAttr({key: _encoded(keywords[key], inputs) for key in sorted(keywords)})
        return b.create(cls, inputs, extents, types=types, regions=bodies, arguments=listed, keywords=named or None)

    def call(self, inputs: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        """The arguments and keywords, with these in the places of the op's inputs."""
        given = iter(inputs)
        arguments = _decoded(self.arguments, given)
        return arguments, {key: _decoded(self.keywords[key], given) for key in sorted(self.keywords)}

    def verify(self) -> None:
        places = _count_places((self.arguments, *self.keywords.values()))
        if places != len(self.inputs):
            raise self.error(f"has {len(self.inputs)} inputs for {places} places")
        dynamic = sum(getattr(result.type, "shape", ()).count(DYNAMIC) for result in self.results)
        if self.extents and len(self.extents) != dynamic:
            raise self.error(f"gives {len(self.extents)} extents for {dynamic} dynamic dimensions")
        if not all(len(body.blocks) == 1 and isinstance(body.entry.last, Yield) for body in self.regions):
            raise self.error("needs bodies of one block that ends in aten.yield")

    def print(self, p: Printer) -> str:
        def spelt(item: Any) -> str:
            if isinstance(item, list):
                return f"[{', '.join(map(spelt, item))}]"
            if isinstance(item, Value):
                return p.value(item)
            return str(item) if type(item) is int else p.attribute(_encoded(item, []))

        arguments, keywords = self.call(self.inputs)
        listed = ", ".join([*map(spelt, arguments), *(f"{key} = {spelt(item)}" for key, item in keywords.items())])
        results = p.types(self.results) if len(self.results) == 1 else f"({p.types(self.results)})"
        extents = f" {{{p.values(self.extents)}}}" if self.extents else ""
        bodies = f" bodies({', '.join(map(p.region, self.regions))})" if self.regions else ""
        return f"({listed}) : ({p.types(self.inputs)}) -> {results}{extents}{bodies}"

    @classmethod
    def parse(cls, p: Parser) -> Op:
        inputs: list[Value] = []
        arguments: list[Any] = []
        keywords: dict[str, Any] = {}

        def item() -> Any:
            if p.peek("%"):
                inputs.append(p.operand())
                return UNIT
            if not p.peek("["):
                return p.attribute()
            p.descend()
            items = tuple(p.delimited("[", item, "]"))
            p.descend(-1)
            return items

        def argument() -> None:
            start, key = p.pos, p.optional_keyword()
            if key and p.accept("="):
                if any(key <= earlier for earlier in keywords):
                    raise p.error("keywords go in alphabetical order", start)
                keywords[key] = item()
            elif keywords:
                raise p.error("only keywords may follow a keyword", start)
            else:
                p.move(start)
                arguments.append(item())

        p.delimited("(", argument, ")")
        p.expect(":")
        types = p.signature(inputs)
        extents = p.delimited("{", p.operand, "}") if p.peek("{") else []
        bodies = p.delimited("(", p.region, ")") if p.accept("bodies") else []
        attrs = {"arguments": tuple(arguments), SEGMENTS: (len(inputs), len(extents))}
        return cls([*inputs, *extents], types, attrs | ({"keywords": DictAttr(keywords)} if keywords else {}), bodies)


def _encoded(item: Any, inputs: list[Value]) -> Any:
    if isinstance(item, Value):
        inputs.append(item)
        return UNIT
    if isinstance(item, (list, tuple)):
        return tuple([_encoded(each, inputs) for each in item])
    if isinstance(item, complex):
        return DenseAttr(TensorType((), ComplexType(f64)), item)
    return _NONE if item is None else item


def _decoded(item: Any, inputs: Iterator[Any]) -> Any:
    if isinstance(item, tuple):
        return [_decoded(each, inputs) for each in item]
    if isinstance(item, DenseAttr) and item.is_splat:
        return item.data.item()
    return next(inputs) if item is UNIT else None if item is _NONE else item


def _count_places(item: Any) -> int:
    return sum(map(_count_places, item)) if isinstance(item, tuple) else int(item is UNIT)


_OWN = {
    "item": "The one element of a tensor, as an index.",
    "sized": "The tensor, which must have the extents of the result.",
    "seed": "A seed for random operators, from `stablehlo.rng`.",
}
for _name in sorted(RULES):
    aten.derive(Call, _name, _OWN.get(_name) or f"PyTorch's `{_name}`.")
