import re
from typing import Any

import numpy as np
import pytest

import comp
from comp.ir import (
    DTYPES,
    Attr,
    Body,
    DenseAttr,
    Dialect,
    Op,
    Operand,
    Operands,
    Result,
    TensorType,
    attr,
    codecs,
    verify,
)
from comp.text import format_attribute, parse_attribute, parse_module, parse_type, print_op
from comp.text.limits import MAX_DEPTH, MAX_RANK

toy = Dialect("toy")


@toy.op("make")
class Make(Op):
    size: Attr[int]
    dims: Attr[tuple[int, ...] | None]
    mode: Attr[str | None]
    fast: Attr[bool] = attr(default=False, codec=codecs.FLAG)
    result: Result[Any]
    syntax = "$size {{, dims = $dims}} {{as keyword($mode)}} {{fast $fast}} : type($result)"


@toy.op("swapped")
class Swapped(Op):
    lhs: Operand[Any]
    rhs: Operand[Any]
    result: Result[Any]
    syntax = "$rhs from $lhs : $type"


@toy.op("done", terminator=True)
class Done(Op):
    values: Operands[Any]
    syntax = "$attrs {{$values : type($values)}}"


@toy.op("scope")
class Scope(Op):
    body: Body


class Registry:
    def dialect(self, name):
        return toy if name == "toy" else None


def parse(text):
    module = parse_module(text, Registry(), "t.mlir")
    verify(module)
    return module


def test_syntax_strings_serve_both_ways():
    text = """module @m attributes {note = "x"} {
  %0 = toy.make 3 : i32
  %kept = toy.make -1, dims = [1, 2] as wide fast {extra} : i32
  %1 = toy.swapped %0 from %kept : i32
  %2 = toy.swapped %0 from %kept : (i32, i32) -> f32
  "toy.scope"() ({
  ^bb0(%arg0: i1):
    toy.done %arg0, %2 : i1, f32
  }) : () -> ()
}"""
    module = parse(text)
    assert print_op(module) == print_op(parse(print_op(module, generic=True))) == text
    made = module.body.entry.ops[1]
    assert (made.size, made.dims, made.mode, made.fast) == (-1, (1, 2), "wide", True)


def test_lines_that_differ_only_in_names_keep_their_own_operands_and_places():
    lines = ["%a = toy.make 1 : i32", "%b = toy.make 1 : i32", "%c = toy.swapped %a from %a : i32"]
    lines += [f"%r{i} = toy.swapped %a from %b : i32" for i in range(3)]
    a, b, _, *ops = parse("\n".join(lines)).body.entry.ops
    assert [(op.lhs, op.rhs, op.loc.line) for op in ops] == [(b.result, a.result, line) for line in (4, 5, 6)]
    assert a.attrs == b.attrs
    assert a.attrs is not b.attrs


@pytest.mark.parametrize(
    "text",
    [
        *("tensor<2x?x0xcomplex<f32>>", "tensor<*xui4>", "memref<bf16>", "tuple<>", "(i1) -> ((si8) -> ())"),
        *("3 : i64", "-3 : i8", "1.500000e+00 : f32", "0x7FF0000000000000 : f64", "[1, [true], unit]", '@a::@"b c"'),
        *('"a\\22\\FF\\0A"', '{a, "b-c" = 1 : index}', "array<i1: true>", "array<i64>", '#other.thing<(d) -> ">">'),
        *("dense<> : tensor<0x2xf32>", "dense<[[1], [-8]]> : tensor<2x1xi4>", "dense<7> : tensor<1000000x1000000xi8>"),
    ],
)
def test_attributes_print_as_they_were_written(text):
    assert format_attribute(parse_attribute(text, Registry())) == text


