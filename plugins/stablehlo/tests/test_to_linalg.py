"""Runs the lowerings that depend on structure, against NumPy."""

import numpy as np
import pytest

import comp

pytest.importorskip("comp_hal_cpu")

F, B, I = "tensor<f32>", "tensor<i1>", "tensor<i32>"  # noqa: E741
SPELLING = {"float32": "f32", "int32": "i32", "uint8": "ui8", "uint32": "ui32", "uint64": "ui64", "int64": "i64"}
SPELLING |= {"complex64": "complex<f32>", "float64": "f64"}
rng = np.random.default_rng(0)


def type_of(array, dynamic=False):
    extents = ["?" if dynamic and not dim else extent for dim, extent in enumerate(array.shape)]
    return f"tensor<{''.join(f'{extent}x' for extent in extents)}{SPELLING[array.dtype.name]}>"


def check(op, arguments, expected, before="", dynamic=False, target="cpu"):
    """`op` is in the generic form, on %x0, %x1, ..., without its signature."""
    takes, gives = (
        [type_of(array, dynamic and array.ndim > 1) for array in arrays] for arrays in (arguments, expected)
    )
    parameters = ", ".join(f"%x{i}: {type}" for i, type in enumerate(takes))
    source = f"""func.func @main({parameters}) -> ({", ".join(gives)}) {{
      {before}
      %r:{len(gives)} = {op} : ({", ".join(takes)}) -> ({", ".join(gives)})
      return {", ".join(f"%r#{i}" for i in range(len(gives)))} : {", ".join(gives)}
    }}"""
    results = comp.compile(source, target)["main"](*arguments)
    for got, wanted in zip(results if len(expected) > 1 else [results], expected, strict=True):
        if wanted.dtype.kind in "fc":
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)
        else:
            np.testing.assert_array_equal(got, wanted)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


# Each way leaves %same equal to %b.
DETOURS = {
    "captured": f"%same = stablehlo.multiply %b, %one : {F}",
    "tensors": f"""%wide = stablehlo.broadcast_in_dim %b, dims = [] : ({F}) -> tensor<3xf32>
      %same = stablehlo.reduce(%wide init: %b) applies stablehlo.maximum across dimensions = [0]
        : (tensor<3xf32>, {F}) -> {F}""",
    "branch": f"""%p = stablehlo.compare LT, %b, %one : ({F}, {F}) -> {B}
      %same = "stablehlo.if"(%p) ({{ %m = stablehlo.minimum %b, %one : {F}  stablehlo.return %m : {F} }},
        {{ %m = stablehlo.maximum %b, %one : {F}  stablehlo.return %m : {F} }}) : ({B}) -> {F}""",
}
ONE = f"""%c = stablehlo.constant dense<1.0> : {F}
  %one = stablehlo.optimization_barrier %c : {F}"""


def region(detour, last, gives=F):
    return f"{{ ^bb0(%a: {F}, %b: {F}): {DETOURS[detour]} \n %out = {last} \n stablehlo.return %out : {gives} }}"


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("detour", DETOURS)
class TestAnyRegion:
    def adding(self, detour):
        return region(detour, f"stablehlo.add %a, %same : {F}")

    def test_reduce(self, detour, dynamic):
        x, op = floats(3, 4, 5), f'"stablehlo.reduce"(%x0, %x1) ({self.adding(detour)}) {{dimensions = array<i64: 1>}}'
        check(op, [x, np.float32(0)], [x.sum(1)], ONE, dynamic)

    def test_scatter(self, detour, dynamic):
        x, rows, updates = floats(3, 2), np.int32([2, -1, 0, 2, 3]), floats(5, 2)
        numbers = "update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]"
        op = f"""\"stablehlo.scatter"(%x0, %x1, %x2) ({self.adding(detour)})
          {{scatter_dimension_numbers = #stablehlo.scatter<{numbers}, index_vector_dim = 1>}}"""
        expected = x + [updates[2], [0, 0], updates[0] + updates[3]]
        check(op, [x, rows, updates], [expected.astype(np.float32)], ONE, dynamic)

    def test_sort(self, detour, dynamic):
        x, less = floats(11, 2), region(detour, f"stablehlo.compare LT, %a, %same : ({F}, {F}) -> {B}", B)
        check(f'"stablehlo.sort"(%x0) ({less}) {{dimension = 0}}', [x], [np.sort(x, 0)], ONE, dynamic)

    def test_select_and_scatter(self, detour, dynamic):
        x, source = floats(3, 4), floats(3, 1)
        larger = region(detour, f"stablehlo.compare GE, %a, %same : ({F}, {F}) -> {B}", B)
        op = f"""\"stablehlo.select_and_scatter"(%x0, %x1, %x2) ({larger}, {self.adding(detour)})
          {{window_dimensions = array<i64: 1, 4>}}"""
        check(op, [x, source, np.float32(0)], [(x == x.max(1, keepdims=True)) * source], ONE, dynamic)


