"""What is stored between two products lies so that both can use whole vectors."""

import numpy as np
from tests.kernels.formulas import module_of
from tests.kernels.scheduling import scheduled

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import nn

RNG = np.random.default_rng(0)


def stored_shapes(module):
    dispatches = [op for op in scheduled(module, cpu="x86-64-v3").walk() if op.op_name == "linalg.dispatch"]
    return [value.type.shape for op in dispatches if op.parent_op.op_name == "func.func" for value in op.results]


def test_winograds_tiles_keep_their_channels_last():
    w, window = RNG.standard_normal((64, 64, 3, 3), "f"), nn.Window.of([3, 3], (), (), [1, 1], [1, 1])
    module = module_of(lambda x: nn.convolve(x.move_axis(3, 1), t.constant(w), window), np.zeros((1, 56, 56, 64), "f"))
    tiles = [shape for shape in stored_shapes(module) if shape.count(14) == 2]
    assert len(tiles) >= 3 and {shape[-1] for shape in tiles} == {64}


def test_keys_keep_each_heads_numbers_together():
    def main(x, w, queries):
        flat = x @ w
        keys = t.tanh(flat.reshape([200, 3, 64])).transpose([1, 2, 0])
        return flat, queries @ keys, abs(queries) @ keys

    inputs = [np.zeros(shape, "f") for shape in ((200, 128), (128, 192), (3, 500, 64))]
    keys = [shape for shape in stored_shapes(module_of(main, *inputs)) if np.prod(shape) == 200 * 192]
    assert keys and all(shape[-1] != 3 for shape in keys)
