"""Every integer op at every width, against Python's integers."""

import itertools
import operator

import pytest

import comp
from comp_std import arith
from comp_std.integers import signed, unsigned, wrap

WIDTHS = (1, 4, 8, 16, 32, 40, 64)
BINARY = [cls for cls in arith.arith.ops.values() if issubclass(cls, arith.IntegerBinary)]


def samples(width):
    return sorted(
        {wrap(v, width) for v in (0, 1, -1, 2, -3, 7, 1 << (width - 1), (1 << (width - 1)) - 1, 0x5A5A5A5A5A)}
    )


def function(name, width, op, result_width):
    """Takes and gives i64, so that any width can be tested."""
    narrow = f"arith.trunci %{{}} : i64 to i{width}" if width < 64 else "arith.bitcast %{} : i64 to i64"
    widen = f"arith.extui %r : i{result_width} to i64" if result_width < 64 else "arith.bitcast %r : i64 to i64"
    return f"""func.func @"{name}"(%x: i64, %y: i64) -> i64 attributes {{iree.module.export}} {{
      %a = {narrow.format("x")}
      %b = {narrow.format("y")}
      %r = {op}
      %wide = {widen}
      return %wide : i64
    }}\n"""


@pytest.mark.parametrize("width", WIDTHS)
def test_arithmetic(build, width):
    program = build("".join(function(c.op_name, width, f"{c.op_name} %a, %b : i{width}", width) for c in BINARY))
    for cls, a, b in itertools.product(BINARY, samples(width), samples(width)):
        if cls.shifts and unsigned(b, width) >= width:
            continue
        expected = cls.compute(cls.read(a, width), cls.read(b, width))
        if expected is None:
            with pytest.raises(comp.Error, match=r":\d+:\d+: error: integer division by zero"):
                program[cls.op_name](a, b)
        else:
            assert unsigned(int(program[cls.op_name](a, b)), 64) == unsigned(expected, width), (cls.op_name, a, b)


@pytest.mark.parametrize("width", WIDTHS)
def test_comparisons(build, width):
    predicates = arith.INTEGER_PREDICATES
    program = build("".join(function(p, width, f"arith.cmpi {p}, %a, %b : i{width}", 1) for p in predicates))
    for predicate, a, b in itertools.product(predicates, samples(width), samples(width)):
        read = unsigned if predicate[0] == "u" else signed
        assert program[predicate](a, b) == getattr(operator, predicate[-2:])(read(a, width), read(b, width))


@pytest.mark.parametrize("extend", ["extsi", "extui"])
def test_widening_then_truncating(build, extend):
    for source, middle, target in itertools.product(WIDTHS, repeat=3):
        if source < middle > target:
            op = f"arith.{extend} %a : i{source} to i{middle}\n%t = arith.trunci %r : i{middle} to i{target}"
            op = op.replace("%r", "%m").replace("%t", "%r")
            text = function("f", source, f"{op}\n%s = arith.shrsi %r, %z : i{target}", target)
            text = text.replace("%r = arith.ext", f"%z = arith.constant 0 : i{target}\n%m = arith.ext")
            f = build(text.replace("extui %r", "extsi %s"))["f"]
            read = signed if extend == "extsi" else unsigned
            assert [f(a, 0) for a in samples(source)] == [signed(read(a, source), target) for a in samples(source)]


def test_oversized_shifts_give_zero_or_the_sign(build):
    names = ("shli", "shrui", "shrsi")
    program = build("".join(function(name, 64, f"arith.{name} %a, %b : i64", 64) for name in names))
    assert [program[name](-5, 64) for name in names] == [0, 0, -1]
