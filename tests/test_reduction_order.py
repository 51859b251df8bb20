"""A reduction whose body does not commute gives what a fold from the left gives, on both targets."""

import functools

import numpy as np
import pytest

import comp

TARGETS = pytest.mark.parametrize("target", ["cpu", "vmla"])
COMPARE = {"GE": np.greater_equal, "GT": np.greater, "LE": np.less_equal, "LT": np.less}


def choosing(direction, kind, start):
    t, i = f"tensor<{kind}>", "tensor<i32>"
    rows, places = f"tensor<5x203x{kind}>", "tensor<5x203xi32>"
    return f"""func.func @main(%a: {rows}, %init: {t}) -> (tensor<5x{kind}>, tensor<5xi32>) {{
      %start = stablehlo.constant dense<{start}> : {i}
      %p = stablehlo.iota dim = 1 : {places}
      %r:2 = "stablehlo.reduce"(%a, %p, %init, %start) ({{
      ^bb0(%x: {t}, %xp: {i}, %y: {t}, %yp: {i}):
        %keep = stablehlo.compare {direction}, %x, %y : ({t}, {t}) -> tensor<i1>
        %s = stablehlo.select %keep, %x, %y : tensor<i1>, {t}
        %sp = stablehlo.select %keep, %xp, %yp : tensor<i1>, {i}
        stablehlo.return %s, %sp : {t}, {i}
      }}) {{dimensions = array<i64: 1>}} : ({rows}, {places}, {t}, {i}) -> (tensor<5x{kind}>, tensor<5xi32>)
      return %r#0, %r#1 : tensor<5x{kind}>, tensor<5xi32>
    }}"""


@TARGETS
@pytest.mark.parametrize("start", [0, 500])
@pytest.mark.parametrize(("kind", "dtype"), [("i32", np.int32), ("f32", np.float32)])
@pytest.mark.parametrize("direction", ["GE", "GT", "LE", "LT"])
def test_ties_go_to_the_side_that_the_body_keeps(direction, kind, dtype, start, target):
    x, init = np.random.default_rng(0).integers(0, 4, (5, 203)).astype(dtype), dtype(3 * (direction[0] == "L"))
    x[0] = init

    def body(a, b):
        return a if COMPARE[direction](a[0], b[0]) else b

    expected = [functools.reduce(body, zip(row, range(203)), (init, start)) for row in x]
    assert list(zip(*comp.compile(choosing(direction, kind, start), target)["main"](x, init))) == expected


@TARGETS
@pytest.mark.parametrize("backwards", [False, True])
def test_a_cumulative_window_keeps_its_order(backwards, target):
    """The body keeps the first element that is not zero."""
    t, row, padding = "tensor<i32>", "tensor<100xi32>", [[0, 99] if backwards else [99, 0]]
    text = f"""func.func @main(%a: {row}) -> {row} {{
      %z = stablehlo.constant dense<0> : {t}
      %r = "stablehlo.reduce_window"(%a, %z) ({{
      ^bb0(%x: {t}, %y: {t}):
        %keep = stablehlo.compare NE, %x, %z : ({t}, {t}) -> tensor<i1>
        %s = stablehlo.select %keep, %x, %y : tensor<i1>, {t}
        stablehlo.return %s : {t}
      }}) {{window_dimensions = array<i64: 100>, padding = dense<{padding}> : tensor<1x2xi64>}}
        : ({row}, {t}) -> {row}
      return %r : {row}
    }}"""
    x = np.arange(100, dtype=np.int32) * (np.arange(100) % 7 == 3)
    windows = [x[i:] if backwards else x[: i + 1] for i in range(100)]
    assert comp.compile(text, target)["main"](x).tolist() == [next(filter(None, each), 0) for each in windows]
