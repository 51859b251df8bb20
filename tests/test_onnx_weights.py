import numpy as np
import pytest

import comp

onnx = pytest.importorskip("onnx")


@pytest.mark.parametrize("inputs", ["float[2, 64] x", "float[2, 64] x, float[64, 32] w"])
def test_an_initializer_can_be_kept_wide_by_its_name(inputs):
    graph = f"graph ({inputs}) => (float[2, 32] y, float[2, 32] z) {{ y = MatMul(x, w) z = MatMul(x, v) }}"
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}')
    x, w, v = (np.random.default_rng(n).normal(size=(n, 64 if n == 2 else 32)).astype("f") for n in (2, 64, 64))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(*each) for each in ((w, "w"), (v, "v")))
    wide, narrow = comp.compile(model.SerializeToString(), quantize="int8", keep_wide="w")["main"](x)
    assert abs(wide - x @ w).max() < 1e-4 < abs(narrow - x @ v).max() < 0.5
