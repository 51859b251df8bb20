"""The interfaces of ONNX Runtime and of onnx.backend."""

import numpy as np
import pytest

import comp
import comp_onnx as ort

onnx = pytest.importorskip("onnx")

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def session(model, tmp_path):
    text = "(float[N, 3] x, float step) => (float[N, 3] sum, float[?, 3] less) { sum = Add(x, step) less = Neg(x) }"
    made = model(text, step=np.float32(1))
    onnx.helper.set_model_props(made, {"rate": "16000"})
    onnx.save(made, tmp_path / "m.onnx")
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    return ort.InferenceSession(str(tmp_path / "m.onnx"), options, providers=["CPUExecutionProvider"], target="vmla")


def test_a_session_describes_its_model(session):
    described = [(each.name, each.type, each.shape) for each in (*session.get_inputs(), *session.get_outputs())]
    assert described == [(name, "tensor(float)", [n, 3]) for name, n in (("x", "N"), ("sum", "N"), ("less", None))]
    assert [each.name for each in session.get_overridable_initializers()] == ["step"]
    assert session.get_modelmeta().custom_metadata_map == {"rate": "16000"}


def test_a_session_gives_outputs_by_name(session):
    np.testing.assert_array_equal(session.run(None, {"x": X}), [X + 1, -X])
    np.testing.assert_array_equal(session.run(["less", "sum"], {"x": X.tolist()}), [-X, X + 1])
    for step in (5, 7):
        np.testing.assert_array_equal(session.run(["sum"], {"x": X, "step": np.float32(step)}), [X + step])


@pytest.mark.parametrize(
    ("outputs", "feed", "message"),
    [
        (None, {}, "needs the input 'x'"),
        (None, {"x": X, "stop": X}, "(?s)unknown input 'stop'.*did you mean 'step'"),
        (["total"], {"x": X}, "unknown output 'total'"),
        (None, {"x": X.T}, r"\(x\) of @main must be float32\[\?, 3\], got float32\[3, 2\]"),
    ],
)
def test_a_wrong_call(session, outputs, feed, message):
    with pytest.raises(comp.Error, match=message):
        session.run(outputs, feed)


def test_a_value_that_decides_a_rank_gets_a_program_of_its_own(model):
    made = model("(float[N, M] x, int64[K] axes) => (y) { y = ReduceSum<keepdims = 0>(x, axes) }")
    prepared = ort.backend.prepare(made, target="vmla")
    for axes in ([0], [0, 1], [1], [0]):
        np.testing.assert_array_equal(prepared.run([X, np.array(axes)])["y"], X.sum(tuple(axes)))


def test_shapes_that_decide_a_rank_or_a_length_do_too(model):
    made = model("(float[] x) => (rows) { rows = SplitToSequence<keepdims = 0>(x) }")
    session = ort.InferenceSession(made.SerializeToString(), target="vmla")
    for x in (X, X.T, X[0]):
        (rows,) = session.run(None, {"x": x})
        assert isinstance(rows, list)
        np.testing.assert_array_equal(rows, x)


def test_the_backend_runs_one_node():
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    np.testing.assert_array_equal(ort.backend.run_node(node, [X, np.float32(2)], target="vmla"), [np.minimum(X, 2)])
    assert ort.backend.supports_device("CPU") and not ort.backend.supports_device("CUDA:0")
