"""The option `quantize`: its error against f32, the size of what it saves, its exceptions, and its refusals."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import comp
from comp.registry import default_registry
from comp.testing import run_comp
from comp_quantize.rounding import rounded

TARGETS = [name for name in ("cpu", "vmla") if name in default_registry().targets]
pytestmark = pytest.mark.skipif(not TARGETS, reason="needs a target")

RNG = np.random.default_rng(0)
TABLE, HIDDEN = (RNG.standard_normal(shape, np.float32) for shape in ((200, 128), (128, 128)))
PARAMS, TOKENS = {"table": TABLE, "layer.weight": HIDDEN}, np.int32([5, 199, 0, 17])
EXACT = TABLE[TOKENS].astype("d") @ HIDDEN @ TABLE.T
ERRORS = {"f16": 1e-3, "bf16": 8e-3, "int8": 2e-2, "int4": 0.12}


def model(element="f32", rows="4"):
    """Looks rows up, multiplies them by a matrix, and then by the table itself."""
    return """
func.func @main(%table: tensor<200x128xE> {jax.arg_info = "table"},
                %w: tensor<128x128xE> {jax.arg_info = "layer.weight"},
                %tokens: tensor<Nxi32> {jax.arg_info = "tokens"}) -> tensor<Nx200xE> {
  %x = "stablehlo.gather"(%table, %tokens) {slice_sizes = array<i64: 1, 128>, dimension_numbers = #stablehlo.gather<
    offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
    : (tensor<200x128xE>, tensor<Nxi32>) -> tensor<Nx128xE>
  %h = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<Nx128xE>, tensor<128x128xE>) -> tensor<Nx128xE>
  %t = stablehlo.transpose %table, dims = [1, 0] : (tensor<200x128xE>) -> tensor<128x200xE>
  %y = stablehlo.dot_general %h, %t, contracting_dims = [1] x [0]
    : (tensor<Nx128xE>, tensor<128x200xE>) -> tensor<Nx200xE>
  return %y : tensor<Nx200xE>
}""".replace("xE", f"x{element}").replace("<N", f"<{rows}")


def error(found, exact=EXACT):
    return np.linalg.norm(found.astype("d") - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("kind", "rows"), [*((kind, "4") for kind in ERRORS), ("int4", "?")])
def test_the_error_is_that_of_the_kind(kind, rows, target):
    found = comp.compile(model(rows=rows), target, params=PARAMS, quantize=kind)["main"](TOKENS)
    assert ERRORS[kind] / 4 < error(found) < ERRORS[kind]


@pytest.mark.parametrize("target", TARGETS)
def test_a_model_in_bf16(target):
    params = {name: array.astype(bfloat16) for name, array in PARAMS.items()}
    found = comp.compile(model("bf16"), target, params=params, quantize="int8")["main"](TOKENS)
    assert found.dtype == bfloat16 and error(found) < ERRORS["int8"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ERRORS)
def test_a_convolution(kind, target):
    source = """func.func @main(%w: tensor<24x32x3x3xf32> {jax.arg_info = "w"}, %x: tensor<1x32x7x7xf32>) -> tensor<1x24x7x7xf32> {
      %y = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {pad = [[1, 1], [1, 1]]}
        {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x32x7x7xf32>, tensor<24x32x3x3xf32>) -> tensor<1x24x7x7xf32>
      return %y : tensor<1x24x7x7xf32>
    }"""  # noqa: E501
    w, x = (RNG.standard_normal(shape, np.float32) for shape in ((24, 32, 3, 3), (1, 32, 7, 7)))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    found = comp.compile(source, target, params={"w": w}, quantize=kind)["main"](x)
    assert ERRORS[kind] / 8 < error(found, np.einsum("bihwxy,oixy->bohw", windows, w)) < ERRORS[kind]


@pytest.mark.parametrize("target", TARGETS)
def test_a_saved_program_holds_each_weight_once_and_narrow(target, tmp_path):
    def size(scale, **options):
        table = np.tile(TABLE, (scale, 1))
        source = model().replace("200", str(len(table)))
        comp.compile(source, target, params=PARAMS | {"table": table}, **options).save(tmp_path / "p.comp")
        return (tmp_path / "p.comp").stat().st_size

    for options, bits in [({"quantize": "int8"}, 8.5), ({"quantize": "f16", "keep_wide": "table=int4"}, 4.5)]:
        assert (size(38, **options) - size(6, **options)) * 8 / (32 * TABLE.size) == pytest.approx(bits, abs=0.25)


def test_weights_can_be_kept_wider():
    def kept(*patterns):
        return error(
            comp.compile(model(), TARGETS[0], params=PARAMS, quantize="int4", keep_wide=patterns)["main"](TOKENS)
        )

    assert kept("*") < 1e-6 < kept("*=f16") < ERRORS["f16"] < kept("layer.*=int8") < ERRORS["int8"] < kept()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantize": "int3", "params": PARAMS}, "must be one of"),
        ({"quantize": "int8", "params": PARAMS, "keep_wide": "layer.wieght"}, "the nearest are layer.weight"),
        ({"quantize": "int8", "params": PARAMS, "keep_wide": "table=f64"}, "cannot keep weights as 'f64'"),
        ({"params": PARAMS, "keep_wide": "table"}, "no effect without quantize"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(comp.Error, match=message):
        comp.compile(model(), TARGETS[0], **options)


@pytest.mark.parametrize(("kind", "number"), [("f16", 1e6), ("int8", np.inf), ("int4", np.nan)])
def test_weights_that_a_kind_cannot_hold_stay_as_they_are(kind, number):
    hidden = HIDDEN.copy()
    hidden[3, 4] = number
    options = {"params": PARAMS | {"layer.weight": hidden}}
    found, exact = (
        comp.compile(model(), TARGETS[0], **options, **more)["main"](TOKENS)
        for more in ({"quantize": kind, "keep_wide": "table"}, {})
    )
    np.testing.assert_array_equal(found, exact)


@pytest.mark.parametrize(("kind", "element", "size"), [("f16", "f32", 1e-9), ("int8", "f64", 1e-60)])
def test_weights_that_a_kind_would_flush_to_zero_stay_as_they_are(kind, element, size):
    dtype = {"f32": "f", "f64": "d"}[element]
    params = {"table": TABLE.astype(dtype), "layer.weight": HIDDEN.astype(dtype) * size}
    program = comp.compile(model(element), TARGETS[0], params=params, quantize=kind, keep_wide="table")
    assert error(program["main"](TOKENS), EXACT * size) < 1e-6


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dims", ["[1, 2] x [0, 1]", "[2, 1] x [1, 0]"])
def test_the_order_of_contracting_dimensions_makes_no_difference(dims, target):
    source = """func.func @main(%w: tensor<4x32x128xf32> {jax.arg_info = "w"}, %x: tensor<200x4x32xf32>) -> tensor<200x128xf32> {
      %y = stablehlo.dot_general %x, %w, contracting_dims = DIMS : (tensor<200x4x32xf32>, tensor<4x32x128xf32>) -> tensor<200x128xf32>
      return %y : tensor<200x128xf32>
    }""".replace("DIMS", dims)  # noqa: E501
    program = comp.compile(source, target, params={"w": HIDDEN.reshape(4, 32, 128)}, quantize="int4")
    assert ERRORS["int4"] / 4 < error(program["main"](TABLE.reshape(200, 4, 32)), TABLE @ HIDDEN) < ERRORS["int4"]


@pytest.mark.parametrize("size", [1e-36, 1, 1e36])
def test_rounding_to_4_bits_beats_scaling_by_the_extreme(size):
    groups = np.vstack([RNG.standard_normal((500, 32)) * size, np.zeros(32)]).astype("f")
    numbers, scales = rounded(groups, 4)
    plain = np.take_along_axis(groups, abs(groups).argmax(1)[:, None], 1).astype("d") / -8 + 1e-300
    assert error(numbers * scales.astype("d"), groups.astype("d")) < error(
        np.rint(groups / plain).clip(-8, 7) * plain, groups.astype("d")
    )
    assert numbers.min() == -8 and numbers.max() == 7 and not numbers[-1].any()


def test_weights_that_are_arguments_stay_as_they_are():
    with pytest.warns(UserWarning, match="finds no constant weights"):
        program = comp.compile(model(), TARGETS[0], quantize="int4")
    assert error(program["main"](TABLE, HIDDEN, TOKENS)) < 1e-6


def test_diff_shows_the_cost(tmp_path):
    from safetensors.numpy import save_file

    save_file(PARAMS, tmp_path / "w.safetensors")
    (tmp_path / "m.mlir").write_text(model())
    options = "--params", tmp_path / "w.safetensors", "--target", TARGETS[0], "-i", "4xi32=5 199 0 17"
    *_, row = run_comp(
        "diff", tmp_path / "m.mlir", "--quantize", "int4", "--keep-wide", "layer.*=int8", *options
    ).splitlines()
    assert ERRORS["int8"] / 4 < float(row.split()[1]) < ERRORS["int8"]
