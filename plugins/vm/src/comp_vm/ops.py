"""The vm dialect: functions of blocks over integers and refs, close to the bytecode.

A ref is a counted handle to an address inside some memory, or to a Python object. It is released after its last use.
Targets may emit the ops on refs among ordinary `func`, `scf` and `arith` code, with integers of any type.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from comp.ir import (
    Attr,
    Body,
    DenseAttr,
    Dialect,
    DictAttr,
    FunctionType,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Successor,
    Type,
    Value,
    attr,
    codecs,
    i32,
    i64,
    index,
)
from comp_std.checks import expect_types, types_of
from comp_vm.plain import to_attribute, to_plain

vm = Dialect("vm", "The host program: integers, refs, branches and calls to imports.")

Integer = IntegerType | IndexType


@vm.type("ref")
class RefType(Type):
    """A handle to memory or to a Python object. The conversion gives this type to any other with `is_vm_ref`."""

    __slots__ = ()
    is_vm_ref = True

    @classmethod
    def parse(cls, p: Any) -> RefType:
        return cls()

    def __str__(self) -> str:
        return "!vm.ref"


REF = RefType()


def _plain_of(kind: type, expected: str) -> codecs.Codec:
    check = codecs.instance_of(kind).decode
    return codecs.Codec(expected, lambda attribute: to_plain(check(attribute)), to_attribute)


class Gives(Op):
    """An op whose result has the type `gives` unless its builder names another."""

    gives: ClassVar[Type] = REF

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return (cls.gives,)


@vm.op("module", isolated=True, symbol_table=True)
class Module(Op):
    """What becomes one program."""

    sym_name: Attr[str]
    body: Body
    syntax = "symbol($sym_name) $attributes $body"


@vm.op("func", isolated=True, function=True)
class Func(Op):
    """A function over i32, i64 and refs."""

    sym_name: Attr[str]
    function_type: Attr[FunctionType]
    body: Body

    def verify(self) -> None:
        if not self.body.blocks:
            raise self.error("needs a body")
        expect_types(self, "block arguments", self.body.entry.args, self.function_type.inputs)


class FunctionUser(Op):
    callee: Attr[str] = attr(codec=codecs.SYMBOL)

    def function_type(self, symbols: dict[str, Op]) -> FunctionType:
        function = symbols.get(self.callee)
        if function is None or "function" not in function.traits:
            raise self.error(f"refers to @{self.callee}, which is not a function of this module")
        return function.attrs["function_type"]  # type: ignore[no-any-return]

    def verify_symbols(self, symbols: dict[str, Op]) -> None:
        self.function_type(symbols)


@vm.op("export")
class Export(FunctionUser):
    """Lets Python call a function as `name`. `signature` types the call if `func.interface` does not."""

    name: Attr[str]
    signature: Attr[FunctionType | None]
    syntax = "$callee as($name) $attrs"


@vm.op("initializer")
class Initializer(FunctionUser):
    """Runs a function once, when the program is loaded."""

    syntax = "$callee $attrs"

    def verify_symbols(self, symbols: dict[str, Op]) -> None:
        if self.function_type(symbols) is not FunctionType((), ()):
            raise self.error("needs a function with no arguments or results")


@vm.op("call")
class Call(FunctionUser):
    """Calls a function of the same module."""

    arguments: Operands[Any]
    outputs: Results[Any]
    syntax = "$callee($arguments) $attrs : $signature"

    def verify_symbols(self, symbols: dict[str, Op]) -> None:
        expect_types(self, "operands", self.operands, self.function_type(symbols).inputs)
        expect_types(self, "results", self.results, self.function_type(symbols).results)


@vm.op("function_ref", pure=True)
class FunctionRef(FunctionUser):
    """A ref to a Python callable that runs a function. Integers and objects go in, and a tuple of them comes out."""

    callee: Attr[str] = attr("function", codec=codecs.SYMBOL)
    result: Result[Any]
    syntax = "$callee $attrs : $type"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return (REF,)


@vm.op("return", terminator=True)
class Return(Op):
    """Ends a function with its results."""

    values: Operands[Any]
    syntax = "$attrs {{$values : type($values)}}"

    def verify(self) -> None:
        function = self.parent_op
        if not isinstance(function, Func):
            raise self.error("must end a vm.func")
        expect_types(self, "operands", self.operands, function.function_type.results)


@vm.op("br", terminator=True)
class Branch(Op):
    """Goes on at `target`."""

    arguments: Operands[Any]
    target: Successor
    syntax = "$target{{($arguments : type($arguments))}}"

    def verify(self) -> None:
        expect_types(self, "arguments", self.arguments, types_of(self.target.args))


@vm.op("cond_br", terminator=True)
class CondBranch(Op):
    """Goes on at `true_target` unless `condition` is zero."""

    condition: Operand[Integer]
    true_arguments: Operands[Any]
    false_arguments: Operands[Any]
    true_target: Successor
    false_target: Successor
    syntax = (
        "$condition, $true_target{{($true_arguments : type($true_arguments))}},"
        " $false_target{{($false_arguments : type($false_arguments))}}"
    )

    def verify(self) -> None:
        expect_types(self, "arguments", self.true_arguments, types_of(self.true_target.args))
        expect_types(self, "arguments", self.false_arguments, types_of(self.false_target.args))


@vm.op("assert")
class Assert(Op):
    """Stops the call with `message` if `condition` is zero. `{0}`, `{1}`, ... in it stand for `values`."""

    condition: Operand[Integer]
    values: Operands[Integer]
    message: Attr[str]
    syntax = "$condition, $message{{($values)}}"


@vm.op("invoke")
class Invoke(Op):
    """Calls the import `module.function`, which its runtime module binds once for each `config` of plain values."""

    callee: Attr[str]
    config: Attr[Any] = attr(default=None, codec=_plain_of(DictAttr, "a dictionary"))
    arguments: Operands[Any]
    outputs: Results[Any]
    syntax = "$callee($arguments) $attrs : $signature"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return ()


@vm.op("custom_call")
class CustomCall(Op):
    """Calls a plugin's code on arrays. Each tensor of `call`'s signature is a ref, then its dynamic extents."""

    call: Attr[DictAttr]
    arguments: Operands[Any]
    outputs: Results[Any]
    syntax = "($arguments) $attrs : $signature"


@vm.op("rodata")
class Rodata(Gives):
    """A ref to a constant array, or to bytes."""

    value: Attr[Any] = attr(codec=codecs.Codec(
        "dense elements", _plain_of(DenseAttr, "").decode, lambda value: to_attribute(as_array(value))
    ))  # fmt: skip
    result: Result[Any]
    syntax = "$attrs : $type"


def as_array(rodata: Any) -> np.ndarray:
    return np.frombuffer(rodata, np.uint8) if isinstance(rodata, bytes) else np.asarray(rodata)


@vm.op("global.load")
class GlobalLoad(Gives):
    """What an initializer stored under `name`."""

    name: Attr[str]
    result: Result[Any]
    syntax = "$name $attrs : $type"


@vm.op("global.store")
class GlobalStore(Op):
    """Keeps a value as long as the program lives. Calls run at once on many threads, so only initializers store."""

    value: Operand[Any]
    name: Attr[str]
    syntax = "$value, $name $attrs : type($value)"


@vm.op("alloc")
class Alloc(Gives):
    """New, uninitialised memory, aligned to 64 bytes."""

    size: Operand[Integer]
    result: Result[Any]
    syntax = "$size $attrs : $signature"


@vm.op("offset", pure=True)
class Offset(Gives):
    """A ref some bytes further into the same memory."""

    ref: Operand[Any]
    offset: Operand[Integer]
    result: Result[Any]
    syntax = "$ref, $offset $attrs : $signature"


@vm.op("unique")
class Unique(Gives):
    """Memory that may be overwritten: the operand's if nothing else can reach it, or else a copy of `size` bytes."""

    ref: Operand[Any]
    size: Operand[Integer]
    result: Result[Any]
    syntax = "$ref, $size $attrs : $signature"