def test_sorts_by_two_keys_in_opposite_directions():
    major, minor = rng.integers(0, 4, 70).astype(np.uint8) * 80, floats(70)
    u = "tensor<ui8>"
    op = f"""\"stablehlo.sort"(%x0, %x1) ({{ ^bb0(%a: {u}, %b: {u}, %c: {F}, %d: {F}):
      %0 = stablehlo.compare GT, %b, %a : ({u}, {u}) -> {B}
      %1 = stablehlo.compare EQ, %a, %b : ({u}, {u}) -> {B}
      %2 = stablehlo.compare GT, %c, %d : ({F}, {F}) -> {B}
      %3 = stablehlo.and %1, %2 : {B}
      %4 = stablehlo.or %0, %3 : {B}
      stablehlo.return %4 : {B} }})"""
    order = np.lexsort((-minor, major))
    check(op, [major, minor], [major[order], minor[order]])


@pytest.mark.parametrize("init", [0, 1])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_cumulative_window_counts_its_padding(init, reverse):
    x = floats(40)
    op = f"""\"stablehlo.reduce_window"(%x0, %init) ({{ ^bb0(%a: {F}, %b: {F}):
      %0 = stablehlo.add %a, %b : {F}
      stablehlo.return %0 : {F} }})
      {{window_dimensions = array<i64: 40>, padding = dense<[{[0, 39] if reverse else [39, 0]}]> : tensor<1x2xi64>}}"""
    source = f"""func.func @main(%x0: tensor<40xf32>) -> tensor<40xf32> {{
      %init = stablehlo.constant dense<{init}.0> : {F}
      %r = {op} : (tensor<40xf32>, {F}) -> tensor<40xf32>
      return %r : tensor<40xf32>
    }}"""
    flip = slice(None, None, -1 if reverse else 1)
    expected = (np.cumsum(x[flip]) + init * np.arange(40, 0, -1))[flip]
    np.testing.assert_allclose(comp.compile(source)["main"](x), expected, atol=1e-4)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("lower", [False, True])
def test_cholesky_reads_one_triangle(lower, dynamic):
    m = (floats(2, 5, 5) + 1j * floats(2, 5, 5)).astype(np.complex64)
    a = m @ m.conj().swapaxes(1, 2) + np.eye(5, dtype=np.float32)
    factor = np.linalg.cholesky(a, upper=not lower)
    a[:, ~np.tri(5, dtype=bool) if lower else np.tri(5, k=-1, dtype=bool)] = np.nan
    check(f'"stablehlo.cholesky"(%x0) {{lower = {str(lower).lower()}}}', [a], [factor], dynamic=dynamic)


@pytest.mark.parametrize("transpose", ["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"])
@pytest.mark.parametrize(("left", "lower"), [(True, True), (True, False), (False, True), (False, False)])
def test_triangular_solve(left, lower, transpose):
    a, x = (floats(4, 4) + 1j * floats(4, 4) + 4 * np.eye(4)).astype(np.complex64), floats(4, 4).astype(np.complex64)
    used = np.tril(a) if lower else np.triu(a)
    used = {"NO_TRANSPOSE": used, "TRANSPOSE": used.T, "ADJOINT": used.conj().T}[transpose]
    flags = f"left_side = {left}, lower = {lower}, unit_diagonal = false".lower()
    op = f'"stablehlo.triangular_solve"(%x0, %x1) {{{flags}, transpose_a = #stablehlo<transpose {transpose}>}}'
    check(op, [a, used @ x if left else x @ used], [x])


