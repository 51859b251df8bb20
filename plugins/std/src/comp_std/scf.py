"""Structured control flow. Every region has one block."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from comp.ir import (
    Attr,
    Block,
    Bodies,
    Body,
    Builder,
    Dialect,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Region,
    Results,
    Type,
    Value,
    i1,
    index,
)
from comp.text import Parser, Printer
from comp_std.checks import expect_types, types_of

scf = Dialect("scf", "Structured control flow: loops and branches with regions.")


@scf.op("yield", terminator=True)
class Yield(Op):
    """Ends a region, passing values to the next iteration or to the results."""

    values: Operands[Any]
    syntax = "$attrs {{$values : type($values)}}"

    def verify(self) -> None:
        if self.parent_op is None or self.parent_op.dialect is not scf:
            raise self.error("must end a region of an scf op")


@scf.op("condition", terminator=True)
class Condition(Op):
    """Ends the first region of a while: `values` go to the second if `condition` holds, else to the results."""

    condition: Operand[IntegerType]
    values: Operands[Any]
    syntax = "($condition) $attrs {{$values : type($values)}}"

    def verify(self) -> None:
        if not isinstance(self.parent_op, While):
            raise self.error("must end the first region of an scf.while")
        expect_types(self, "a condition", [self.condition], [i1])


def _verify_region(op: Op, region: Region, arguments: Iterable[Type], end: type[Op], passed: Iterable[Type]) -> None:
    if len(region.blocks) != 1 or type(region.entry.last) is not end:
        raise op.error(f"needs a region of one block that ends with {end.op_name}")
    last: Any = region.entry.last
    expect_types(op, "block arguments", region.entry.args, arguments)
    expect_types(last, "values", last.values, passed)


def _operand_after(p: Parser, word: str) -> Value:
    p.expect(word)
    return p.operand()


def _parse_assignments(p: Parser) -> tuple[list[Any], list[Value]]:
    """`(%argument = %value, ...)`. The arguments' types come later."""
    pairs = p.delimited("(", lambda: (p.argument(index), _operand_after(p, "=")), ")")
    return [argument for argument, _ in pairs], [value for _, value in pairs]


def _typed(arguments: Sequence[Any], types: Sequence[Type]) -> list[Any]:
    return [(name, type, start) for (name, _, start), type in zip(arguments, types, strict=True)]


def _assignments(p: Printer, arguments: Sequence[Value], values: Sequence[Value]) -> str:
    return f"({', '.join(f'{p.value(a)} = {p.value(v)}' for a, v in zip(arguments, values, strict=True))})"


def _parse_results(p: Parser) -> list[Type]:
    return p.result_types() if p.accept("->") else []


def _results(p: Printer, op: Op) -> str:
    return f" -> ({p.types(op.results)})" if op.results else ""


def _parse_body(p: Parser, arguments: Sequence[Any] = ()) -> Region:
    """A yield of nothing may be left out."""
    region = p.region(arguments)
    if len(region.blocks) == 1 and not (region.entry.last and region.entry.last.terminator):
        region.entry.insert(Yield(loc=p.loc))
    return region


def _body(p: Printer, region: Region) -> str:
    last = region.entry.last
    return p.region(region, arguments=False, terminator=not isinstance(last, Yield) or bool(last.operands))


@scf.op("for", pure=True)
class For(Op):
    """Runs the body from `lower` while below `upper`. Its arguments are the counter and the carried values."""

    lower: Operand[IndexType | IntegerType]
    upper: Operand[IndexType | IntegerType]
    step: Operand[IndexType | IntegerType]
    inits: Operands[Any]
    outputs: Results[Any]
    body: Body

    @classmethod
    def parse(cls, p: Parser) -> Op:
        name, _, start = p.argument(index)
        bounds = [_operand_after(p, word) for word in ("=", "to", "step")]
        arguments, inits = _parse_assignments(p) if p.accept("iter_args") else ([], [])
        types = _parse_results(p)
        counter = p.type() if p.accept(":") else index
        p.check_types(bounds + inits, [counter] * 3 + types)
        body = _parse_body(p, [(name, counter, start), *_typed(arguments, types)])
        return cls(bounds + inits, types, p.attrs(cls), [body])

    def print(self, p: Printer) -> str:
        text = " {} = {} to {} step {}".format(*map(p.value, (self.counter, *self.operands[:3])))
        if self.results:
            text += f" iter_args{_assignments(p, self.carried, self.inits)}{_results(p, self)}"
        text += "" if self.lower.type is index else f" : {self.lower.type}"
        return f"{text} {_body(p, self.body)}{p.attrs(self)}"

    @staticmethod
    def build(b: Builder, lower: Value, upper: Value, step: Value, inits: Sequence[Value] = ()) -> For:
        """Create one with an empty body, for the caller to fill and end with a yield."""
        types = types_of(inits)
        return b.create(For, lower, upper, step, inits, types=types, regions=[Region([Block([lower.type, *types])])])

    @property
    def counter(self) -> Value:
        return self.body.entry.args[0]

    @property
    def carried(self) -> list[Value]:
        return self.body.entry.args[1:]

    def verify(self) -> None:
        counter, carried = self.lower.type, types_of(self.inits)
        expect_types(self, "bounds and a step", self.operands[:3], [counter] * 3)
        expect_types(self, "results", self.results, carried)
        _verify_region(self, self.body, [counter, *carried], Yield, carried)


