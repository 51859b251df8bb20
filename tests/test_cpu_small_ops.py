"""Ops on a few numbers each share scalar kernels."""

import numpy as np
from tests.lowered import lowered_until

import comp

PAIR, ROWS = "tensor<2xf32>", "tensor<50x2xf32>"


def rotations(count):
    """Each of many small factors is worked out from an angle of its own, and scales a big tensor."""
    body = "".join(
        f"""%a{i} = stablehlo.slice %angles [{i}:{i + 1}] : (tensor<{count}xf32>) -> tensor<1xf32>
        %s{i} = stablehlo.sine %a{i} : tensor<1xf32>
        %c{i} = stablehlo.cosine %a{i} : tensor<1xf32>
        %p{i} = stablehlo.concatenate %s{i}, %c{i}, dim = 0 : (tensor<1xf32>, tensor<1xf32>) -> {PAIR}
        %b{i} = stablehlo.broadcast_in_dim %p{i}, dims = [1] : ({PAIR}) -> {ROWS}
        %y{i} = stablehlo.multiply %x{i}, %b{i} : {ROWS}
        %x{i + 1} = stablehlo.add %x{i}, %y{i} : {ROWS}\n"""
        for i in range(count)
    )
    return (
        f"func.func @main(%angles: tensor<{count}xf32>, %x0: {ROWS}) -> {ROWS} {{ {body} return %x{count} : {ROWS} }}"
    )


def test_unrelated_ops_share_one_kernel_and_one_copy_of_each_function():
    text = lowered_until(rotations(12), "codegen-small-ops")
    assert (text.count("hal.dispatch"), text.count("math.sin"), text.count("math.cos")) == (1, 1, 1)
    angles, x = np.linspace(-1, 1, 12, dtype=np.float32), np.arange(100, dtype=np.float32).reshape(50, 2)
    wanted = x * np.prod(1 + np.stack([np.sin(angles), np.cos(angles)]), axis=1)
    np.testing.assert_allclose(comp.compile(rotations(12))["main"](angles, x), wanted, rtol=1e-5)


def test_a_few_are_left_to_fusion():
    assert "hal.dispatch" not in lowered_until(rotations(2), "codegen-small-ops")
