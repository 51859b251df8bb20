"""Products with dynamic extents get what static ones do: their micro-kernel, packed weights, and threads."""

import re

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


def schedules(source, tmp_path, capsys):
    (tmp_path / "m.mlir").write_text(source)
    options = ["--cpu", "znver4", "--cores", "2", "-o", str(tmp_path / "m.comp"), "--print-after", "codegen-schedule"]
    run_comp("compile", str(tmp_path / "m.mlir"), *options)
    return capsys.readouterr().err


def convolutions(length):
    """Four in a row, channels first, with constant kernels of 3 taps."""
    type, kernel = f"tensor<?x32x{length}xf32>", "tensor<32x32x3xf32>"
    weights = np.random.default_rng(0).normal(size=32 * 32 * 3).astype(np.float32).tobytes().hex()
    layers = [
        f"""%c{i} = stablehlo.convolution(%x{i}, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0],
          window = {{pad = [[1, 1]]}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
          : ({type}, {kernel}) -> {type}
        %x{i + 1} = stablehlo.tanh %c{i} : {type}"""
        for i in range(4)
    ]
    return f"""func.func @main(%x0: {type}) -> {type} {{
        %w = stablehlo.constant dense<"0x{weights}"> : {kernel}
        {chr(10).join(layers)}
        return %x4 : {type} }}"""


def test_convolutions_over_a_dynamic_batch_and_length(tmp_path, capsys):
    """The inner results lie channels last, so their kernels are the columns, and are packed once."""
    text = schedules(convolutions("?"), tmp_path, capsys)
    assert text.count('strategy = "ahead"') >= 2
    assert "shared [0] " not in text  # At a batch of 1, that loop would be a single task.


def test_equal_weights_are_packed_by_one_kernel(tmp_path, capsys):
    source = convolutions("?").replace("tanh %c1", "sine %c1")
    (tmp_path / "m.mlir").write_text(source)
    run_comp("compile", str(tmp_path / "m.mlir"), "-o", str(tmp_path / "m.comp"), "--print-after", "codegen-kernels")
    launches = re.findall(r"hal.dispatch @(pack_\d+)", capsys.readouterr().err)
    assert len(launches) > len(set(launches))
    x = np.random.default_rng(0).normal(size=(2, 32, 9)).astype(np.float32) / 16
    got, wanted = (comp.compile(source, target)["main"](x) for target in ("cpu", "vmla"))
    np.testing.assert_allclose(got, wanted, atol=1e-3)
