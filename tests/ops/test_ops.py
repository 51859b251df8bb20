import random
import re

import pytest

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
