"""Generated factorisations and solves give what LAPACK gives, in each workspace. The target vmla calls LAPACK."""

import itertools

import numpy as np
import pytest

import comp
import comp_llvm

NAMES = {"float32": "f32", "float64": "f64", "int32": "i32"}
BATCHES = [(), (3,), (5, 7)]
rng = np.random.default_rng(0)
cases = pytest.mark.parametrize(
    ("batch", "n", "dtype"),
    [(batch, n, "fd"[(i + n) % 2]) for i, batch in enumerate(BATCHES) for n in (1, 2, 3, 11)] + [((), 37, "d")],
    ids=str,
)


def tensor(shape, dtype):
    return f"tensor<{''.join(f'{extent}x' for extent in shape)}{NAMES[np.dtype(dtype).name]}>"


def lapack(name, arrays, results, used=None, **options):
    """A program around one call, as JAX writes it. A result is a shape and a type."""
    config = ", ".join(
        f"{key} = {str(value).lower() if isinstance(value, bool) else f'{ord(value)} : ui8'}"
        for key, value in options.items()
    )
    given, made = [tensor(a.shape, a.dtype) for a in arrays], [tensor(*result) for result in results]
    used = used or range(len(made))
    returned = ", ".join(made[i] for i in used)
    return f"""
    func.func @main({", ".join(f"%a{i}: {each}" for i, each in enumerate(given))}) -> ({returned}) {{
      %r:{len(made)} = stablehlo.custom_call @lapack_{"sd"[arrays[0].itemsize // 8]}{name}_ffi(
        {", ".join(f"%a{i}" for i in range(len(given)))}) {{mhlo.backend_config = {{{config}}}}}
        : ({", ".join(given)}) -> ({", ".join(made)})
      return {", ".join(f"%r#{i}" for i in used)} : {returned}
    }}"""


def both(source, arrays, **options):
    programs = comp.compile(source, target_pipeline="cpu-guarded", **options), comp.compile(source, "vmla")
    assert ["lapack_" in program.disassemble() for program in programs] == [False, True]
    results = [program["main"](*arrays) for program in programs]
    return [each if isinstance(each, tuple) else (each,) for each in results]


def check(name, arrays, results, used=None, cpu=None, **options):
    got, wanted = both(lapack(name, arrays, results, used, **options), arrays, cpu=cpu)
    for x, y in zip(got, wanted, strict=True):
        assert x.dtype == y.dtype
        tolerance = 0 if x.dtype.kind == "i" else 100 * np.finfo(x.dtype).eps * np.abs(y).max()
        np.testing.assert_allclose(x, y, rtol=0, atol=tolerance)
    return got


def draw(dtype, *shape):
    return rng.normal(size=shape).astype(dtype)


def definite(dtype, batch, n):
    a = draw(dtype, *batch, n, n)
    return a @ a.mT + n * np.eye(n, dtype=dtype)


def getrf(a, **options):
    batch = a.shape[:-2]
    return check("getrf", [a], [(a.shape, a.dtype), ((*batch, min(a.shape[-2:])), "i"), (batch, "i")], **options)


def geqrf(a):
    return check("geqrf", [a], [(a.shape, a.dtype), ((*a.shape[:-2], min(a.shape[-2:])), a.dtype)])


@cases
def test_lu(batch, n, dtype):
    getrf(draw(dtype, *batch, n, n + (-1, 0, 1)[n % 3] + (n == 1)))


@pytest.mark.parametrize("cpu", ["x86-64-v2", "x86-64-v3"])
@pytest.mark.parametrize("batch", [(), (19,)])
def test_narrower_vectors(cpu, batch):
    if not comp_llvm.describe(None).is_x86:
        pytest.skip("needs x86-64")
    getrf(draw("f", *batch, 11, 11), cpu=cpu)
    a = definite("f", batch, 29 if batch else 55)
    check("potrf", [a], [(a.shape, "f"), (batch, "i")], cpu=cpu, uplo="L")


@pytest.mark.parametrize("n", [3, 9])
def test_lu_goes_on_past_a_zero_pivot_and_takes_the_first_of_equal_ones(n):
    a = np.sign(draw("d", 9, n, n)) * np.tri(n)
    a[::2, :, 1] = 0
    assert getrf(a)[2].tolist() == [2, 0] * 4 + [2]
    assert getrf(a[0])[2] == 2


@cases
def test_cholesky_leaves_the_other_triangle(batch, n, dtype):
    a = definite(dtype, batch, n) + np.triu(draw(dtype, n, n), 1) / 8
    check("potrf", [a], [(a.shape, dtype), (batch, "i")], uplo="LU"[n % 2])