@pytest.mark.parametrize("contracting", [False, True])
def test_ragged_dot(contracting):
    lhs, sizes, rows = floats(6, 6), np.int32([2, 0, 3]), [slice(0, 2), slice(2, 2), slice(2, 5)]
    if contracting:
        rhs, numbers = floats(6, 4), "[0], lhs_ragged_dimensions = [1]"
        expected = np.stack([lhs[:, part] @ rhs[part] for part in rows])
    else:
        rhs, numbers = floats(3, 6, 4), "[1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]"
        expected = np.concatenate([*(lhs[part] @ w for part, w in zip(rows, rhs, strict=True)), 0 * rhs[0, :1]])
    numbers = f"#chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = {numbers}>"
    check(
        f'"chlo.ragged_dot"(%x0, %x1, %x2) {{ragged_dot_dimension_numbers = {numbers}}}', [lhs, rhs, sizes], [expected]
    )


@pytest.mark.parametrize("target", ["cpu", "vmla"])
@pytest.mark.parametrize(
    ("algorithm", "state", "advanced", "bits"),
    [  # The known answers of Random123, for a key and a counter of all ones.
        ("THREE_FRY", [2**64 - 1] * 2, [2**64 - 1, 0], [0x1CB996FC, 0xBB002BE7]),
        ("PHILOX", [2**64 - 1] * 3, [2**64 - 1, 0, 0], [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    ],
)
def test_generators_give_the_known_answers(algorithm, state, advanced, bits, target):
    op = f'"stablehlo.rng_bit_generator"(%x0) {{rng_algorithm = #stablehlo<rng_algorithm {algorithm}>}}'
    check(op, [np.uint64(state)], [np.uint64(advanced), np.uint32(bits)], target=target)


def test_rng_has_the_distribution_asked_for():
    main = comp.compile(f"""func.func @main(%a: {F}, %b: {F}) -> (tensor<20000xf32>, tensor<20000xf32>) {{
      %shape = stablehlo.constant dense<20000> : tensor<1xi64>
      %0 = stablehlo.rng %a, %b, %shape, distribution = UNIFORM : ({F}, {F}, tensor<1xi64>) -> tensor<20000xf32>
      %1 = stablehlo.rng %a, %b, %shape, distribution = NORMAL : ({F}, {F}, tensor<1xi64>) -> tensor<20000xf32>
      return %0, %1 : tensor<20000xf32>, tensor<20000xf32>
    }}""")["main"]
    uniform, normal = main(np.float32(1), np.float32(3))
    assert 1 <= uniform.min() < 1.01 and 2.99 < uniform.max() < 3
    moments = [uniform.mean(), normal.mean(), normal.std(), np.corrcoef(uniform, normal)[0, 1]]
    np.testing.assert_allclose(moments, [2, 1, 3, 0], atol=0.07)


@pytest.mark.parametrize(("taps", "period", "low", "high"), [(4, 2, 2, 2), (3, 2, 1, 2), (2, 3, -1, 4), (5, 3, 6, -2)])
def test_a_transposed_convolution_keeps_an_infinity_to_its_own_windows(taps, period, low, high):
    x, w = floats(2, 7, 3), floats(taps, 3, 4)
    x[0, 3, 1] = np.inf
    spread = np.zeros((2, 16 + 6 * period + 1, 3), np.float32)
    spread[:, 8 : 9 + 6 * period : period] = x
    windows = np.lib.stride_tricks.sliding_window_view(spread[:, 8 - low : 9 + 6 * period + high], taps, 1)
    op = f"""\"stablehlo.convolution"(%x0, %x1) {{dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>,
      lhs_dilation = array<i64: {period}>, padding = dense<[[{low}, {high}]]> : tensor<1x2xi64>,
      feature_group_count = 1, batch_group_count = 1}}"""
    check(op, [x, w], [np.einsum("bpik,kio->bpo", windows, w)])


def test_a_gather_from_a_table_that_turns_out_empty_reads_nothing():
    numbers = "offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1"
    op = f"""\"stablehlo.gather"(%x0, %x1)
      {{dimension_numbers = #stablehlo.gather<{numbers}>, slice_sizes = array<i64: 0, 2>}}"""
    check(op, [floats(0, 2), np.int32([0, 5, -1])], [np.zeros((3, 2), np.float32)], dynamic=True)


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_rng_draws_anew_in_each_turn_of_nested_loops(target):
    def loop(name, state, body):
        return f"""%{name}:2 = stablehlo.while(%{name}i = %zero, %{name}x = {state}) : {I}, !table
          cond {{
            %go = stablehlo.compare LT, %{name}i, %three : ({I}, {I}) -> {B}
            stablehlo.return %go : {B}
          }} do {{
            {body}
            %{name}next = stablehlo.add %{name}i, %one : {I}
            stablehlo.return %{name}next, {"%a#1" if name == "b" else "%filled"} : {I}, !table
          }}"""

    draw = f"""%shape = stablehlo.constant dense<[1, 1, 4]> : tensor<3xi64>
      %drawn = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
        : ({F}, {F}, tensor<3xi64>) -> tensor<1x1x4xf32>
      %filled = stablehlo.dynamic_update_slice %ax, %drawn, %ai, %bi, %zero
        : (!table, tensor<1x1x4xf32>, {I}, {I}, {I}) -> !table"""
    source = f"""!table = tensor<3x3x4xf32>
    func.func @main(%table: !table, %low: {F}, %high: {F}) -> !table {{
      %zero = stablehlo.constant dense<0> : {I}
      %one = stablehlo.constant dense<1> : {I}
      %three = stablehlo.constant dense<3> : {I}
      {loop("b", "%table", loop("a", "%bx", draw))}
      return %b#1 : !table
    }}"""
    drawn = comp.compile(source, target)["main"](np.zeros((3, 3, 4), "f4"), np.float32(1), np.float32(2))
    assert len(np.unique(drawn)) == drawn.size
    assert drawn.min() >= 1 and drawn.max() < 2


def test_a_slice_of_a_scalar_reads_as_mlir_prints_it():
    source = f"""func.func @main(%x: {F}) -> {F} {{
      %0 = stablehlo.dynamic_slice %x, , sizes = [] : ({F}) -> {F}
      return %0 : {F}
    }}"""
    assert comp.compile(source)["main"](np.float32(3)) == 3


def test_a_ranked_broadcast_takes_its_extents_from_a_shape():
    op = '"shapex.ranked_broadcast_in_dim"(%x, %shape) {broadcast_dimensions = array<i64: 1>}'
    source = f"""!shape = !shapex.ranked_shape<[?,4]>
    func.func @main(%x: tensor<4xf32>, %y: tensor<?x4xf32>) -> tensor<?x4xf32> {{
      %shape = shapex.get_ranked_shape %y : tensor<?x4xf32> -> !shape
      %0 = {op} : (tensor<4xf32>, !shape) -> tensor<?x4xf32>
      %1 = stablehlo.add %0, %y : tensor<?x4xf32>
      return %1 : tensor<?x4xf32>
    }}"""
    x, y = floats(4), floats(3, 4)
    np.testing.assert_array_equal(comp.compile(source)["main"](x, y), x + y)


@pytest.mark.parametrize("steps", [1, 2, 5])
@pytest.mark.parametrize("toward", ["0x7F800000", "0xFF800000"])
def test_next_after_toward_an_infinity(toward, steps):
    limits = np.finfo(np.float32)
    x = np.float32([0, 1, limits.smallest_subnormal, 2 * limits.smallest_subnormal, limits.max, np.inf, np.nan])
    x, type = np.concatenate([x, -x]), "tensor<14xf32>"
    chain = "".join(f"%x{i + 1} = chlo.next_after %x{i}, %toward : {type}, {type} -> {type}\n" for i in range(steps))
    got = comp.compile(f"""func.func @main(%x0: {type}) -> {type} {{
      %toward = stablehlo.constant dense<{toward}> : {type}
      {chain} return %x{steps} : {type}
    }}""")["main"](x)
    with np.errstate(all="ignore"):
        for _ in range(steps):
            x = np.nextafter(x, np.uint32(int(toward, 16)).view(np.float32))
    np.testing.assert_array_equal(got, x)
    np.testing.assert_array_equal(np.signbit(got[x == 0]), np.signbit(x[x == 0]))
