"""Long formulas are compiled once, and give the bits that they give in line."""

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


@pytest.mark.parametrize(
    ("name", "shape", "element"), [("lgamma", (37,), "f64"), ("digamma", (), "f32"), ("erf_inv", (5, 3), "f32")]
)
def test_a_special_function_that_is_used_twice(name, shape, element):
    type = f"tensor<{''.join(f'{n}x' for n in shape)}{element}>"
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, *shape)).astype(element.replace("f", "float"))
    once, twice = applied([name], type), applied([name, name], type)
    assert "linalg.formula" not in lowered_until(once, "codegen-unroll")
    assert lowered_until(twice, "codegen-unroll").count("linalg.formula") == 1
    alone = comp.compile(once)["main"]
    np.testing.assert_array_equal(comp.compile(twice)["main"](x, y), (alone(x), alone(y)))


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
