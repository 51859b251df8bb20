"""Each routine through the custom call that JAX emits for it, against the identity that defines it."""

import ctypes
import itertools

import numpy as np
import pytest

import comp
from comp.program import ArraySpec, CustomCall
from comp.registry import default_registry
from comp_vm import threads

DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
COMPLEX_NAMES = {"orgqr": "ungqr", "ormqr": "unmqr", "syevd": "heevd", "sytrd": "hetrd"}
ORDERS = [1, 3, 20, 203]  # for plain loops, one call of LAPACK, and tiles
pytestmark = pytest.mark.parametrize("prefix", DTYPES)


@pytest.fixture(autouse=True)
def lapack_has_no_complaint(capfd):
    """It prints one for each parameter that it finds wrong."""
    yield
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == ""


def call(prefix, routine, operands, results, **config):
    """`results` has a letter for each type: the routine's own, real, complex or integer; and the rank of an item."""
    own = np.dtype(DTYPES[prefix])
    dtypes = {"t": own, "r": np.finfo(own).dtype, "c": np.result_type(own, np.complex64), "i": np.dtype("i4")}
    specs = [ArraySpec((2, *[None] * int(rank)), dtypes[type]) for type, rank in results.split()]
    short = COMPLEX_NAMES.get(routine, routine) if prefix in "cz" else routine
    name = routine if routine.endswith("_ffi") else f"lapack_{prefix}{short}_ffi"
    config = {key: ord(value) if isinstance(value, str) else value for key, value in config.items()}
    before = [operand.copy() for operand in operands]
    found = default_registry().custom_call(name)(CustomCall(name, config, specs), *operands)
    np.testing.assert_equal(list(operands), before)
    return found


def matrices(prefix, *shape, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, 2, *shape))
    return (real + 1j * imaginary if prefix in "cz" else real).astype(DTYPES[prefix])


def positive_definite(prefix, n):
    a = matrices(prefix, n, n + 2)
    return a @ adjoint(a) / n + np.eye(n, dtype=a.dtype)


def close(actual, expected):
    scale = np.abs(expected).max(initial=1) * (20 + max(actual.shape))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2 * scale * np.finfo(actual.dtype).eps)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def diagonals(values, offset=0):
    return np.stack([np.diag(row, offset) for row in values])


@pytest.mark.parametrize(("m", "n"), [*zip(ORDERS, ORDERS), (5, 3), (3, 5), (30, 17), (270, 200), (200, 330)])
def test_lu_counts_pivots_from_one_and_names_the_first_zero(prefix, m, n):
    a, k = matrices(prefix, m, n), min(m, n)
    a[1, :, k - 1] = 0
    lu, pivots, info = call(prefix, "getrf", [a], "t2 i1 i0")
    assert info.tolist() == [0, k]
    for matrix, rows in zip(a, pivots - 1):
        for i, j in enumerate(rows):
            matrix[[i, j]] = matrix[[j, i]]
    assert np.abs(np.tril(lu, -1)).max() < 1.5
    close((np.tril(lu, -1)[..., :k] + np.eye(m, k, dtype=a.dtype)) @ np.triu(lu)[:, :k], a)


