"""Files as they come: with data beside them, out of order, damaged, or beyond what converts."""

import random

import numpy as np
import pytest

import comp
from comp.testing import run_comp

onnx = pytest.importorskip("onnx")

LINEAR = "(float[N, 40] x) => (float[N, 8] y) { y = MatMul(x, w) }"


def compiled(source, **options):
    source = source.SerializeToString() if isinstance(source, onnx.ModelProto) else source
    return comp.compile(source, target="vmla", **options)["main"]


@pytest.fixture
def external(model, normal, tmp_path):
    """A model whose weights lie in a file beside it, and those weights."""
    w, path = normal(40, 8), tmp_path / "model" / "m.onnx"
    path.parent.mkdir()
    onnx.save(model(LINEAR, w=w), path, save_as_external_data=True, location="m.data")
    return path, w


def test_external_data_is_mapped(external, normal):
    path, w = external
    (held,) = [op.attrs["value"].data for op in comp.parse(path).walk() if op.op_name == "onnx.Constant"]
    assert not held.flags.owndata and not held.flags.writeable
    x = normal(2, 40)
    np.testing.assert_allclose(compiled(path)(x), x @ w, atol=1e-5)


@pytest.mark.parametrize("is_large", [False, True])
def test_the_cache_sees_external_data_change(external, tmp_path, monkeypatch, is_large):
    monkeypatch.setattr("comp.files.sources._LARGE_FILE", 1 if is_large else 1 << 30)
    monkeypatch.setenv("COMP_CACHE", str(tmp_path / "cache"))
    (path, w), x = external, np.eye(40, dtype=np.float32)
    for scale in (1, 2):
        (path.parent / "new").write_bytes((w * scale).tobytes())
        (path.parent / "new").replace(path.parent / "m.data")
        for _ in range(2):
            np.testing.assert_array_equal(compiled(path)(x), w * scale)
    assert len(list((tmp_path / "cache").glob("*.comp"))) == 2


def test_equal_small_constants_are_read_once(model):
    nodes = "a = Constant<value = float {2}>() b = Constant<value = float {2}>() c = Constant<value = float {3}>()"
    made = model(f"(float x) => (y) {{ {nodes} p = Mul(x, a) q = Add(p, b) y = Mul(q, c) }}")
    assert str(comp.parse(made.SerializeToString())).count("onnx.Constant") == 2
    assert compiled(made)(5.0) == 36


def test_both_files_may_be_links_into_one_folder(external, tmp_path):
    """Hugging Face's cache is laid out so."""
    path, w = external
    (tmp_path / "snapshot").mkdir()
    for name in ("m.onnx", "m.data"):
        (tmp_path / "snapshot" / name).symlink_to(path.with_name(name))
    np.testing.assert_array_equal(compiled(tmp_path / "snapshot/m.onnx")(np.eye(40, dtype=np.float32)), w)


@pytest.mark.parametrize("location", ["../outside.data", "link.data", "{folder}/outside.data"])
def test_external_data_must_lie_in_the_folder(external, tmp_path, location):
    path, w = external
    (tmp_path / "outside.data").write_bytes(w.tobytes())
    path.with_name("link.data").symlink_to(tmp_path / "outside.data")
    made = onnx.load(path, load_external_data=False)
    made.graph.initializer[0].external_data[0].value = location.format(folder=tmp_path)
    path.write_bytes(made.SerializeToString())
    with pytest.raises(comp.Error, match="the tensor 'w' .* is outside the model's folder"):
        comp.parse(path)


def test_external_data_that_is_short_or_missing(external):
    path, w = external
    with pytest.raises(comp.Error, match="give the model as a path"):
        comp.parse(path.read_bytes())
    path.with_name("m.data").write_bytes(w.tobytes()[:100])
    with pytest.raises(comp.Error, match="needs bytes 0 to 1,280 of m.data, which has 100"):
        comp.parse(path)
    path.with_name("m.data").unlink()
    with pytest.raises(comp.Error, match="'m.data', which is missing"):
        comp.parse(path)


def test_the_command_line_takes_inputs_by_name(model, tmp_path):
    onnx.save(model("(float[2] a, float[2] b) => (y) { y = Sub(a, b) }"), tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", b=np.float32([1, 2]), a=np.float32([5, 5]))
    assert "4.0 3.0" in run_comp("run", str(tmp_path / "m.onnx"), "--target", "vmla", "-i", str(tmp_path / "in.npz"))


def test_an_initializer_that_is_an_input_is_a_default(model):
    made = model("(float step, float x) => (y) { y = Add(x, step) }", step=np.float32(1))
    assert compiled(made)(2.0) == 3
    assert compiled(made, params={"step": np.float32(5)})(2.0) == 7


def test_nodes_out_of_order_and_sparse_weights(model):
    made = model("(float[2, 2] x) => (y) { y = Neg(z) z = Add(x, w) }")
    values, places = (onnx.numpy_helper.from_array(x, "w") for x in (np.float32([3, 4]), np.array([1, 2])))
    made.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [2, 2]))
    np.testing.assert_array_equal(compiled(made)(np.ones((2, 2), np.float32)), [[-1, -4], [-5, -1]])


