"""The custom forms that a `syntax` string cannot say, as classes that ops mix in."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from comp.ir import Block, Builder, ComplexType, DenseAttr, Op, Region, TensorType, TupleType
from comp.text import Parser, Printer, Spelling, format_attribute
from comp_stablehlo.dialects.attributes import ENUMS, ConvNumbers, DotAlgorithm, DotNumbers
from comp_stablehlo.dialects.base import types_of
from comp_stablehlo.dialects.types import scalar, stablehlo


def _finish(cls: Any, p: Parser, operands: Sequence[Any], attrs: dict[str, Any]) -> Any:
    """Reads `{attributes} : signature`."""
    attrs |= p.attrs(cls)
    p.expect(":")
    return cls(operands, p.signature(operands), attrs)


class ShortTypes:
    """`operands : a few types`, from which `expand` gives those of all operands and results; or else a signature."""

    __slots__ = ()

    @classmethod
    def parse(cls: Any, p: Parser) -> Any:
        operands, attrs = p.operands(), p.attrs(cls)
        p.expect(":")
        if p.peek("("):
            return cls(operands, p.signature(operands), attrs)
        start, expanded = p.pos, cls.expand(p.types())
        if expanded is None:
            raise p.error(f"these are not the types of a {cls.op_name}", start)
        p.check_types(operands, expanded[:-1])
        return cls(operands, expanded[-1:], attrs)

    def print(self: Any, p: Printer) -> str:
        short = self.spelt_values()
        fits = self.expand(types_of(short)) == types_of(self.operands + self.results)
        operands = f" {p.values(self.operands)}" if self.operands else ""
        return f"{operands}{p.attrs(self)} : {p.types(short) if fits else p.signature(self)}"

    def spelt_values(self: Any) -> Any:
        return self.results


class SelectSyntax(ShortTypes):
    __slots__ = ()

    @staticmethod
    def expand(types: list[Any]) -> list[Any] | None:
        return types + types[1:] * 2 if len(types) == 2 else None

    def spelt_values(self: Any) -> Any:
        return self.pred, self.result


class ComplexSyntax(ShortTypes):
    __slots__ = ()

    @staticmethod
    def expand(types: list[Any]) -> list[Any] | None:
        match types:
            case [TensorType(element=ComplexType(element=part)) as result]:
                return [result.with_element(part), result.with_element(part), result]
        return None


class TupleSyntax(ShortTypes):
    __slots__ = ()

    @staticmethod
    def expand(types: list[Any]) -> list[Any] | None:
        return [*types[0].elements, *types] if len(types) == 1 and isinstance(types[0], TupleType) else None


class BarrierSyntax:
    """`%a, %b : type, type`, or `()`"""

    __slots__ = ()

    @classmethod
    def parse(cls: Any, p: Parser) -> Any:
        attrs = p.attrs(cls)
        if p.accept_all("(", ")"):
            return cls((), (), attrs)
        operands = p.operands()
        p.expect(":")
        p.check_types(operands, p.types())
        return cls(operands, types_of(operands), attrs)

    def print(self: Any, p: Printer) -> str | None:
        if types_of(self.operands) != types_of(self.results):
            return None
        return p.attrs(self) + (f" {p.values(self.operands)} : {p.types(self.operands)}" if self.operands else "()")


class ConstantSyntax:
    """`dense<...> : type`; a quantized one is `() {value = ...} : () -> type`."""

    __slots__ = ()

    @classmethod
    def parse(cls: Any, p: Parser) -> Any:
        if p.accept_all("(", ")"):
            attrs = {}
            if p.accept("<"):
                attrs = p.attrs(cls)
                p.expect(">")
            return _finish(cls, p, (), attrs)
        attrs, start, value = p.attrs(cls), p.pos, p.attribute()
        if not isinstance(value, DenseAttr):
            raise p.error(f"{cls.op_name} needs elements such as dense<1.0> : tensor<f32>", start)
        return cls((), [value.type], attrs | {"value": value})

    def print(self: Any, p: Printer) -> str | None:
        plain = self.value.type is self.result.type
        return f"{p.attrs(self, ('value',))} {p.attribute(self.value)}" if plain else None


class SliceSyntax:
    """`%x [start:limit, start:limit:stride]`"""

    __slots__ = ()
    _KEYS = ("start_indices", "limit_indices", "strides")

    @classmethod
    def parse(cls: Any, p: Parser) -> Any:
        def one_range() -> tuple[int, int, int]:
            start = p.integer()
            p.expect(":")
            return start, p.integer(), p.integer() if p.accept(":") else 1

        operand, ranges = p.operand(), p.delimited("[", one_range, "]")
        return _finish(cls, p, [operand], {key: tuple([r[i] for r in ranges]) for i, key in enumerate(cls._KEYS)})

    def print(self: Any, p: Printer) -> str:
        ranges = zip(self.start_indices, self.limit_indices, self.strides, strict=False)
        spelt = ", ".join(f"{start}:{limit}" + f":{stride}" * (stride != 1) for start, limit, stride in ranges)
        return f" {p.value(self.operand)} [{spelt}]{p.attrs(self, self._KEYS)} : {p.signature(self)}"


class PrecisionFormatSyntax:
    """`%x, format = e5m10`"""

    __slots__ = ()

    @classmethod
    def parse(cls: Any, p: Parser) -> Any:
        operand = p.operand()
        p.expect(",", "format", "=")
        start, bits = p.pos, re.fullmatch(r"e([0-9]{1,9})m([0-9]{1,9})", p.keyword())
        if bits is None:
            raise p.error("expected a format such as e5m10", start)
        attrs = {"exponent_bits": int(bits[1]), "mantissa_bits": int(bits[2])} | p.attrs(cls)
        p.expect(":")
        if p.peek("("):
            return cls([operand], p.signature([operand]), attrs)
        p.check_types([operand], [p.type()])
        return cls([operand], [operand.type], attrs)

    def print(self: Any, p: Printer) -> str:
        types = self.result.type if self.result.type is self.operand.type else p.signature(self)
        attrs = p.attrs(self, ("exponent_bits", "mantissa_bits"))
        return f" {p.value(self.operand)}, format = e{self.exponent_bits}m{self.mantissa_bits}{attrs} : {types}"


def _parse_dot_numbers(p: Parser) -> DotNumbers:
    def pair() -> tuple[Any, Any]:
        p.expect("=")
        lhs = p.integers()
        p.expect("x")
        return lhs, p.integers()

    batching: tuple[Any, Any] = (), ()
    if p.accept("batching_dims"):
        batching = pair()
        p.expect(",")
    p.expect("contracting_dims")
    return DotNumbers(*batching, *pair())


def _print_dot_numbers(n: DotNumbers) -> str:
    batching = f"batching_dims = {list(n.lhs_batching_dimensions)} x {list(n.rhs_batching_dimensions)}, "
    contracting = f"contracting_dims = {list(n.lhs_contracting_dimensions)} x {list(n.rhs_contracting_dimensions)}"
    return batching * bool(n.lhs_batching_dimensions or n.rhs_batching_dimensions) + contracting


DOT_SPELLINGS = {
    "numbers": Spelling(_parse_dot_numbers, _print_dot_numbers),
    "algorithm": Spelling(DotAlgorithm.parse, DotAlgorithm.body),
    "precision_config": Spelling(
        lambda p: tuple(p.delimited("[", lambda: p.keyword(*ENUMS["precision"]), "]")),
        lambda cases: f"[{', '.join(cases)}]",
    ),
}


def _pad_pair(p: Parser) -> tuple[int, ...]:
    start, pair = p.pos, p.integers()
    if len(pair) != 2:
        raise p.error("expected padding as [low, high]", start)
    return pair


def _flag(p: Parser) -> bool:
    return p.accept("true") or not (p.accept("false") or not p.integer())


class ConvolutionSyntax:
    """`(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [1], ...}`"""

    __slots__ = ()
    _WINDOW = (
        ("stride", "window_strides", Parser.integer),
        ("pad", "padding", _pad_pair),
        ("lhs_dilate", "lhs_dilation", Parser.integer),
        ("rhs_dilate", "rhs_dilation", Parser.integer),
        ("reverse", "window_reversal", _flag),
    )

    @classmethod
    def parse(cls: Any, p: Parser) -> Any:
        operands = p.delimited("(", p.operand, ")")
        p.expect("dim_numbers", "=")
        attrs: dict[str, Any] = {"dimension_numbers": ConvNumbers.parse_layouts(p)}
        p.expect(",", "window", "=", "{")
        unread = {word: (key, item) for word, key, item in cls._WINDOW}
        while unread and not p.peek("}"):
            key, item = unread.pop(p.keyword(*unread))
            p.expect("=")
            attrs[key] = tuple(p.delimited("[", item.__get__(p), "]"))
            p.accept(",")
        p.expect("}")
        return _finish(cls, p, operands, attrs)

    def print(self: Any, p: Printer) -> str:
        given = {
            key: f"{word} = {format_attribute(self.attrs[key])}" for word, key, _ in self._WINDOW if key in self.attrs
        }
        window = ", ".join(given.values())
        text = f"({p.values(self.operands)}) dim_numbers = {self.numbers.layouts()}, window = {{{window}}}"
        return f"{text}{p.attrs(self, ('dimension_numbers', *given))} : {p.signature(self)}"


class ReduceSyntax:
    """`(%x init: %zero) applies stablehlo.add across dimensions = [0] : signature`, or a `reducer` region after it."""

    __slots__ = ()

    @classmethod
    def parse(cls: Any, p: Parser) -> Any:
        def pair() -> tuple[Any, Any]:
            p.expect("(")
            value = p.operand()
            p.expect("init", ":")
            initial = p.operand()
            p.expect(")")
            return value, initial

        inputs, initial = zip(*p.separated(pair), strict=True)
        applied = None
        if p.accept("applies"):
            start = p.pos
            applied = p.op_class(p.keyword(), start)
            if not (applied.commutes and applied.dialect is stablehlo):
                raise p.error(f"a reduce applies a commutative StableHLO op, not {applied.op_name}", start)
        p.expect("across", "dimensions", "=")
        attrs = {"dimensions": p.integers()} | p.attrs(cls)
        p.expect(":")
        types = p.signature(inputs + initial)
        if applied:
            if not isinstance(inputs[0].type, TensorType):
                raise p.error(f"{cls.op_name} needs tensors, got {inputs[0].type}", p.op_start)
            element = scalar(inputs[0].type.element)
            b = Builder(Block([element, element]), loc=p.loc)
            b.create(stablehlo.ops["return"], [b.emit(applied, *b.block.args, type=element)])
            return cls(inputs + initial, types, attrs, [Region([b.block])])
        p.expect("reducer")
        first, second = [], []
        while p.accept("("):
            first.append(p.argument())
            p.expect(",")
            second.append(p.argument())
            p.expect(")")
        return cls(inputs + initial, types, attrs, [p.region(first + second)])

    def print(self: Any, p: Printer) -> str | None:
        block, count = self.body.entry, len(self.inputs)
        if len(block.args) != 2 * count:
            return None
        pairs = zip(self.inputs, self.init_values, strict=True)
        head = ", ".join(f"({p.value(value)} init: {p.value(initial)})" for value, initial in pairs)
        tail = f"across dimensions = {list(self.dims)}{p.attrs(self, ('dimensions',))} : {p.signature(self)}"
        if applied := _sole_op(block, scalar(self.inputs[0].type.element)):
            return f"{head} applies {applied.op_name} {tail}"
        arguments = " ".join(f"({p.arguments(block.args[i::count])})" for i in range(count))
        return f"{head} {tail}{p.newline} reducer{arguments} {p.region(self.body, arguments=False)}"


def _sole_op(block: Block, element: TensorType) -> Op | None:
    match block.ops:
        case [op, end] if op.commutes and op.dialect is end.dialect is stablehlo and not op.attrs:
            plain = list(op.operands) == block.args and end.operands == op.results
            return op if plain and set(types_of(op.operands + op.results)) == {element} else None
    return None


class WhileSyntax:
    """`(%i = %start) : type cond {...} do {...}`"""

    __slots__ = ()

    @classmethod
    def parse(cls: Any, p: Parser) -> Any:
        def binding() -> tuple[Any, Any]:
            name, _, start = p.argument(TupleType(()))  # Its type is its operand's.
            p.expect("=")
            operand = p.operand()
            return (name, operand.type, start), operand

        bindings = p.delimited("(", binding, ")")
        arguments, operands = [b[0] for b in bindings], [b[1] for b in bindings]
        if bindings:
            p.expect(":")
            p.check_types(operands, p.types())
        attrs = p.attrs(cls, keyword=True)
        p.expect("cond")
        cond = p.region(arguments)
        p.expect("do")
        return cls(operands, types_of(operands), attrs, [cond, p.region(arguments)])

    def print(self: Any, p: Printer) -> str | None:
        tested, carried = self.cond.entry.args, self.body.entry.args
        if not types_of(self.operands) == types_of(tested) == types_of(carried) == types_of(self.results):
            return None
        p.share_names(carried, tested)
        bindings = ", ".join(f"{p.value(a)} = {p.value(v)}" for a, v in zip(tested, self.operands, strict=True))
        types = f" : {p.types(self.operands)}" if self.operands else ""
        cond, body = (p.region(region, arguments=False) for region in self.regions)
        return f"({bindings}){types}{p.attrs(self, keyword=True)}{p.newline}cond {cond} do {body}"
