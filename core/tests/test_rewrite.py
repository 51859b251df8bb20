"""Rewriting and conversion, on a dialect of their own."""

from typing import Any

import pytest

import comp
from comp.conversion import ConversionTarget, Translation, TypeConverter, convert, retype
from comp.hooks import DialectSpec, hookimpl
from comp.ir import (
    Attr,
    Block,
    Body,
    Builder,
    Dialect,
    FunctionType,
    Op,
    Operand,
    Operands,
    Result,
    i16,
    i32,
    i64,
    verify,
)
from comp.registry import Registry
from comp.rewrite import PatternSet, apply_patterns
from comp.testing import filecheck

toy = Dialect("toy")


@toy.op("func", isolated=True, function=True)
class Func(Op):
    sym_name: Attr[str]
    function_type: Attr[FunctionType]
    body: Body


@toy.op("return", terminator=True)
class Return(Op):
    values: Operands[Any]
    syntax = "$values : type($values)"


@toy.op("number", pure=True, constant=True)
class Number(Op):
    value: Attr[int]
    result: Result[Any]
    syntax = "$value : $type"


class Unary(Op):
    operand: Operand[Any]
    result: Result[Any]
    syntax = "$operand : $type"


@toy.op("negate", pure=True)
class Negate(Unary):
    def fold(self):
        return -self.operand.owner.value if isinstance(self.operand.owner, Number) else None


Flip = toy.derive(Unary, "flip", "", pure=True)
Wide = toy.derive(Unary, "wide", "", pure=True)
Log = toy.derive(Unary, "log", "")
toy.make_constant = lambda b, value, type: b.emit(Number, value=value, type=type)


class Plugin:
    @hookimpl
    def comp_dialects(self):
        return [DialectSpec("toy", toy)]


def chain(*names, start="%x"):
    lines, last = ["%zero = toy.number 0 : i32", "%seven = toy.number 7 : i32"], start
    for position, name in enumerate(names):
        lines.append(f"%v{position} = toy.{name} {last} : i32")
        last = f"%v{position}"
    text = "\n".join(["toy.func @f(%x: i32) -> i32 {", *lines, f"toy.return {last} : i32", "}"])
    return comp.parse(text, registry=Registry({"toy": Plugin()}))


def names(module):
    verify(module)
    return [op.op_name.removeprefix("toy.") for op in module.walk()[2:-1]]


def test_a_long_chain_folds_in_one_iteration_without_recursion():
    module = chain(*["negate"] * 3001, start="%seven")
    assert apply_patterns(module, PatternSet(), fold=True, max_iterations=1)
    assert names(module) == ["number"]
    assert module.walk()[2].value == -7
    assert module.walk()[2].loc.line == 3004
    assert not apply_patterns(module, PatternSet(), fold=True)


def test_a_fold_to_zero_is_a_fold():
    module = chain("negate", start="%zero")
    apply_patterns(module, PatternSet(), fold=True)
    assert names(module) == ["number"]


def test_new_ops_are_rewritten_too_and_effects_stay():
    patterns = PatternSet()

    @patterns.pattern
    def expand(op: Flip | Wide, b):
        return b.emit(Negate, op.operand)

    @patterns.pattern
    def cancel(op: Negate, b):
        return op.operand.owner.operand if isinstance(op.operand.owner, Negate) else None

    module = chain("flip", "wide", "log", "flip")
    apply_patterns(module, patterns)
    assert names(module) == ["log", "negate"]


def test_an_ops_own_patterns_come_before_those_of_its_family():
    family, own = PatternSet(), PatternSet()
    family.on(Unary)(lambda op, b: None if isinstance(op, Wide) else op.operand)
    own.on(Flip)(lambda op, b: b.emit(Wide, op.operand))
    module = chain("flip", "negate")
    apply_patterns(module, family | own)
    assert names(module) == ["wide"]


def test_patterns_that_undo_each_other_are_named():
    patterns = PatternSet()

    @patterns.on(Flip, Wide)
    def swap(op, b):
        return b.emit(Flip if isinstance(op, Wide) else Wide, op.operand)

    with pytest.raises(comp.Error, match="without end, last by the pattern swap"):
        apply_patterns(chain("flip"), patterns)


def widen(module, **target):
    types, patterns = TypeConverter(lambda type: i64 if type is i32 else None), PatternSet()
    patterns.on(Func, Return)(retype)
    patterns.on(Flip)(lambda op, b: b.emit(Wide, b.converted(op.operand)))
    legal_if = dict.fromkeys((Func, Return), types.is_legal_op)
    convert(module, ConversionTarget("wide ops", legal=[Wide], legal_if=legal_if, **target), patterns, types)
    return module


def test_a_conversion_changes_the_signature_and_leaves_no_cast():
    module = widen(chain("flip", "flip"), illegal=["toy"])
    assert names(module) == ["wide", "wide"]
    assert "@f(%x: i64) -> i64" in str(module)


def test_a_partial_conversion_casts_around_what_stays():
    checks = """
    // CHECK: [[A:%.*]] = toy.wide %x : i64
    // CHECK-NEXT: [[B:%.*]] = builtin.unrealized_conversion_cast [[A]] : i64 to i32
    // CHECK-NEXT: [[C:%.*]] = toy.log [[B]] : i32
    // CHECK-NEXT: cast [[C]] : i32 to i64
    """
    filecheck(str(widen(chain("flip", "log"))), checks)


@pytest.mark.parametrize("target", [{"illegal": ["toy.log", Negate]}, {"full": True}])
def test_a_failed_conversion_lists_every_op_with_its_line(target):
    with pytest.raises(comp.Error, match="conversion to wide ops failed: toy.log, toy.negate") as caught:
        widen(chain("log", "flip", "negate"), **target)
    assert [loc.line for loc, _ in caught.value.notes] == [4, 6]


def split_in_halves():
    """An i32 becomes two i16s, and a flip swaps them."""
    types, patterns = TypeConverter(lambda type: (i16, i16) if type is i32 else None), PatternSet()
    patterns.on(Flip)(lambda op, b: b.parts(op.operand)[::-1])
    return types, patterns


def test_a_conversion_turns_one_value_into_several():
    module, (types, patterns) = chain("flip", "flip", "flip"), split_in_halves()
    patterns.on(Func, Return)(retype)
    convert(module, ConversionTarget("halves", legal_if={"toy": types.is_legal_op}), patterns, types)
    function = module.walk()[1]
    assert function.attrs["function_type"] is FunctionType([i16, i16], [i16, i16])
    assert list(function.walk()[-1].operands) == function.regions[0].entry.args[::-1]
    assert "cast" not in str(module)


def test_a_translation_gives_the_same_and_leaves_its_source_alone():
    module, (types, patterns) = chain("flip", "flip", "flip"), split_in_halves()
    patterns.on(Number)(lambda op, t: ())
    before = str(module)
    function = Translation(Builder(Block()), patterns, types).copy(module.walk()[1])
    assert function.attrs["function_type"] is FunctionType([i16, i16], [i16, i16])
    assert list(function.walk()[-1].operands) == function.regions[0].entry.args[::-1]
    assert str(module) == before
