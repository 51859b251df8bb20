"""Each routine through the custom call that JAX emits for it, against the identity that defines it."""

import numpy as np
import pytest

import comp
from comp.program import ArraySpec, CustomCall
from comp_lapack.batching import run

DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
LOWER = {"uplo": ord("L")}
pytestmark = pytest.mark.parametrize("prefix", DTYPES)


def call(name, operands, results, **config):
    specs = [ArraySpec((2, *shape), np.dtype(dtype)) for shape, dtype in results]
    before = [operand.copy() for operand in operands]
    found = run(CustomCall(f"lapack_{name}_ffi", config, specs), *operands)
    assert [(array.shape, array.dtype) for array in found] == [(spec.shape, spec.dtype) for spec in specs]
    np.testing.assert_equal(list(operands), before)
    return found


def matrices(prefix, rows, columns):
    real, imaginary = np.random.default_rng(0).normal(size=(2, 2, rows, columns))
    return (real + 1j * imaginary if prefix in "cz" else real).astype(DTYPES[prefix])


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=200 * np.finfo(actual.dtype).eps)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def test_lu_counts_pivots_from_one(prefix):
    a = matrices(prefix, 3, 3)
    lu, pivots, _ = call(f"{prefix}getrf", [a], [((3, 3), a.dtype), ((3,), "i4"), ((), "i4")])
    for matrix, rows in zip(a, pivots - 1):
        for i, j in enumerate(rows):
            matrix[[i, j]] = matrix[[j, i]]
    close((np.tril(lu, -1) + np.eye(3, dtype=a.dtype)) @ np.triu(lu), a)


def test_cholesky_reports_each_matrix(prefix):
    a = matrices(prefix, 3, 5)
    a = a @ adjoint(a)
    a[1] *= -1
    factor, info = call(f"{prefix}potrf", [a], [((3, 3), a.dtype), ((), "i4")], **LOWER)
    assert info.tolist() == [0, 1]
    close(np.tril(factor[0]) @ adjoint(np.tril(factor[0])), a[0])


def test_triangular_solve_on_the_right(prefix):
    a, b = matrices(prefix, 3, 3), matrices(prefix, 4, 3)
    options = {"side": ord("R"), "trans_x": ord("C"), "diag": ord("U"), **LOWER}
    (x,) = call(f"{prefix}trsm", [a, b], [((4, 3), a.dtype)], **options)
    close(x @ adjoint(np.tril(a, -1) + np.eye(3, dtype=a.dtype)), b)


def test_qr(prefix):
    a = matrices(prefix, 5, 3)
    packed, tau = call(f"{prefix}geqrf", [a], [((5, 3), a.dtype), ((3,), a.dtype)])
    (q,) = call(prefix + ("ungqr" if prefix in "cz" else "orgqr"), [packed, tau], [((5, 3), a.dtype)])
    close(q @ np.triu(packed[:, :3]), a)


def test_hermitian_eigenvectors(prefix):
    a = matrices(prefix, 4, 4)
    a += adjoint(a)
    results = [((4, 4), a.dtype), ((4,), a.real.dtype), ((), "i4")]
    v, w, _ = call(prefix + ("heevd" if prefix in "cz" else "syevd"), [np.tril(a)], results, mode=ord("V"), **LOWER)
    close(a @ v, v * w[:, None])


def test_eigenvectors_in_conjugate_pairs(prefix):
    a = matrices(prefix, 5, 5)
    vectors, values = ((5, 5), np.result_type(a, np.complex64)), [((5,), a.dtype)] * (1 if prefix in "cz" else 2)
    options = {"compute_left": ord("N"), "compute_right": ord("V")}
    *parts, _, v, _ = call(f"{prefix}geev", [a], [*values, vectors, vectors, ((), "i4")], **options)
    w = parts[0] if prefix in "cz" else parts[0] + 1j * parts[1]
    assert w.imag.any()
    close(a @ v, v * w[:, None])


def test_svd_flags_a_matrix_that_is_not_finite(prefix):
    a = matrices(prefix, 5, 3)
    a[0, 0, 0] = np.inf
    results = [((5, 3), a.dtype), ((3,), a.real.dtype), ((5, 3), a.dtype), ((3, 3), a.dtype), ((), "i4")]
    _, s, u, vt, info = call(f"{prefix}gesdd", [a], results, mode=ord("S"))
    assert info.tolist() == [-4, 0]
    close(u[1] * s[1] @ vt[1], a[1])


def test_a_missing_option_is_named(prefix):
    with pytest.raises(comp.Error, match="needs the option 'uplo'"):
        call(f"{prefix}potrf", [matrices(prefix, 2, 2)], [((2, 2), DTYPES[prefix]), ((), "i4")])
