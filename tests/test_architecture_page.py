"""The IR on the architecture page is what the compiler prints, and the README's example runs."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import comp

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "classifier.mlir"
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
EXCERPTS = re.findall(r"<!-- after (\S+) -->\n```mlir\n(.*?)```", PAGE, re.DOTALL)


def unnumbered(text):
    return {re.sub(r"(%\w+|\b[iv]\d+\b(?= in |[ ,)]))", "_", line.strip()) for line in text.splitlines()}


@pytest.mark.parametrize("name", sorted({name for name, _ in EXCERPTS}))
def test_the_excerpts_are_real(name, tmp_path):
    command = [Path(sys.executable).with_name("comp"), "compile", EXAMPLE, "--cpu", "x86-64-v3", "--print-after", name]
    printed = subprocess.run([*command, "-o", tmp_path / "out"], capture_output=True, text=True, check=True).stderr
    shown = unnumbered("".join(text for after, text in EXCERPTS if after == name)) - {"..."}
    assert shown and shown - unnumbered(printed) == set()


def test_the_example_classifies():
    rng = np.random.default_rng(0)
    x, w, b = (rng.standard_normal(shape, np.float32) for shape in ((384, 64), (64, 32), (32,)))
    scores = np.exp(x.astype(np.float64) @ w + b)
    np.testing.assert_allclose(comp.compile(EXAMPLE)["main"](x, w, b), scores / scores.sum(1, keepdims=True), rtol=1e-4)
