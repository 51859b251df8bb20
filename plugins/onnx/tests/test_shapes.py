"""Shape arithmetic becomes host scalars, and one compile serves every size."""

import numpy as np
import pytest

import comp
from comp.testing import run_comp

pytest.importorskip("onnx")

END = np.array([2**63 - 1])
SPLIT_HEADS = """(float[B, T, 8] x, float[B, T, 8] other) => (y) {
    shape = Shape(x)
    b = Gather(shape, zero)
    batch = Unsqueeze(b, first)
    length = Slice(shape, second, third)
    target = Concat<axis = 0>(batch, length, third, rest)
    sum = Add(x, other)
    heads = Reshape(sum, target)
    y = Softmax(heads) }"""
POSITIONS = {"zero": 0, "first": [0], "second": [1], "third": [2], "rest": [-1]}


def printed(made, tmp_path, after):
    (tmp_path / "m.onnx").write_bytes(made.SerializeToString())
    return run_comp("opt", str(tmp_path / "m.onnx"), "--pipeline", after)


def test_shape_arithmetic_leaves_no_tensor_and_equal_names_need_no_broadcast(model, agrees, normal, tmp_path):
    made = model(SPLIT_HEADS, **POSITIONS)
    text = printed(made, tmp_path, "onnx-prepare")
    assert "xi64>" not in text and "<i64>" not in text and "arith.select" not in text
    assert "-> tensor<?x?x2x4xf32>" in text
    agrees(made, [normal(2, 3, 8), normal(2, 3, 8)], [normal(1, 5, 8), normal(1, 5, 8)], target="cpu")


def test_a_named_dimension_is_checked(model, normal):
    main = comp.compile(model(SPLIT_HEADS, **POSITIONS).SerializeToString(), target="vmla")["main"]
    with pytest.raises(comp.Error, match="the dimension 'T' is 3 in the input 'x', but 1 in 'other'"):
        main(normal(2, 3, 8), normal(2, 1, 8))


def test_dimensions_without_one_name_may_broadcast(model, agrees, normal):
    made = model("(float[?, N] x, float[?, M] z) => (y) { y = Sub(x, z) }")
    agrees(made, [normal(2, 1), normal(1, 3)], [normal(2, 3), normal(2, 3)], [normal(0, 3), normal(1, 3)], target="cpu")


def test_slices_of_a_padded_tensor_keep_their_extents(model, agrees, normal, tmp_path):
    """Relative positions, as VITS has them. The padding proves that T is at least 1."""
    made = model(
        """(float[T] x) => (y) {
        t = Shape(x)
        more = Sub(t, two)
        pads = Concat<axis = 0>(more, more)
        wide = Pad(table, pads)
        start = Sub(t, one)
        part = Slice(wide, start, end)
        y = Add(part, x) }""",
        table=normal(3),
        one=[1],
        two=[2],
        end=END,
    )
    assert "broadcast" not in printed(made, tmp_path, "onnx-prepare")
    agrees(made, [normal(2)], [normal(7)])


@pytest.mark.parametrize("target", ["vmla", "cpu"])
def test_extents_may_depend_on_data(model, agrees, target):
    made = model(
        """(float[N] durations) => (frames, picked) {
        whole = Ceil(durations)
        total = ReduceSum<keepdims = 0>(whole)
        count = Cast<to = 7>(total)
        frames = Range(zero, count, one)
        long = Greater(durations, limit)
        found = NonZero(long)
        places = Transpose(found)
        picked = GatherND(durations, places) }""",
        zero=0,
        one=1,
        limit=np.float32(2),
    )
    agrees(made, [np.float32([1.5, 3, 2.5])], [np.float32([0.5, 9, 1, 4])], target=target)


def test_a_shape_that_is_an_input_may_hold_zero_and_minus_one(model, agrees, normal):
    made, x = model("(float[N, 6] x, int64[3] s) => (y) { y = Reshape(x, s) }"), normal(4, 6)
    agrees(made, *([x, np.array(shape)] for shape in ([0, -1, 2], [2, 0, 2], [-1, 3, 8])))


def test_the_declared_type_tells_axes_that_are_an_input(model, agrees, normal):
    made, x = (
        model("(float[2, 3, 4] x, int64[2] a) => (float[3] y) { y = ReduceSum<keepdims = 0>(x, a) }"),
        normal(2, 3, 4),
    )
    agrees(made, [x, np.array([0, 2])], [x, np.array([-1, 0])])
    with pytest.raises(comp.Error, match=r"needs the axes \[0, 2\]"):
        comp.compile(made.SerializeToString(), target="vmla")["main"](x, np.array([0, 1]))


def test_axes_that_nothing_tells_can_be_given_as_params(model, normal):
    source, x = model("(float[3, 3] x, int64 a) => (y) { y = CumSum(x, a) }").SerializeToString(), normal(3, 3)
    with pytest.raises(comp.Error, match="(?s)node 0: .*needs to know 'axis'.*give 'a' in params"):
        comp.compile(source, target="vmla")
    main = comp.compile(source, target="vmla", params={"a": 1})["main"]
    np.testing.assert_allclose(main(x), x.cumsum(1), rtol=1e-5)


@pytest.mark.parametrize("index", [3, -4, 2**40])
def test_an_index_outside_a_tensor_fails_the_call(model, normal, index):
    table = normal(3, 2)
    source = model("(int64[N] i) => (y) { [lookup] y = Gather(table, i) }", table=table).SerializeToString()
    main = comp.compile(source, target="vmla")["main"]
    np.testing.assert_array_equal(main(np.array([-3, 2])), table[[0, 2]])
    assert main(np.zeros(0, np.int64)).shape == (0, 2)
    with pytest.raises(comp.Error, match="node 'lookup': .*index"):
        main(np.array([0, index]))


DYNAMIC_IMAGES = {
    "same padding": 'Conv<auto_pad = "SAME_LOWER", strides = [2, 3]>(x, w)',
    "depthwise": "Conv<group = 2, pads = [1, 1, 1, 1]>(x, thin)",
    "transposed": "ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 1], output_padding = [1, 0]>(x, w)",
    "pool": "MaxPool<kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1>(x)",
    "nearest": 'Resize(x, "", twice)',
    "linear": 'Resize<mode = "linear">(x, "", uneven)',
}


@pytest.mark.parametrize("name", DYNAMIC_IMAGES)
def test_images_of_any_size(model, agrees, normal, name):
    weights = {"w": normal(2, 2, 3, 3), "thin": normal(2, 1, 3, 3)}
    scales = {"twice": np.float32([1, 1, 2, 2]), "uneven": np.float32([1, 1, 1.5, 0.6])}
    made = model(f"(float[N, 2, H, W] x) => (y) {{ y = {DYNAMIC_IMAGES[name]} }}", **weights, **scales)
    agrees(made, [normal(1, 2, 6, 7)], [normal(2, 2, 9, 4)], target="cpu")
