import random
import re

import pytest

from comp.ir import DYNAMIC
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.shapes.analysis import Analysis
from comp_stablehlo.shapes.rules import rule_for

from .__main__ import PAGE
from .trial import ELEMENTS, OPS, outcomes, sample

REFUSED = {f"stablehlo.{name}" for name in ("infeed", "outfeed", "send", "recv")}
# Types that an op is refused for, as the page says.
LACKING = {"remainder": "complex", "top_k": "complex", "next_after": "f6", "rng_bit_generator": "f6"}


@pytest.mark.parametrize("name", OPS)
def test_an_op_runs_alike_on_both_targets(name):
    lacking = tuple(prefix for ending, prefix in LACKING.items() if name.endswith(ending))
    elements = [element for element in ELEMENTS if not element.startswith(lacking)]
    random.Random(name).shuffle(elements)
    module = next(filter(None, (sample(name, element) for element in elements)))
    for problem in outcomes(module).values():
        assert name in problem if name in REFUSED else problem is None


def test_the_page_lists_every_op():
    assert set(re.findall(r"^\| `(.*?)`", PAGE.read_text(encoding="utf-8"), re.MULTILINE)) == set(OPS)


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if op is not hlo.CustomCall and rule_for(op)])
def test_the_rule_for_dynamic_shapes_agrees_with_the_verifier(name):
    main = next(filter(None, (sample(name, element) for element in ("f32", "i32", "complex<f32>")))).body.entry.first
    op, facts = next(op for op in main.walk() if op.op_name == name), Analysis(main)
    for result, shape in zip(op.results, rule_for(type(op))(op, facts), strict=True):
        assert all(declared in (size, DYNAMIC) for size, declared in zip(shape, result.type.shape, strict=True))