@pytest.mark.parametrize(("batch", "n"), [((9,), 3), ((9,), 12), ((1,), 12), ((1,), 150)])
def test_cholesky_says_where_it_failed(batch, n):
    a = definite("d", batch, n)
    a[0, n - 2, n - 2] = -1
    (factor, info), (_, wanted) = both(lapack("potrf", [a], [(a.shape, "d"), (batch, "i")], uplo="U"), [a])
    assert info.tolist() == wanted.tolist() == [n - 1] + [0] * (batch[0] - 1)
    assert np.isnan(factor[0, -1, -1]) and np.isfinite(factor[1:]).all()


@pytest.mark.parametrize(("side", "uplo", "trans_x", "diag"), list(itertools.product("LR", "LU", "NT", "NU")))
def test_triangular_solve_reads_only_its_triangle(side, uplo, trans_x, diag):
    for batch, n, columns in [((9,), 3, 2), ((9,), 10, 1), ((), 13, 3), ((), 77, 41), ((), 50, 1)]:
        a = draw("d", *batch, n, n) / n + np.eye(n)
        b = draw("d", *batch, *((n, columns) if side == "L" else (columns, n)))
        inside = np.tri(n, k=-(diag == "U"), dtype=bool)
        a = np.where(inside if uplo == "L" else inside.T, a, np.nan)
        check("trsm", [a, b], [(b.shape, "d")], side=side, uplo=uplo, trans_x=trans_x, diag=diag)


@cases
def test_tridiagonal_solve_pivots(batch, n, dtype):
    below, diagonal, above = draw(dtype, 3, *batch, n) / 8
    pairs = n // 2 * 2  # Blocks of two rows that are close to a permutation are well conditioned, and need pivots.
    below[..., 1:pairs:2] += 2
    above[..., 0:pairs:2] += 2
    diagonal[..., pairs:] += 2
    below[..., 0] = above[..., -1] = np.nan
    arrays = [below, diagonal, above, draw(dtype, *batch, n, 1 + n % 3)]
    check("gtsv", arrays, [*((a.shape, dtype) for a in arrays), (batch, "i")], used=[3, 4])


def test_tridiagonal_solve_says_where_it_failed():
    arrays = [np.zeros((4, 4)), 1 - np.eye(4), np.ones((4, 4)), np.ones((4, 4, 1))]
    (info,) = check("gtsv", arrays, [*((a.shape, "d") for a in arrays), ((4,), "i")], used=[4])
    assert info.tolist() == [1, 2, 3, 4]


@cases
def test_qr_and_its_reflectors(batch, n, dtype):
    packed, factors = geqrf(draw(dtype, *batch, n + 1, n))
    check("orgqr", [packed, factors], [(packed.shape, dtype)])
    left, transpose = n > 2, bool(n % 2) != bool(batch)
    c = draw(dtype, *batch, *((n + 1, 3) if left else (3, n + 1)))
    check("ormqr", [packed, factors, c], [(c.shape, dtype)], left=left, transpose=transpose)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_qr_of_wide_triangular_and_badly_scaled_matrices(scale):
    a = draw("f", 9, 3, 5) * np.float32(scale)
    a[0], a[1] = np.triu(a[0]), 0
    packed, factors = geqrf(a)
    assert not factors[:2].any()
    np.testing.assert_allclose(np.triu(packed) / scale, np.linalg.qr(a.astype("d"), "r") / scale, atol=1e-5)


def syevd(a, uplo="L"):
    return lapack(
        "syevd", [a], [(a.shape, a.dtype), (a.shape[:-1], a.dtype), (a.shape[:-2], "i")], [1, 2], mode="V", uplo=uplo
    )


@pytest.mark.parametrize(("batch", "n"), [((), 1), ((), 2), ((), 4), ((3,), 5), ((40,), 3), ((40,), 12)])
@pytest.mark.parametrize("dtype", "fd")
def test_eigenvalues(batch, n, dtype):
    a = draw(dtype, *batch, n, n)
    if batch:
        a[0], a[1], a[2] = np.eye(n), 1, 1 - np.eye(n)
        a *= np.geomspace(1e-30, 1e30, batch[0], dtype=dtype)[:, None, None]
    (got, info), (wanted, _) = both(syevd(a, "LU"[n % 2]), [a])
    assert (abs(got - wanted) <= 20 * np.finfo(dtype).eps * abs(wanted).max(-1, keepdims=True)).all() and not info.any()


def test_eigenvalues_do_not_depend_on_their_neighbours():
    a = draw("d", 8, 5, 5)
    main = comp.compile(syevd(a))["main"]
    before = main(a)[0]
    a[1, 3, 0], a[2, 0, 0], a[3] = np.nan, np.inf, np.eye(5)
    after = main(a)[0]
    assert np.isnan(after[1:3]).all() and (after[3] == 1).all() and (after[4:] == before[4:]).all()


