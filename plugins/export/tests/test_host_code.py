"""Compiled host code does what the interpreter does."""

import itertools
import threading
from pathlib import Path

import pytest

import comp
from comp_std import arith

WIDTHS = (8, 32, 64)
OPS = [cls.op_name for cls in arith.arith.ops.values() if issubclass(cls, arith.IntegerBinary)]
VALUES = (0, -1, 7, 64, -128, -(2**31), 2**63 - 1, -(2**63))
DEEP = """func.func @main(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %zero : i64
  cf.cond_br %done, ^end, ^deeper
^deeper:
  %less = arith.subi %n, %one : i64
  %below = call @main(%less) : (i64) -> i64
  %sum = arith.addi %below, %n : i64
  return %sum : i64
^end:
  return %zero : i64
}"""


def function(name, width, op, result):
    narrow = f"arith.trunci %{{}} : i64 to i{width}" if width < 64 else "arith.bitcast %{} : i64 to i64"
    widen = f"arith.extui %r : i{result} to i64" if result < 64 else "arith.bitcast %r : i64 to i64"
    return f"""func.func public @"{name}.{width}"(%x: i64, %y: i64) -> (i{result}, i64) {{
      %a = {narrow.format("x")}
      %b = {narrow.format("y")}
      %r = {op} %a, %b : i{width}
      %wide = {widen}
      return %r, %wide : i{result}, i64
    }}\n"""


def outcome(function, *arguments):
    try:
        return [int(result) for result in function(*arguments)]
    except comp.Error as error:
        return error.message.rpartition(": ")[2]


def test_every_integer_op_at_its_edges(exported):
    texts = [function(op, width, op, width) for op in OPS for width in WIDTHS]
    texts += [function(p, width, f"arith.cmpi {p},", 1) for p in arith.INTEGER_PREDICATES for width in WIDTHS]
    program, library = exported("".join(texts))
    assert len(list(program)) == len(texts)
    for name, a, b in itertools.product(program, VALUES, VALUES):
        assert outcome(library[name], a, b) == outcome(program[name], a, b), (name, a, b)


def test_calls_and_branches(exported):
    _, library = exported(Path(__file__).parents[3] / "examples/fibonacci.mlir")
    assert library["main"](20) == 6765


def test_endless_recursion_is_a_failure_on_a_stack_of_any_size(exported):
    _, library = exported(DEEP)
    assert library["main"](5000) == 5000 * 5001 // 2
    with pytest.raises(comp.Error, match="recursion is too deep"):
        library["main"](-1)
    seen, usual = [], threading.stack_size(512 << 10)
    thread = threading.Thread(target=lambda: seen.append(outcome(library["main"], -1)))
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert "this thread's stack is full" in seen[0]
