"""What ONNX's own node tests leave out: older opsets, random numbers, and the block formats."""

import re
from pathlib import Path

import numpy as np
import pytest

import comp

onnx = pytest.importorskip("onnx")

from comp_onnx.convert.support import converts  # noqa: E402
from comp_onnx.operators import lowering, packed  # noqa: E402

X = np.arange(-4, 8, dtype=np.float32).reshape(1, 3, 4)
FLAT_SOFTMAX = np.exp(X) / np.exp(X).sum()
OLDER = [
    (6, "Relu(x)", np.maximum(X, 0)),
    (7, "Upsample<scales = [1.0, 2.0, 1.0]>(x)", X.repeat(2, 1)),
    (7, "Clip<min = -1.0>(x)", np.maximum(X, -1)),
    (7, "Pad<pads = [0, 1, 0, 0, 0, 2], value = 3.0>(x)", np.pad(X, [(0, 0), (1, 0), (0, 2)], constant_values=3)),
    (9, "Slice<starts = [1], ends = [-1], axes = [2]>(x)", X[..., 1:-1]),
    (11, "Softmax(x)", FLAT_SOFTMAX),
    (11, "Squeeze<axes = [0]>(x)", X[0]),
    (11, "Unsqueeze<axes = [-1, 0]>(x)", X[None, ..., None]),
    (12, "ReduceSum<axes = [1], keepdims = 0>(x)", X.sum(1)),
    (17, "ReduceMax<axes = [-1]>(x)", X.max(-1, keepdims=True)),
]


def compiled(made):
    return comp.compile(made.SerializeToString(), target="vmla")["main"]


@pytest.mark.parametrize(("opset", "node", "wanted"), OLDER, ids=[row[1] for row in OLDER])
def test_an_older_opset(model, opset, node, wanted):
    made = model(f"(float[1, 3, 4] x) => (y) {{ y = {node} }}", opset)
    np.testing.assert_allclose(compiled(made)(X), wanted, rtol=1e-5, strict=True)


def test_random_nodes_draw_apart_and_anew(model):
    main = compiled(
        model("""(float[N] x) => (a, b, c, d) {
        a = RandomNormalLike<mean = 2.0, scale = 3.0>(x)
        b = RandomNormalLike<mean = 2.0, scale = 3.0>(x)
        c = RandomUniform<shape = [20000], low = -1.0, high = 3.0>()
        d = Bernoulli(x) }""")
    )
    x = np.full(20_000, 0.25, np.float32)
    a, b, c, d = main(x)
    np.testing.assert_allclose([a.mean(), a.std(), np.corrcoef(a, b)[0, 1]], [2, 3, 0], atol=0.1)
    np.testing.assert_allclose([c.min(), c.max(), d.mean()], [-1, 3, 0.25], atol=0.02)
    assert not np.array_equal(a, main(x)[0])


def test_multinomial_and_dropout_follow_their_chances(model):
    made = model(
        """(float[1, 3] logits, float[N] x, bool training) => (drawn, y, kept) {
        drawn = Multinomial<sample_size = 20000>(logits)
        y, kept = Dropout(x, ratio, training) }""",
        ratio=np.float32(0.75),
    )
    chances, x, main = np.float32([[0.2, 0.7, 0.1]]), np.ones(20_000, np.float32), compiled(made)
    drawn, y, kept = main(np.log(chances), x, True)
    np.testing.assert_allclose([*np.bincount(drawn[0]) / 20_000, kept.mean()], [*chances[0], 0.25], atol=0.02)
    np.testing.assert_array_equal(y, 4 * kept)
    np.testing.assert_array_equal(main(chances, x, False)[1], x)


@pytest.mark.skipif(not onnx.defs.has("DequantizePacked"), reason="needs opset 29")
@pytest.mark.parametrize("name", packed.FORMATS)
def test_a_block_format(model, agrees, name):
    elements, size, _ = packed.FORMATS[name]
    node = f'DequantizePacked<format = "gguf:{name}", shape = [2, {elements}]>(x)'
    data = np.random.default_rng(0).integers(0, 256, 2 * size).astype(np.uint8)
    agrees(model(f"(uint8[{2 * size}] x) => (y) {{ y = {node} }}", 29), [data], atol=0)


def test_the_manual_lists_the_operators():
    page = (Path(__file__).parents[3] / "docs/guide/onnx.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`(\w+)`", page.partition("\n## Operators")[2].partition("\n### Not converted")[0]))
    defined = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    converted = {name for name in defined if converts(name, onnx.defs.onnx_opset_version())}
    assert {name.removeprefix("com.microsoft.") for name in (*converted, *lowering.rules)} <= listed
    assert listed.isdisjoint(defined - converted)


def test_the_fused_operators_of_diffusion_models_are_their_parts(model, normal):
    """ONNX Runtime has these for GPUs only."""
    made = model(
        """(float[1, 3, 3, 4] x) => (norm, norm_parts, gelu, gelu_parts) {
        norm = com.microsoft.GroupNorm<groups = 2, activation = 1>(x, scale, bias)
        first = Transpose<perm = [0, 3, 1, 2]>(x)
        grouped = GroupNormalization<num_groups = 2>(first, scale, bias)
        last = Transpose<perm = [0, 2, 3, 1]>(grouped)
        gate = Sigmoid(last)
        norm_parts = Mul(last, gate)
        gelu = com.microsoft.BiasSplitGelu(x, bias)
        sum = Add(x, bias)
        left, right = Split<axis = -1, num_outputs = 2>(sum)
        opened = Gelu(right)
        gelu_parts = Mul(left, opened) }""",
        scale=normal(4),
        bias=normal(4),
    )
    results = compiled(made)(normal(1, 3, 3, 4))
    for got, wanted in (results[:2], results[2:]):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, strict=True)
