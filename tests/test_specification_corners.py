"""The corners of StableHLO's specification that ordinary exports do not reach, on both targets."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import comp
import comp_stablehlo
from comp_stablehlo.prepare import known_calls

pytestmark = pytest.mark.parametrize("target", ["cpu", "vmla"])
f32, f64, bf16 = np.float32, np.float64, ml_dtypes.bfloat16
rng = np.random.default_rng(0)


def dot(target, precision, total, products=1, components=1, element="f32", depth=16):
    a, b, c = (f"tensor<{shape}x{element}>" for shape in (f"3x{depth}", f"{depth}x2", "3x2"))
    source = f"""func.func @main(%a: {a}, %b: {b}) -> {c} {{
      %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0], algorithm = <lhs_precision_type = {precision},
        rhs_precision_type = {precision}, accumulation_type = {total}, lhs_component_count = {components},
        rhs_component_count = {components}, num_primitive_operations = {products},
        allow_imprecise_accumulation = false> : ({a}, {b}) -> {c}
      return %r : {c}
    }}"""
    return comp.compile(source, target)["main"]


def through(dtype):
    return lambda x: x.astype(dtype).astype(f32)


def twice(rounding):
    return lambda x: rounding(x) + rounding(x - rounding(x))


def tf32(x):
    fraction, exponent = np.frexp(x)
    return np.ldexp(np.rint(fraction * 2048) / 2048, exponent)


@pytest.mark.parametrize(
    ("algorithm", "rounding"),
    [
        (("bf16", "f32"), through(bf16)),
        (("f16", "f32"), through(np.float16)),
        (("f8E5M2", "f32"), through(ml_dtypes.float8_e5m2)),
        (("tf32", "f32"), tf32),
        (("bf16", "f32", 3), twice(through(bf16))),
        (("tf32", "f32", 3), twice(tf32)),
        (("bf16", "f32", 6, 3), through(f32)),
        (("bf16", "f32", 9), through(f32)),
    ],
)
def test_a_dot_rounds_its_operands_as_its_algorithm_says(target, algorithm, rounding):
    a, b = rng.uniform(1, 2, (3, 1)).astype(f32), f32([[1, 2]])
    a[2] = np.inf
    with np.errstate(invalid="ignore"):
        expected = np.where(np.isinf(a), a, rounding(a)) * b
    np.testing.assert_array_equal(dot(target, *algorithm, depth=1)(a, b), expected)


def test_a_dot_accumulates_in_the_type_of_its_algorithm(target):
    a, b = np.tile(f32([1e8, 1, -1e8, 1]), (3, 4)), np.ones((16, 2), f32)
    assert (dot(target, "f64", "f64")(a, b) == 8).all()
    assert (dot(target, "f64", "f64", element="complex<f32>")(a * np.complex64(1j), b.astype("F")) == 8j).all()
    a = np.tile(f32([256, 1, 0, 0]), (3, 1))
    assert (dot(target, "bf16", "bf16", depth=4)(a, b[:4]) == 256).all()


@pytest.mark.parametrize("algorithm", [("f32", "tf32"), ("bf16", "f32", 5), ("bf16", "f32", 5, 2)])
def test_an_algorithm_that_is_not_met_is_refused(target, algorithm):
    with pytest.raises(comp.Error, match="algorithm.*not supported"):
        dot(target, *algorithm)


def uniform(element, count=4000):
    limit, many = f"tensor<{element}>", f"tensor<{count}x{element}>"
    return f"""func.func @main(%a: {limit}, %b: {limit}) -> {many} {{
      %s = stablehlo.constant dense<{count}> : tensor<1xi64>
      %r = stablehlo.rng %a, %b, %s, distribution = UNIFORM : ({limit}, {limit}, tensor<1xi64>) -> {many}
      return %r : {many}
    }}"""


@pytest.mark.parametrize(
    ("element", "low", "high"),
    [
        ("f32", f32(-3e38), f32(3e38)),
        ("f64", f64(-1.7e308), f64(1.7e308)),
        ("f32", f32(0), f32(1e-40)),
        ("bf16", bf16(-3e38), bf16(3e38)),
        ("i8", np.int8(-128), np.int8(127)),
        ("i32", np.int32(-(2**31)), np.int32(2**31 - 1)),
        ("i64", np.int64(-(2**63)), np.int64(2**62)),
        ("ui64", np.uint64(5), np.uint64(2**64 // 3 * 2)),
    ],
)
def test_rng_covers_any_range_evenly(target, element, low, high):
    comp_stablehlo.seed(0)
    drawn = comp.compile(uniform(element), target)["main"](low, high)
    assert (low <= drawn).all() and (drawn < high).all()
    places = (drawn.astype(f64) / 2 - float(low) / 2) / (float(high) / 2 - float(low) / 2)
    np.testing.assert_allclose(np.histogram(places, 4, (0, 1))[0], 1000, atol=120)


def test_rng_draws_anew_in_each_call_and_again_from_a_seed(target, tmp_path):
    program, limits = comp.compile(uniform("f64", 2), target), (f64(0), f64(1))
    program.save(tmp_path / "draw.comp")
    mains = [program["main"], comp.load(tmp_path / "draw.comp")["main"]]
    comp_stablehlo.seed(7)
    first = mains[0](*limits)
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda i: mains[i % 2](*limits), range(200)))
    assert len(np.unique([first, *drawn])) == 402
    comp_stablehlo.seed(8)
    assert (mains[1](*limits) != first).all()
    comp_stablehlo.seed(7)
    assert (mains[1](*limits) == first).all()
    code = "import comp, sys; print(comp.load(sys.argv[1])['main'](0.0, 1.0).tolist())"
    command = [sys.executable, "-c", code, tmp_path / "draw.comp"]
    assert subprocess.check_output(command, env=os.environ | {"COMP_SEED": "7"}, text=True) == f"{first.tolist()}\n"


@pytest.mark.parametrize("name", ["mhlo.erf", "chlo.erf"])
def test_a_composite_is_its_decomposition_whatever_its_name(target, name):
    source = f"""func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{
      %r = stablehlo.composite "{name}" %x {{decomposition = @{name}.impl, version = 1 : i32}}
        : (tensor<2xf32>) -> tensor<2xf32>
      return %r : tensor<2xf32>
    }}
    func.func private @{name}.impl(%x: tensor<2xf32>) -> tensor<2xf32> {{
      %r = stablehlo.negate %x : tensor<2xf32>
      return %r : tensor<2xf32>
    }}"""
    assert comp.compile(source, target)["main"](f32([1, 2])).tolist() == [-1, -2]


@pytest.mark.parametrize(("direction", "start", "expected"), [("GT", 0, [2, 0]), ("LT", 0, [1, 3]), ("GT", 1, [0, 3])])
def test_a_composite_becomes_top_k_only_if_it_computes_that(target, direction, start, expected):
    results = "(tensor<2xf32>, tensor<2xi32>)"
    source = f"""func.func @main(%x: tensor<4xf32>) -> tensor<2xi32> {{
      %r:2 = stablehlo.composite "chlo.top_k" %x {{composite_attributes = {{k = 2 : i64}},
        decomposition = @chlo.top_k.impl, version = 1 : i32}} : (tensor<4xf32>) -> {results}
      return %r#1 : tensor<2xi32>
    }}
    func.func private @chlo.top_k.impl(%x: tensor<4xf32>) -> {results} {{
      %i = stablehlo.iota dim = 0 : tensor<4xi32>
      %s:2 = "stablehlo.sort"(%x, %i) <{{dimension = 0 : i64, is_stable = true}}> ({{
      ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<i32>, %d: tensor<i32>):
        %p = stablehlo.compare {direction}, %a, %b, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %p : tensor<i1>
      }}) : (tensor<4xf32>, tensor<4xi32>) -> (tensor<4xf32>, tensor<4xi32>)
      %v = stablehlo.slice %s#0 [{start}:{start + 2}] : (tensor<4xf32>) -> tensor<2xf32>
      %p = stablehlo.slice %s#1 [{start}:{start + 2}] : (tensor<4xi32>) -> tensor<2xi32>
      return %v, %p : tensor<2xf32>, tensor<2xi32>
    }}"""
    assert comp.compile(source, target)["main"](f32([3, 1, 4, 2])).tolist() == expected
    module = comp.parse(source)
    known_calls.run(module, None)
    assert ("stablehlo.composite" not in str(module)) == (expected == [2, 0])


def test_a_quantized_select_and_scatter_is_rescaled(target):
    source = """!q = !quant.uniform<i8:f32, 0.5:3>
    !w = !quant.uniform<i32:f32, 0.125:-7>
    func.func @main(%x: tensor<3xf32>, %s: tensor<2xf32>, %z: tensor<f32>) -> tensor<3xf32> {
      %qx = stablehlo.uniform_quantize %x : (tensor<3xf32>) -> tensor<3x!q>
      %qs = stablehlo.uniform_quantize %s : (tensor<2xf32>) -> tensor<2x!q>
      %qz = stablehlo.uniform_quantize %z : (tensor<f32>) -> tensor<!q>
      %q = "stablehlo.select_and_scatter"(%qx, %qs, %qz) ({
      ^bb0(%a: tensor<!q>, %b: tensor<!q>):
        %p = stablehlo.compare GE, %a, %b : (tensor<!q>, tensor<!q>) -> tensor<i1>
        stablehlo.return %p : tensor<i1>
      }, {
      ^bb0(%a: tensor<!w>, %b: tensor<!w>):
        %c = stablehlo.add %a, %b : tensor<!w>
        stablehlo.return %c : tensor<!w>
      }) {window_dimensions = array<i64: 2>} : (tensor<3x!q>, tensor<2x!q>, tensor<!q>) -> tensor<3x!w>
      %r = stablehlo.uniform_dequantize %q : (tensor<3x!w>) -> tensor<3xf32>
      return %r : tensor<3xf32>
    }"""
    assert comp.compile(source, target)["main"](f32([1, 5, 2]), f32([50, 40]), f32(1)).tolist() == [1, 91, 1]


def test_a_quantized_all_reduce_is_rescaled(target):
    source = """!q = !quant.uniform<i8:f32, 0.5:3>
    !w = !quant.uniform<i32:f32, 0.125:-7>
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %qx = stablehlo.uniform_quantize %x : (tensor<2xf32>) -> tensor<2x!q>
      %q = "stablehlo.all_reduce"(%qx) ({
      ^bb0(%a: tensor<!w>, %b: tensor<!w>):
        %c = stablehlo.add %a, %b : tensor<!w>
        stablehlo.return %c : tensor<!w>
      }) {replica_groups = dense<0> : tensor<1x1xi64>} : (tensor<2x!q>) -> tensor<2x!w>
      %r = stablehlo.uniform_dequantize %q : (tensor<2x!w>) -> tensor<2xf32>
      return %r : tensor<2xf32>
    }"""
    assert comp.compile(source, target)["main"](f32([1, -5])).tolist() == [1, -5]


def test_a_bounded_extent_grows_up_to_its_bound(target):
    source = """!b = tensor<?xf32, #stablehlo.bounds<6>>
    func.func @main(%x: tensor<6xf32>, %y: !b, %m: tensor<i32>, %n: tensor<i32>) -> (!b, !b, !b) {
      %cut = stablehlo.set_dimension_size %x, %m, dim = 0 : (tensor<6xf32>, tensor<i32>) -> !b
      %back = stablehlo.set_dimension_size %cut, %n, dim = 0 : (!b, tensor<i32>) -> !b
      %grown = stablehlo.set_dimension_size %y, %n, dim = 0 : (!b, tensor<i32>) -> !b
      return %cut, %back, %grown : !b, !b, !b
    }"""
    main, x, y = comp.compile(source, target)["main"], f32([1, 2, 3, 4, 5, 6]), f32([7, 8, 9])
    for n in (0, 2, 5, 6):
        results = [result.tolist() for result in main(x, y, np.int32(2), np.int32(n))]
        assert results == [[1, 2], x[:n].tolist(), [7, 8, 9, 0, 0, 0][:n]]
    with pytest.raises(comp.Error, match="0:7 of an extent of 6"):
        main(x, y, np.int32(2), np.int32(7))


@pytest.mark.parametrize(
    ("shape", "dim", "count", "dynamic"),
    [((1,), 0, 70, ()), ((100,), 0, 20, ()), ((40, 1), 1, 30, ()), ((2, 9), 0, 12, (0,)), ((5, 2), 1, 12, (0,))],
)
def test_many_pieces_are_concatenated(target, shape, dim, count, dynamic):
    def type_of(array):
        return f"tensor<{''.join('?x' if d in dynamic else f'{n}x' for d, n in enumerate(array.shape))}complex<f32>>"

    shapes = [[n * (i % 3) if d == dim else n for d, n in enumerate(shape)] for i in range(count)]
    pieces = [(rng.random(each) + 1j * rng.random(each)).astype("F") for each in shapes]
    whole, names = np.concatenate(pieces, dim), [f"%a{i}" for i in range(count)]
    types = [type_of(piece) for piece in pieces]
    source = f"""func.func @main({", ".join(map("{}: {}".format, names, types))}) -> {type_of(whole)} {{
      %r = stablehlo.concatenate {", ".join(names)}, dim = {dim} : ({", ".join(types)}) -> {type_of(whole)}
      return %r : {type_of(whole)}
    }}"""
    np.testing.assert_array_equal(comp.compile(source, target)["main"](*pieces), whole)