@pytest.mark.parametrize("count", [40, 200])
@pytest.mark.parametrize("element", DTYPES, ids=str)
def test_constants_keep_every_bit(element, count):
    dtype, rng = DTYPES[element], np.random.default_rng(count)
    data = rng.integers(0, 1 << min(element.width, 8), count * dtype.itemsize, np.uint8).view(dtype)
    read = parse_attribute(format_attribute(DenseAttr(TensorType((count,), element), data)), Registry())
    assert read.data.tobytes() == data.tobytes()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('dense<"0x0501"> : tensor<9xi1>', [1, 0, 1, 0, 0, 0, 0, 0, 1]),
        ('dense<"0x0000803F"> : tensor<2xf32>', [1, 1]),
        ("dense<[255, 0x7F]> : tensor<2xi8>", [-1, 127]),
        ("dense<[(1, 0x40000000)]> : tensor<1xcomplex<f32>>", [1 + 2j]),
    ],
)
def test_other_spellings_of_constants(text, values):
    assert parse_attribute(text, Registry()).array.tolist() == values


def test_aliases_resources_and_locations():
    module = parse("""\ufeff!t = tensor<2xi16>\r
\t%0 = toy.make 1 {w = dense_resource<weights> : !t} : !t loc(#call) // é\r
#line = loc("model.py":7:3 to :9)\r
#call = loc(callsite("dot"(#line) at "main.py":1:1))\r
{-# dialect_resources: {builtin: {weights: "0x0200000001000200"}} #-}""")
    op = module.body.entry.first
    assert op.attrs["w"].array.tolist() == [1, 2]
    assert (str(op.loc), str(op.loc.origin)) == ("t.mlir:2:7", "model.py:7:3")


def test_a_value_may_be_read_above_its_definition_in_a_later_block():
    text = '"toy.scope"() ({\n toy.done\n^a:\n toy.done %x : i32\n^b:\n %x = toy.make 1 : i32\n toy.done\n}) : () -> ()'
    _, reader, writer = parse(text).body.entry.first.body.blocks
    assert reader.first.operands == writer.first.results


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("%0 = toy.mak 1 : i32", "t.mlir:1:6: error: unknown op 'toy.mak'"),
        ("%0 = toy.make : i32", "1:15: error: expected an integer, found ':'"),
        ("toy.done %x : i32", "1:10: error: %x is not defined"),
        ("%0 = toy.make 1 : i32\n%0 = toy.make 1 : i32", "2:1: error: %0 is defined twice"),
        ("%0 = toy.make 1 : i32\ntoy.done %0 : f32", "%0 is used as f32, but it is i32"),
        ("%0:2 = toy.make 1 : i32", "has 1 results, but 2 are named"),
        ('"toy.make"() {size = "3"} : () -> i1', "needs an integer for 'size'"),
        ("#a = dense<[[1, 2], [3]]> : tensor<3x1xi8>", "do not have the shape"),
        ("#a = dense<256> : tensor<i8>", "256 does not fit i8"),
        ("#a = dense<1.5> : tensor<i8>", "'1.5' is not a value of i8"),
        ('#a = dense<"0x000000"> : tensor<2xi16>', "takes 4 bytes, but the data has 3"),
        ("#a = dense_resource<gone> : tensor<2xi16>", "no data for the resource 'gone'"),
        ("module {", "found the end of the file"),
        ("#a = " + "[" * 100_000, f"nested more than {MAX_DEPTH}"),
        ("module {" * 100_000, f"nested more than {MAX_DEPTH}"),
        ("#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(200)), f"nested more than {MAX_DEPTH}"),
        ("#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(40)), "stands for more than"),
        (f"!t = tensor<{'1x' * 100_000}f32>", f"more than {MAX_RANK} dimensions"),
        (f"!t = tensor<{'1000000x' * 3}f32>", "elements"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_text_gets_a_located_error(text, message):
    with pytest.raises(comp.Error, match=re.escape(message)):
        parse(text)


def test_the_deepest_nesting_allowed_prints_and_parses():
    text = '"toy.scope"() ({' * (MAX_DEPTH - 2) + "toy.done" + "}) : () -> () toy.done" * (MAX_DEPTH - 2)
    assert print_op(parse(print_op(parse(text)))).count("toy.scope") == MAX_DEPTH - 2


def test_equal_types_are_one_object():
    assert parse_type("tensor<2 x f32>", Registry()) is parse_type("tensor<2xf32>", Registry())


def test_a_lone_carriage_return_ends_a_comment():
    assert "toy.done" in print_op(parse("// a remark\rtoy.done\r"))