@scf.op("while", pure=True)
class While(Op):
    """Runs `before`, and while its condition holds runs `after`, whose yield starts `before` again."""

    inits: Operands[Any]
    outputs: Results[Any]
    before: Body
    after: Body

    @classmethod
    def parse(cls, p: Parser) -> Op:
        arguments, inits = _parse_assignments(p) if p.peek("(") else ([], [])
        p.expect(":")
        types = p.signature(inits)
        before = p.region(_typed(arguments, types_of(inits)))
        p.expect("do")
        after = p.region()
        return cls(inits, types, p.attrs(cls, keyword=True), [before, after])

    def print(self, p: Printer) -> str:
        text = f" {_assignments(p, self.before.entry.args, self.inits)} : {p.signature(self)}"
        return f"{text} {p.region(self.before, arguments=False)} do {p.region(self.after)}{p.attrs(self, keyword=True)}"

    @staticmethod
    def build(b: Builder, inits: Sequence[Value], types: Sequence[Type] | None = None) -> While:
        """Create one with two empty blocks. The results have `types`, or else those of `inits`."""
        types = types_of(inits) if types is None else types
        return b.create(While, inits, types=types, regions=[Region([Block(types_of(inits))]), Region([Block(types)])])

    def verify(self) -> None:
        _verify_region(self, self.before, types_of(self.inits), Condition, types_of(self.results))
        _verify_region(self, self.after, types_of(self.results), Yield, types_of(self.inits))


@scf.op("if", pure=True)
class If(Op):
    """Runs one of two regions. Without results, the second may have no block."""

    condition: Operand[IntegerType]
    outputs: Results[Any]
    then_region: Body
    else_region: Body

    @classmethod
    def parse(cls, p: Parser) -> Op:
        condition, types = p.operand(), _parse_results(p)
        p.check_types([condition], [i1])
        regions = [_parse_body(p), _parse_body(p) if p.accept("else") else Region()]
        return cls([condition], types, p.attrs(cls), regions)

    def print(self, p: Printer) -> str:
        text = f" {p.value(self.condition)}{_results(p, self)} {_body(p, self.then_region)}"
        return text + (f" else {_body(p, self.else_region)}" if self.else_region.blocks else "") + p.attrs(self)

    @staticmethod
    def build(b: Builder, condition: Value, types: Sequence[Type] = (), with_else: bool = True) -> If:
        """Create one with empty blocks, for the caller to fill and end with yields."""
        return b.create(If, condition, types=types, regions=[Region([Block()]), Region([Block()] * with_else)])

    def verify(self) -> None:
        expect_types(self, "a condition", self.operands, [i1])
        for region in self.regions if self.results or self.else_region.blocks else self.regions[:1]:
            _verify_region(self, region, (), Yield, types_of(self.results))


@scf.op("index_switch", pure=True)
class IndexSwitch(Op):
    """Runs the region whose number in `cases` equals `selector`, or else `default`."""

    selector: Operand[IndexType]
    cases: Attr[tuple[int, ...]]
    outputs: Results[Any]
    default: Body
    case_regions: Bodies

    @classmethod
    def parse(cls, p: Parser) -> Op:
        selector, attrs = p.operand(), p.attrs(cls)
        p.check_types([selector], [index])
        types = p.types() if p.accept("->") else []
        cases, regions = [], []
        while p.accept("case"):
            cases.append(p.integer())
            regions.append(_parse_body(p))
        p.expect("default")
        return cls([selector], types, attrs | {"cases": tuple(cases)}, [_parse_body(p), *regions])

    def print(self, p: Printer) -> str:
        text = f" {p.value(self.selector)}{p.attrs(self, ['cases'])}"
        text += f" -> {p.types(self.results)}" if self.results else ""
        for number, region in zip(self.cases, self.case_regions, strict=True):
            text += f"{p.newline}case {number} {_body(p, region)}"
        return f"{text}{p.newline}default {_body(p, self.default)}"

    def verify(self) -> None:
        if len(set(self.cases)) != len(self.cases) or len(self.cases) != len(self.case_regions):
            raise self.error(f"needs {len(self.case_regions)} different case numbers, got {list(self.cases)}")
        for region in self.regions:
            _verify_region(self, region, (), Yield, types_of(self.results))
