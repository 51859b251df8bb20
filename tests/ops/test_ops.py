import random
import re

import pytest

from .__main__ import PAGE
from .trial import ELEMENTS, OPS, outcomes, sample

REFUSED = {f"stablehlo.{name}" for name in ("infeed", "outfeed", "send", "recv")}


@pytest.mark.parametrize("name", OPS)
def test_an_op_runs_alike_on_both_targets(name):
    elements = random.Random(name).sample(ELEMENTS, len(ELEMENTS))
    if name.endswith("remainder"):  # The specification has none for complex numbers.
        elements = [element for element in elements if not element.startswith("complex")]
    module = next(filter(None, (sample(name, element) for element in elements)))
    for problem in outcomes(module).values():
        assert name in problem if name in REFUSED else problem is None


def test_the_page_lists_every_op():
    assert set(re.findall(r"^\| `(.*?)`", PAGE.read_text(encoding="utf-8"), re.MULTILINE)) == set(OPS)
