"""The operators of com.microsoft, and those that ONNX's own evaluator lacks, against ONNX Runtime."""

# ruff: noqa: E501
import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape).astype(np.float32)


def steps(*shape, dtype=np.uint8):
    """Seven bits, since ONNX Runtime saturates larger products on CPUs without VNNI."""
    return rng.integers(-64 * (dtype == np.int8), 64, shape).astype(dtype)


def ints(*rows):
    return np.array(rows, np.int32)


def runtime(made):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(made.SerializeToString(), options)


X, IMAGE, QUANTIZED = normal(2, 3, 8), normal(1, 2, 5, 5), steps(1, 2, 4, 4)
SCALE, ZERO, KEYS = np.float32(0.02), np.uint8(9), ints([1, 1, 0], [1, 1, 1])
ANGLES, PAST = [np.cos(normal(9, 8)), np.sin(normal(9, 8))], [normal(2, 1, 4, 16), normal(2, 1, 4, 16)]
GROUPED = [normal(2, 3, 32), normal(2, 3, 16), normal(2, 3, 16)]
HEADS, NBITS = {"num_heads": 2, "kv_num_heads": 1}, {"K": 40, "N": 3, "block_size": 16}
RECURRENT = [X, normal(2, 8, 8), normal(2, 8, 2), normal(2, 16), ints(2, 1, 2), normal(2, 3, 2), normal(2, 3, 2)]
BOTH_WAYS = {"direction": "bidirectional", "hidden_size": 2}

