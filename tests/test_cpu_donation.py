"""Elementwise results are written over donated arguments, where no element is read after it is replaced."""

import numpy as np
import pytest

import comp


def program(shape, body):
    t = f"tensor<{''.join(f'{n}x' for n in shape)}f32>"
    head = f"func.func @main(%p: {t}, %m: {t}, %g: {t}) -> ({t}, {t})"
    main = comp.compile(f"{head} {{ {body} return %p1, %m1 : {t}, {t} }}".replace("$t", t), donate=(0, 1))["main"]
    p, m, g = (np.random.default_rng(seed).integers(-9, 9, shape).astype(np.float32) for seed in range(3))
    donated = p.copy(), m.copy()
    results = main(*donated, g)
    return (p, m, g), results, [np.shares_memory(*pair) for pair in zip(results, donated, strict=True)]


@pytest.mark.parametrize("shape", [(), (5,), (37,), (301, 333)])
def test_an_optimiser_step(shape):
    (p, m, g), results, shared = program(shape, "%m1 = stablehlo.add %m, %g : $t %p1 = stablehlo.subtract %p, %m1 : $t")
    np.testing.assert_array_equal(results, (p - (m + g), m + g))
    assert all(shared)


def test_an_argument_that_is_read_elsewhere_is_kept():
    body = """%turned = stablehlo.reverse %m, dims = [0] : $t
      %m1 = stablehlo.add %m, %turned : $t
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %sum = stablehlo.reduce(%p init: %zero) applies stablehlo.add across dimensions = [1]
        : ($t, tensor<f32>) -> tensor<70xf32>
      %sums = stablehlo.broadcast_in_dim %sum, dims = [1] : (tensor<70xf32>) -> $t
      %p1 = stablehlo.add %p, %sums : $t"""
    (p, m, _), results, shared = program((70, 70), body)
    np.testing.assert_array_equal(results, (p + p.sum(1), m + m[::-1]))
    assert not shared[1]
