"""Long chains of data movement compile to right code, although their indices cannot be composed whole."""

import numpy as np

import comp

SHAPES = [(60, 35), (28, 75), (21, 100), (50, 42)]


def test_reshapes_that_never_cancel():
    x = expected = np.arange(2100, dtype=np.float32)
    lines = []
    for i, (a, b) in enumerate(SHAPES * 15):
        flat, before, after = "tensor<2100xf32>", f"tensor<{a}x{b}xf32>", f"tensor<{b}x{a}xf32>"
        lines += [
            f"%a{i} = stablehlo.reshape %v{i} : ({flat}) -> {before}",
            f"%b{i} = stablehlo.transpose %a{i}, dims = [1, 0] : ({before}) -> {after}",
            f"%v{i + 1} = stablehlo.reshape %b{i} : ({after}) -> {flat}",
        ]
        expected = expected.reshape(a, b).T.ravel()
    text = f"func.func @main(%v0: {flat}) -> {flat} {{ {' '.join(lines)} return %v60 : {flat} }}"
    np.testing.assert_array_equal(comp.compile(text)["main"](x), expected)