# The operator, its inputs, its attributes, and which of its outputs to compare.
CASES = [
    (".Gelu", [X], {}, "y"),
    (".BiasGelu", [X, normal(8)], {}, "y"),
    (".FastGelu", [X, normal(8)], {}, "y"),
    (".QuickGelu", [X], {"alpha": 1.5}, "y"),
    (".FusedMatMul", [X, normal(2, 5, 8)], {"transB": 1, "alpha": 0.5}, "y"),
    (".FusedMatMul", [X, normal(3, 2, 5)], {"transA": 1, "transBatchA": 1}, "y"),
    (".FusedGemm", [X[0], normal(8, 4), normal(4)], {"activation": "LeakyRelu", "activation_alpha": 0.3}, "y"),
    (".FusedConv", [IMAGE, normal(3, 2, 3, 3), normal(3)], {"activation": "Clip", "activation_params": [0.0, 2.0]}, "y"),
    (".SkipLayerNormalization", [X, normal(2, 3, 8), normal(8), normal(8), normal(8)], {"epsilon": 0.1}, "y__s"),
    (".SkipSimplifiedLayerNormalization", [X, normal(2, 3, 8), normal(8)], {"epsilon": 0.1}, "y__s"),
    ("SimplifiedLayerNormalization", [X, normal(8)], {}, "y"),
    (".EmbedLayerNormalization", [KEYS * 4, KEYS, normal(5, 8), normal(6, 8), normal(2, 8), *normal(2, 8), KEYS], {}, "ym"),
    (".Attention", [X, normal(8, 24), normal(24), KEYS], {"num_heads": 2}, "y"),
    (".Attention", [X, normal(8, 20), normal(20), ints(2, 3)], {"num_heads": 2, "qkv_hidden_sizes": [8, 8, 4]}, "y"),
    (".Attention", [X, normal(8, 24), normal(24), ints(2, 3, 0, 1), None, normal(2, 2, 3, 3)], {"num_heads": 2}, "y"),
    (".Attention", [X, normal(8, 24), normal(24), None, normal(2, 2, 2, 5, 4)], {"num_heads": 2, "unidirectional": 1}, "yp"),
    (".QAttention", [steps(2, 3, 8), steps(8, 24, dtype=np.int8), normal(24), SCALE, SCALE, KEYS, ZERO], {"num_heads": 2}, "y"),
    (".MultiHeadAttention", [X, normal(2, 3, 8), normal(2, 3, 4), normal(20), KEYS], {"num_heads": 2}, "y"),
    (".MultiHeadAttention", [X, X, X, None, None, None, *normal(2, 2, 2, 5, 4)], {"num_heads": 2, "unidirectional": 1}, "ykv"),
    (".MultiHeadAttention", [X, *normal(2, 2, 2, 5, 4)], {"num_heads": 2, "scale": 0.1}, "y"),
    (".RotaryEmbedding", [GROUPED[0], np.array([2]), *ANGLES], {}, "y"),
    (".RotaryEmbedding", [normal(2, 2, 3, 16), KEYS.astype(np.int64), *ANGLES], {"interleaved": 1}, "y"),
    (".GroupQueryAttention", [*GROUPED, None, None, ints(2, 2), np.int32(3), *ANGLES], {**HEADS, "do_rotary": 1}, "ykv"),
    (".GroupQueryAttention", [normal(2, 1, 64), None, None, *PAST, ints(4, 2), np.int32(5), *ANGLES], {**HEADS, "do_rotary": 1}, "ykv"),
    (".GroupQueryAttention", [*(x[:1] for x in GROUPED + PAST), ints(6), np.int32(7)], {**HEADS, "local_window_size": 3, "softcap": 2.0}, "ykv"),
    (".GroupQueryAttention", [*GROUPED, None, None, ints(2, 2), np.int32(3), None, None, None, None, normal(2)], HEADS, "ykv"),
    (".MatMulNBits", [normal(2, 40), steps(3, 3, 8) * 3, normal(3, 3)], NBITS, "y"),
    (".MatMulNBits", [normal(2, 40), steps(3, 3, 8) * 3, normal(3, 3), steps(3, 2) * 3, None, normal(3)], NBITS, "y"),
    (".MatMulNBits", [normal(2, 40), steps(3, 3, 16), normal(3, 3) / 64], {**NBITS, "bits": 8}, "y"),
    (".GatherBlockQuantized", [steps(5, 16) * 3, KEYS * 4, normal(5, 2), steps(5, 1) * 3], {"block_size": 16}, "y"),
    (".DynamicQuantizeMatMul", [X, steps(8, 4, dtype=np.int8), abs(normal(4)) / 64, None, normal(4)], {}, "y"),
    (".MatMulIntegerToFloat", [steps(3, 8), steps(8, 4), SCALE, SCALE, ZERO, ZERO], {}, "y"),
    (".QGemm", [steps(3, 8), SCALE, ZERO, steps(4, 8), SCALE, ZERO, ints(1, 2, 3, 4), SCALE, ZERO], {"transB": 1}, "y"),
    (".QLinearAdd", [QUANTIZED, SCALE, ZERO, steps(4), SCALE, ZERO, np.float32(0.037), ZERO], {}, "y"),
    (".QLinearMul", [QUANTIZED, SCALE, ZERO, steps(4), SCALE, ZERO, np.float32(0.037), ZERO], {}, "y"),
    (".QLinearLeakyRelu", [QUANTIZED, SCALE, ZERO, np.float32(0.037), ZERO], {"alpha": 0.3}, "y"),
    (".QLinearSoftmax", [QUANTIZED, SCALE, ZERO, np.float32(1 / 256), np.uint8(0)], {"opset": 13, "axis": 1}, "y"),
    (".QLinearAveragePool", [QUANTIZED, SCALE, ZERO, np.float32(0.037), ZERO], {"kernel_shape": [2, 3]}, "y"),
    (".QLinearSigmoid", [QUANTIZED, SCALE, ZERO, SCALE / 4, ZERO], {}, "y"),
    (".QLinearGlobalAveragePool", [QUANTIZED, SCALE, ZERO, np.float32(0.037), ZERO], {"channels_last": 1}, "y"),
    (".QLinearConcat", [SCALE, ZERO, QUANTIZED, SCALE, ZERO, QUANTIZED, SCALE / 3, ZERO], {"axis": 1}, "y"),
    (".DynamicQuantizeLSTM", [X, steps(2, 8, 8), steps(2, 2, 8), normal(2, 16), *[None] * 4, *[np.full(2, SCALE), np.full(2, ZERO)] * 2], BOTH_WAYS, "yhc"),
    ("LSTM", [*RECURRENT, normal(2, 6)], BOTH_WAYS, "yhc"),
    ("LSTM", RECURRENT, {**BOTH_WAYS, "input_forget": 1, "activations": ["HardSigmoid", "Softsign", "Tanh"] * 2, "activation_alpha": [0.3, 0.1], "activation_beta": [0.4, 0.6]}, "yhc"),
    ("GRU", [X, normal(2, 6, 8), normal(2, 6, 2), normal(2, 12), ints(2, 1, 2)], {**BOTH_WAYS, "linear_before_reset": 1, "clip": 0.7}, "yh"),
    ("RNN", [X, normal(1, 2, 8), normal(1, 2, 2), None, ints(2, 1, 2)], {"direction": "reverse", "hidden_size": 2}, "yh"),
    ("MaxRoiPool", [IMAGE, np.array([[0, 1, 0, 4, 3], [0, 2, 2, 9, 2]], np.float32)], {"pooled_shape": [2, 3]}, "y"),
    ("GridSample", [IMAGE, normal(1, 3, 3, 2)], {"mode": "cubic", "padding_mode": "reflection"}, "y"),
    ("ConvTranspose", [IMAGE, normal(2, 3, 3, 4)], {"strides": [2, 3], "group": 2, "auto_pad": "SAME_LOWER"}, "y"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "inputs", "attributes", "outputs"), CASES, ids=[case[0] for case in CASES])
def test_an_operator_agrees_with_onnx_runtime(agrees, name, inputs, attributes, outputs):
    """The first input has a dynamic batch, and the others are constants."""
    helper = onnx.helper
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    results = [letter.strip("_") for letter in outputs]
    node = helper.make_node(
        name.lstrip("."), names, results, domain="com.microsoft" * name.startswith("."), **attributes
    )
    shape = [extent if dim else None for dim, extent in enumerate(inputs[0].shape)]
    first = helper.make_tensor_value_info("x0", helper.np_dtype_to_tensor_dtype(inputs[0].dtype), shape)
    weights = [onnx.numpy_helper.from_array(np.asarray(x), each) for each, x in zip(names, inputs) if each][1:]
    graph = helper.make_graph(
        [node], "g", [first], [onnx.ValueInfoProto(name=each) for each in results if each], weights
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    made = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    agrees(made, [np.asarray(inputs[0])], oracle=runtime, atol=1e-4)