@pytest.mark.parametrize("n", ORDERS)
@pytest.mark.parametrize("uplo", "LU")
def test_cholesky_reads_one_triangle_and_reports_each_matrix(prefix, n, uplo):
    a, keep = positive_definite(prefix, n), np.tril if uplo == "L" else np.triu
    a[1, n // 2, n // 2] = -1
    factor, info = call(prefix, "potrf", [keep(a)], "t2 i0", uplo=uplo)
    assert info.tolist() == [0, n // 2 + 1]
    close(factor[0] @ adjoint(factor[0]) if uplo == "L" else adjoint(factor[0]) @ factor[0], a[0])


@pytest.mark.parametrize(("order", "count"), [(1, 1), (3, 4), (20, 9), (70, 1), (101, 150)])
def test_triangular_solves_with_every_option(prefix, order, count):
    a = matrices(prefix, order, order) / order + 2 * np.eye(order, dtype=DTYPES[prefix])
    for side, uplo, trans, diag, alphas in itertools.product("LR", "LU", "NTC", "NU", [[], [np.array(3, a.dtype)]]):
        b = matrices(prefix, *((order, count) if side == "L" else (count, order)), seed=1)
        (x,) = call(prefix, "trsm", [a, b, *alphas], "t2", side=side, uplo=uplo, trans_x=trans, diag=diag)
        t = np.tril(a) if uplo == "L" else np.triu(a)
        t = np.where(np.eye(order, dtype=bool), 1, t) if diag == "U" else t
        t = {"N": t, "T": t.swapaxes(1, 2), "C": adjoint(t)}[trans]
        close(t @ x if side == "L" else x @ t, b * (3 if alphas else 1))


@pytest.mark.parametrize("n", [1, 2, 9])
def test_tridiagonal_solves(prefix, n):
    below, diagonal, above = (matrices(prefix, n, seed=seed) for seed in range(3))
    b = matrices(prefix, n, 3)
    a = diagonals(below[:, 1:], -1) + diagonals(diagonal) + diagonals(above[:, :-1], 1)
    *_, x, info = call(prefix, "gtsv", [below, diagonal, above, b], "t1 t1 t1 t2 i0")
    assert not info.any()
    close(a @ x, b)
    close(a @ call(prefix, "tridiagonal_solve_perturbed_ffi", [below, diagonal, above, b], "t2")[0], b)


def test_a_perturbed_solve_of_a_singular_system_points_along_its_null_space(prefix):
    off, diagonal = np.full((2, 3), -1, DTYPES[prefix]), np.array([[1, 2, 1]] * 2, DTYPES[prefix])
    operands = [off, diagonal, off, matrices(prefix, 3, 1)]
    assert call(prefix, "gtsv", operands, "t1 t1 t1 t2 i0")[-1].tolist() == [3, 3]
    (x,) = call(prefix, "tridiagonal_solve_perturbed_ffi", operands, "t2")
    close(x / x[:, :1], np.ones_like(x))


@pytest.mark.parametrize(("m", "n"), [(5, 3), (200, 170)])
def test_qr(prefix, m, n):
    a, c = matrices(prefix, m, n), matrices(prefix, m, 2)
    packed, tau = call(prefix, "geqrf", [a], "t2 t1")
    (q,) = call(prefix, "orgqr", [packed, tau], "t2")
    close(q @ np.triu(packed[:, :n]), a)
    close(call(prefix, "ormqr", [packed, tau, c], "t2", left=True, transpose=True)[0][:, :n], adjoint(q) @ c)
    close(
        call(prefix, "ormqr", [packed, tau, adjoint(c)], "t2", left=False, transpose=False)[0][..., :n], adjoint(c) @ q
    )


def test_no_reflectors_make_the_identity(prefix):
    c = matrices(prefix, 4, 3)
    for a in (c, c[..., :0]):
        assert np.array_equal(call(prefix, "ormqr", [a, c[:, 0, :0], c], "t2", left=True, transpose=False)[0], c)
    assert np.array_equal(call(prefix, "orgqr", [c, c[:, 0, :0]], "t2")[0], [np.eye(4, 3)] * 2)


def test_pivoted_qr_holds_marked_columns_in_front(prefix):
    a = matrices(prefix, 5, 3) * np.array([1, 100, 10], np.float32)
    packed, order, tau = call(prefix, "geqp3", [a, np.int32([[0, 0, 0], [1, 0, 0]])], "t2 i1 t1")
    assert order.tolist() == [[2, 3, 1], [1, 2, 3]]
    (q,) = call(prefix, "orgqr", [packed, tau], "t2")
    close(q @ np.triu(packed[:, :3]), np.take_along_axis(a, order[:, None] - 1, 2))


@pytest.mark.parametrize("n", [1, 4, 40])
def test_hermitian_eigenvectors_and_tridiagonal_form(prefix, n):
    a = positive_definite(prefix, n)
    v, w, _ = call(prefix, "syevd", [np.tril(a)], "t2 r1 i0", mode="V", uplo="L")
    close(a @ v, v * w[:, None])
    _, d, e, _, _ = call(prefix, "sytrd", [np.triu(a)], "t2 r1 r1 t1 i0", uplo="U")
    close(np.linalg.eigvalsh(diagonals(d) + diagonals(e, -1)), w)


def test_eigenvectors_in_conjugate_pairs(prefix):
    a, values = matrices(prefix, 5, 5), "t1" if prefix in "cz" else "t1 t1"
    *parts, u, v, _ = call(prefix, "geev", [a], f"{values} c2 c2 i0", compute_left="V", compute_right="V")
    w = parts[0] if prefix in "cz" else parts[0] + 1j * parts[1]
    assert w.imag.any()
    close(a @ v, v * w[:, None])
    close(adjoint(u) @ a, w[..., None] * adjoint(u))
    alone = call(prefix, "geev", [a], f"{values} c2 c2 i0", compute_left="N", compute_right="N")
    close(np.sort(alone[0].real), np.sort(w.real))


def test_schur_and_hessenberg_forms(prefix):
    a, values = matrices(prefix, 6, 6), "t1" if prefix in "cz" else "t1 t1"
    form, vectors, *_ = call(prefix, "gees", [a], f"t2 t2 {values} i0 i0", mode="V", sort="N")
    assert not np.tril(form, -2).any()
    close(vectors @ form @ adjoint(vectors), a)
    packed, _, _ = call(prefix, "gehrd", [a], "t2 t1 i0", low=1, high=6)
    close(np.linalg.svd(np.triu(packed, -1)).S, np.linalg.svd(a).S)


@pytest.mark.parametrize("routine", ["gesdd", "gesvd"])
@pytest.mark.parametrize(("m", "n"), [(5, 3), (3, 5), (90, 30)])
def test_svd_flags_a_matrix_that_is_not_finite(prefix, routine, m, n):
    a, k = matrices(prefix, m, n), min(m, n)
    a[0, 0, 0] = np.inf
    for mode, shapes in {"S": [(m, k), (k, n)], "A": [(m, m), (n, n)]}.items():
        _, s, u, vt, info = call(prefix, routine, [a], "t2 r1 t2 t2 i0", mode=mode)
        assert (info.tolist(), [u.shape[1:], vt.shape[1:]]) == ([-4, 0], shapes)
        close(u[1, :, :k] * s[1] @ vt[1, :k], a[1])
    close(call(prefix, routine, [a], "t2 r1 t2 t2 i0", mode="N")[1][1], s[1])


def test_empty_matrices(prefix):
    lu, pivots, info = call(prefix, "getrf", [matrices(prefix, 0, 3)], "t2 i1 i0")
    assert (lu.shape, pivots.shape, info.tolist()) == ((2, 0, 3), (2, 0), [0, 0])
    assert call(prefix, "syevd", [matrices(prefix, 0, 0)], "t2 r1 i0", mode="V", uplo="L")[1].shape == (2, 0)


def test_the_bits_do_not_depend_on_the_threads(prefix):
    a = positive_definite(prefix, 330)

    def results(count):
        with threads.resized(count):
            solved = call(prefix, "trsm", [a, a], "t2", side="L", uplo="L", trans_x="N", diag="N")
            return [*call(prefix, "potrf", [a], "t2 i0", uplo="L"), *call(prefix, "getrf", [a], "t2 i1 i0"), *solved]

    for count in (2, 5):
        np.testing.assert_equal(results(count), results(1))


@pytest.mark.parametrize(
    ("routine", "shapes", "results", "config", "message"),
    [
        ("potrf", [(2, 2)], "t2 i0", {}, "needs the option 'uplo'"),
        ("potrf", [(2, 2)], "t2 i0", {"uplo": "X"}, "must be the code of L or U, got 88"),
        ("potrf", [(2, 3)], "t2 i0", {"uplo": "L"}, r"\[2, 2, 3\]\): their extents do not agree"),
        ("potrf", [(2, 2)], "t2 i1", {"uplo": "L"}, r"needs the results \(.*\[\?, n, n\], int32\[\?\]\)"),
        ("getrf", [(2, 2), (2, 2)], "t2 i1 i0", {}, "needs the operands"),
        ("orgqr", [(2, 3), (2,)], "t2", {}, "no more of those than rows"),
        ("ormqr", [(3, 1), (2,), (3, 3)], "t2", {"left": True, "transpose": True}, "more scales than reflectors"),
        ("gehrd", [(3, 3)], "t2 t1 i0", {"low": 1, "high": 4}, "'low' and 'high' must be rows"),
    ],
)
def test_what_does_not_fit_is_refused(prefix, routine, shapes, results, config, message):
    with pytest.raises(comp.Error, match=message):
        call(prefix, routine, [matrices(prefix, *shape) for shape in shapes], results, **config)