@vm.op("copy")
class Copy(Op):
    """Copies `size` bytes."""

    source: Operand[Any]
    destination: Operand[Any]
    size: Operand[Integer]
    syntax = "$source, $destination, $size $attrs : $signature"


@vm.op("load")
class Load(Op):
    """The signed integer at a byte offset. `bits` is its width in memory; by default, that of its type."""

    ref: Operand[Any]
    offset: Operand[Integer]
    bits: Attr[int | None]
    result: Result[Integer]
    syntax = "$ref, $offset $attrs : $signature"


@vm.op("store")
class Store(Op):
    """Writes the low `bits` of an integer at a byte offset; by default, as many as its type has."""

    value: Operand[Integer]
    ref: Operand[Any]
    offset: Operand[Integer]
    bits: Attr[int | None]
    syntax = "$value, $ref, $offset $attrs : $signature"


class Checked(Gives):
    lhs: Operand[Integer]
    rhs: Operand[Integer]
    result: Result[Integer]
    syntax = "$lhs, $rhs $attrs : $signature"
    gives = index


CheckedAdd = vm.derive(Checked, "checked_add", "The sum of two sizes; an error if one is negative or it overflows.")
CheckedMul = vm.derive(Checked, "checked_mul", "The product of two sizes; an error if one is negative or it overflows.")


