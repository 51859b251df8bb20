"""Products of bytes use their micro-kernel whether or not their extents are static."""

import numpy as np
import pytest

import comp
from comp.testing import run_comp

PRODUCT = """func.func @main(%x: tensor<?x?x70x{left}>, %w: tensor<70x?x{right}>) -> tensor<?x?x?xi32> {{
  %a = stablehlo.convert %x : (tensor<?x?x70x{left}>) -> tensor<?x?x70xi32>
  %b = stablehlo.convert %w : (tensor<70x?x{right}>) -> tensor<70x?xi32>
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [2] x [0]
    : (tensor<?x?x70xi32>, tensor<70x?xi32>) -> tensor<?x?x?xi32>
  return %0 : tensor<?x?x?xi32>
}}"""
DTYPES = {"i8": np.int8, "ui8": np.uint8}


@pytest.mark.parametrize(("left", "right"), [("ui8", "i8"), ("i8", "i8"), ("ui8", "ui8")])
def test_bytes_of_dynamic_extents_are_grouped(left, right, tmp_path, capsys):
    source, rng = tmp_path / "product.mlir", np.random.default_rng(0)
    source.write_text(PRODUCT.format(left=left, right=right))
    options = ["--cpu", "znver4", "-o", str(tmp_path / "out.comp"), "--print-after", "codegen-group-narrow"]
    run_comp("compile", str(source), *options)
    assert "holds" in capsys.readouterr().err
    main = comp.compile(source)["main"]
    for batch, rows, columns in (1, 19, 50), (3, 8, 1), (0, 2, 16):
        x = rng.integers(0, 256, (batch, rows, 70)).astype(DTYPES[left])
        w = rng.integers(0, 256, (70, columns)).astype(DTYPES[right])
        np.testing.assert_array_equal(main(x, w), x.astype(np.int32) @ w.astype(np.int32))
