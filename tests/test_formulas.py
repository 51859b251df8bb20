"""Long formulas are compiled once, and give the bits that they give in line."""

import math
import platform

import numpy as np
import pytest
from tests.differential import rounds
from tests.differential.generator import Generator
from tests.differential.oracle import Options, judge
from tests.differential.program import Program
from tests.lowered import lowered_until

import comp


def applied(names, type):
    body = "".join(f"%y{i} = chlo.{name} %x{i} : {type} -> {type}\n" for i, name in enumerate(names))
    arguments, results = (", ".join(form.format(i) for i in range(len(names))) for form in (f"%x{{}}: {type}", "%y{}"))
    types = ", ".join([type] * len(names))
    return f"func.func @main({arguments}) -> ({types}) {{\n{body} return {results} : {types}\n}}"


@pytest.mark.parametrize("cpu", [None, "x86-64-v2" if platform.machine() == "x86_64" else None])
@pytest.mark.parametrize(
    ("name", "shape", "element"), [("lgamma", (99,), "f64"), ("digamma", (), "f32"), ("erf_inv", (33, 3), "f32")]
)
def test_a_special_function_gives_the_bits_of_its_expansion(name, shape, element, cpu):
    """Sorted arguments give vectors in which all, some and no lanes take each side of a select."""
    type, size = f"tensor<{''.join(f'{n}x' for n in shape)}{element}>", math.prod(shape)
    x = (np.tanh if name == "erf_inv" else np.positive)(np.linspace(-7.3, 8, size)).reshape(shape)
    x, text = x.astype(element.replace("f", "float")), applied([name, name], type)
    assert lowered_until(text, "codegen-unroll").count("linalg.formula") == 1
    in_line = comp.compile(applied([name], "tensor<?x" + element + ">"), cpu=cpu)["main"]
    for argument, result in zip((x, -x), comp.compile(text, cpu=cpu)["main"](x, -x), strict=True):
        np.testing.assert_array_equal(result.ravel(), in_line(argument.ravel()))


def test_like_loops_share_a_formula_whatever_their_shapes():
    g, results = Generator(0), []
    g.share_of_constants = 0
    for shape, table in [((9, 5), [3, 5, 7]), ((9, 5), [3, 5, 7]), ((40,), [3, 5, 7]), ((9, 5), [3, 5, 8])]:
        x, y, key = (g.fresh(each, "ui32") for each in (shape, shape, shape[:-1]))
        results += rounds.hashed(g, x, y, key, table, 5)
    program = Program(g.arguments, tuple(g.steps)).returning(results)
    text = lowered_until(str(program), "codegen-unroll")
    assert (text.count("linalg.formula"), text.count("linalg.apply"), text.count("scf.while")) == (2, 4, 0)
    assert judge(program, Options()) is None