@vm.op("select", pure=True)
class Select(Op):
    """`true_value` unless `condition` is zero."""

    condition: Operand[Integer]
    true_value: Operand[Any]
    false_value: Operand[Any]
    result: Result[Any]
    syntax = "$condition, $true_value, $false_value $attrs : $signature"

    def verify(self) -> None:
        expect_types(self, "choices", self.operands[1:], [self.result.type] * 2)


class Constant(Gives):
    result: Result[IntegerType]
    syntax = "$attrs : $type"

    def verify(self) -> None:
        self.expect_result(self.gives)


class NonzeroConstant(Constant):
    value: Attr[int]
    syntax = "$value $attrs : $type"


class Extend(Op):
    operand: Operand[IntegerType]
    bits: Attr[int]
    result: Result[IntegerType]
    syntax = "$operand, $bits $attrs : $signature"

    def verify(self) -> None:
        if not 1 <= self.bits <= self.result.type.width:
            raise self.error(f"cannot hold {self.bits} bits in {self.result.type}")


ExtS = vm.derive(Extend, "ext.s", "The low `bits` of the operand, as a signed integer.", pure=True)
ExtU = vm.derive(Extend, "ext.u", "The low `bits` of the operand, as an unsigned integer.", pure=True)


class Binary(Gives):
    """`instruction` is its name in the bytecode, and `takes` the type of both operands."""

    lhs: Operand[IntegerType]
    rhs: Operand[IntegerType]
    result: Result[IntegerType]
    syntax = "$lhs, $rhs $attrs : $type"
    takes: ClassVar[IntegerType]
    instruction: ClassVar[str]
    swapped: ClassVar[bool]

    def verify(self) -> None:
        expect_types(self, "operands", self.operands, [self.takes] * 2)
        self.expect_result(self.gives)


_SIGNLESS = {
    "add": "The sum, wrapping.",
    "sub": "The difference, wrapping.",
    "mul": "The product, wrapping.",
    "and": "Bitwise and.",
    "or": "Bitwise or.",
    "xor": "Bitwise exclusive or.",
    "shl": "A left shift; by the width or more, zero.",
    "cmp.eq": "1 if the operands are equal, else 0.",
    "cmp.ne": "1 if the operands differ, else 0.",
}
_SIGNED_OR_NOT = {
    "div": "The quotient, rounded toward zero. Division by zero is an error.",
    "rem": "The remainder of that division.",
    "shr": "A right shift; by the width or more, the sign or zero.",
    "min": "The minimum.",
    "max": "The maximum.",
    "cmp.lt": "1 if lhs < rhs, else 0.",
    "cmp.lte": "1 if lhs <= rhs, else 0.",
    "cmp.gt": "1 if lhs > rhs, else 0.",
    "cmp.gte": "1 if lhs >= rhs, else 0.",
}


def _declare_binary(stem: str, sign: str, type: IntegerType, doc: str) -> type[Binary]:
    members = {
        "takes": type,
        "gives": i32 if stem.startswith("cmp") else type,
        "instruction": stem.removeprefix("cmp.").replace("gt", "lt") + sign,
        "swapped": stem.startswith("cmp.gt"),
    }
    return vm.derive(Binary, f"{stem}.{type}{sign}", doc, members, pure=stem not in ("div", "rem"))


BINARY = {
    (stem + sign, type): _declare_binary(stem, sign, type, doc)
    for docs, signs in ((_SIGNLESS, [""]), (_SIGNED_OR_NOT, [".s", ".u"]))
    for stem, doc in docs.items()
    for sign in signs
    for type in (i32, i64)
}
"""By name and type: `BINARY["cmp.lt.s", i32]` is `vm.cmp.lt.i32.s`."""

ZERO = {type: vm.derive(Constant, f"const.{type}.zero", "Zero.", {"gives": type}, pure=True) for type in (i32, i64)}
NONZERO = {
    type: vm.derive(NonzeroConstant, f"const.{type}", "A constant.", {"gives": type}, pure=True) for type in (i32, i64)
}