def test_eigenvectors_and_calls_that_jax_would_not_write_are_left_to_lapack():
    a = draw("d", 3, 3)
    vectors = lapack("syevd", [a], [(a.shape, "d"), ((3,), "d"), ((), "i")], mode="V", uplo="L")
    no_option = lapack("potrf", [a], [(a.shape, "d"), ((), "i")])
    assert "lapack_" in comp.compile(vectors).disassemble()
    with pytest.raises(comp.Error, match="uplo"):
        comp.compile(no_option)["main"](a)


def exchanges(trips=4, first=0, put="%here", start="stablehlo.iota dim = 0"):
    """JAX's loop from pivots to a permutation, or one that differs from it a little."""
    return f"""
    func.func @main(%a: tensor<4x4xf32>) -> tensor<4xi32> {{
      %lu:3 = stablehlo.custom_call @lapack_sgetrf_ffi(%a) {{mhlo.backend_config = {{}}}}
        : (tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4xi32>, tensor<i32>)
      %ones = stablehlo.constant dense<1> : tensor<4xi32>
      %pivots = stablehlo.subtract %lu#1, %ones : tensor<4xi32>
      %start = {start} : tensor<4xi32>
      %first = stablehlo.constant dense<{first}> : tensor<i32>
      %r:2 = stablehlo.while(%i = %first, %rows = %start) : tensor<i32>, tensor<4xi32> cond {{
        %end = stablehlo.constant dense<{trips}> : tensor<i32>
        %more = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      }} do {{
        %pivot = stablehlo.dynamic_slice %pivots, %i, sizes = [1] : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
        %j = stablehlo.reshape %pivot : (tensor<1xi32>) -> tensor<i32>
        %here = stablehlo.dynamic_slice %rows, %i, sizes = [1] : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
        %there = stablehlo.dynamic_slice %rows, %j, sizes = [1] : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
        %half = stablehlo.dynamic_update_slice %rows, %there, %i
          : (tensor<4xi32>, tensor<1xi32>, tensor<i32>) -> tensor<4xi32>
        %whole = stablehlo.dynamic_update_slice %half, {put}, %j
          : (tensor<4xi32>, tensor<1xi32>, tensor<i32>) -> tensor<4xi32>
        %one = stablehlo.constant dense<1> : tensor<i32>
        %next = stablehlo.add %i, %one : tensor<i32>
        stablehlo.return %next, %whole : tensor<i32>, tensor<4xi32>
      }}
      return %r#1 : tensor<4xi32>
    }}"""


@pytest.mark.parametrize(
    "change", [{}, {"trips": 2}, {"first": 1}, {"put": "%pivot"}, {"start": "stablehlo.constant dense<[1, 0, 2, 3]>"}]
)
def test_only_the_loop_that_exchanges_as_lu_did_is_replaced(change):
    a, source = np.roll(np.eye(4, dtype="f"), 1, axis=0), exchanges(**change)
    np.testing.assert_array_equal(*both(source, [a]))
    assert (comp.compile(source).disassemble().count("invoke cpu.dispatch") == 1) == (not change)


@pytest.mark.parametrize("batch", [(), (3,), (4, 250)])
def test_a_filter_written_in_jax_is_a_few_kernels(batch):
    jax = pytest.importorskip("jax")
    linalg = jax.numpy.linalg

    def step(p, noise):
        gain = linalg.solve(p + noise @ noise.mT + np.eye(3), p)
        factor = linalg.cholesky(gain @ gain.mT + np.eye(3))
        return factor @ factor.mT, (linalg.eigvalsh(p), linalg.slogdet(factor)[1], linalg.qr(noise)[0])

    arrays = definite("f", batch, 3), draw("f", 5, *batch, 3, 3)
    function = jax.jit(lambda p, noises: jax.lax.scan(step, p, noises))
    source = function.lower(*arrays).as_text()
    program = comp.compile(source)
    assert "lapack_" not in program.disassemble() and program.disassemble().count("invoke") < 16
    for got, wanted in zip(program["main"](*arrays), jax.tree.leaves(function(*arrays)), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize("shape", [(3, 3), (9, 5, 4), (2, 6, 3, 3)])
def test_the_loop_that_jax_writes_after_lu_is_replaced(shape):
    jax = pytest.importorskip("jax")
    function, a = jax.jit(lambda a: jax.lax.linalg.lu(a)[2]), draw("f", *shape)
    program = comp.compile(function.lower(a).as_text())
    assert "scatter" not in program.disassemble() and "loop" not in program.disassemble()
    assert "joined" not in program.disassemble()
    np.testing.assert_array_equal(program["main"](a), function(a))