def test_every_unsupported_operator_is_listed(model):
    made = model("""(string[1] s, float[1] x) => (a, c, d) {
        [joining] a = StringConcat(s, s)
        b = ai.onnx.ml.Binarizer(x)
        c = ai.onnx.ml.Binarizer(b)
        d = local.Mystery(x)
        unused = local.Other(x) }""")
    with pytest.raises(comp.Error) as caught:
        compiled(made)
    assert caught.value.message.endswith("StringConcat, ai.onnx.ml.Binarizer, local.Mystery")
    assert "node 'joining': note: StringConcat works on strings" in str(caught.value)
    assert "Binarizer, here and in 1 more node, is of ai.onnx.ml" in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(float x) => (y) { [n] y = Add(x, z) }", "node 'n': error: the input 'z' is not defined"),
        ("(float x) => (y) { y = Neg(x) y = Abs(x) }", "node 1: error: the name 'y' is defined twice"),
        ("(float x) => (y) { y = Add(x, z) z = Neg(y) }", "depends on its own output"),
        ("(float x) => (y) { z = Neg(x) }", "the output 'y' is not defined"),
        ("(float x) => (y) { y = Add(x) }", "onnx.Add needs 2 inputs, but has 1"),
        ("(float x) => (y) { y = Cast(x) }", "needs the attribute 'to'"),
        ("(float x) => (y) { y = Elu<alpha = [1]>(x) }", "needs a float for 'alpha'"),
        ("(float x) => (y) { y = Cast<to = 8>(x) }", "does not support strings"),
        ("(string x) => (y) { y = Identity(x) }", r"the input 'x' is a tensor\(string\)"),
        ("(float x, int64 i) => (y) { y = Add(x, i) }", r"needs a tensor\(float\) for 'B'"),
        ("(float x) => (int64 y) { y = Neg(x) }", "output 0 is declared as tensor<i64>, but holds f32"),
        ("(float[2] x, float[3] z) => (y) { [n] y = Add(x, z) }", r"node 'n': .*cannot broadcast \[2\] and \[3\]"),
        ("(float[2] x) => (y) { y = DepthToSpace<blocksize = 2>(x) }", r"cannot take \(float32\[2\]\)"),
        ("(float[2] x) => (y) { y = com.microsoft.QuickGelu<beta = 1.0>(x) }", "does not support the attribute 'beta'"),
    ],
)
def test_an_inconsistent_model(model, text, message):
    with pytest.raises(comp.Error, match=message):
        compiled(model(text))


@pytest.mark.skipif(not onnx.defs.has("Pack"), reason="needs opset 29")
def test_a_function_body_that_refuses_its_attributes(model):
    with pytest.raises(comp.Error, match="onnx.Pack: bits must be"):
        compiled(model("(uint8[8] x) => (y) { y = Pack<bits = 99>(x) }", 29))


def test_an_opset_from_the_future(model):
    with pytest.raises(comp.Error, match="(?s)is in opset 999.*upgrade onnx"):
        compiled(model("(float x) => (y) { y = Neg(x) }", 999))


def test_without_the_package_the_message_says_what_to_install(model, monkeypatch):
    data = model("(float x) => (y) { y = Neg(x) }").SerializeToString()
    monkeypatch.setattr("comp_onnx.plugin.find_spec", lambda name: None)
    with pytest.raises(comp.Error, match=r"pip install 'comp-compiler\[onnx\]'"):
        comp.parse(data)


@pytest.fixture
def varied(model, normal):
    made = model(
        """(float[N, 2, 5] x, bool c) => (y, z) {
        a = Conv<pads = [1, 1], strides = [2]>(x, w)
        s = Shape(a)
        b = Reshape(a, s)
        k = Constant<value = float[1] {2}>()
        y = If(c) <then_branch = p () => (u) { u = Gather<axis = 1>(b, i) }, else_branch = q () => (v) { v = Mish(b) }>
        z = Einsum<equation = "ncw,w->nc">(b, k) }""",
        w=normal(2, 2, 3),
        i=[1, 0],
    )
    del made.opset_import[1:]
    compiled(made)
    return made.SerializeToString()


def test_a_file_that_is_cut_anywhere(varied):
    for length in range(3, len(varied)):
        with pytest.raises(comp.Error, match="ONNX model"):
            comp.parse(varied[:length])


def test_damaged_files_compile_or_are_refused(varied):
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        data = bytearray(varied)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(data))
            data[at] = rng.choice([0, 1, 2, 127, 255, data[at] ^ 1, rng.choice(data)])
        try:
            outcomes.add(bool(compiled(bytes(data))))
        except comp.Error:
            outcomes.add(False)
    assert outcomes == {False, True}
