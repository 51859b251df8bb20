"""The plugin's calls inside programs, and what they leave of SciPy."""

import subprocess
import sys

import numpy as np
import pytest

import comp

CHOLESKY = """func.func @main(%a: tensor<?x?x?xf64>) -> (tensor<?x?x?xf64>, tensor<?xi32>) {
  %t = stablehlo.transpose %a, dims = [0, 2, 1] : (tensor<?x?x?xf64>) -> tensor<?x?x?xf64>
  %0:2 = stablehlo.custom_call @lapack_dpotrf_ffi(%t) {mhlo.backend_config = {uplo = 76 : ui8}}
      : (tensor<?x?x?xf64>) -> (tensor<?x?x?xf64>, tensor<?xi32>)
  return %0#0, %0#1 : tensor<?x?x?xf64>, tensor<?xi32>
}"""

SPARSE = """func.func @main(%values: tensor<?x{t}>, %starts: tensor<?x{i}>, %columns: tensor<?x{i}>,
    %x: tensor<{s}x{t}>) -> tensor<{s}x{t}> {{
  stablehlo.custom_call @dce_sink(%x) {{has_side_effect = true}} : (tensor<{s}x{t}>) -> ()
  %0 = stablehlo.custom_call @cpu_csr_sparse_dense_ffi(%values, %starts, %columns, %x)
      : (tensor<?x{t}>, tensor<?x{i}>, tensor<?x{i}>, tensor<{s}x{t}>) -> tensor<{s}x{t}>
  return %0 : tensor<{s}x{t}>
}}"""


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_shapes_may_change_from_call_to_call(target):
    main = comp.compile(CHOLESKY, target)["main"]
    for batch, n in [(300, 3), (0, 4), (3, 30)]:
        a = np.random.default_rng(0).normal(size=(batch, n, n))
        a = a @ a.swapaxes(1, 2) + np.eye(n)
        factor, info = main(np.triu(a))
        np.testing.assert_allclose(factor, np.linalg.cholesky(a), atol=1e-12)
        assert info.tolist() == [0] * batch
    with pytest.raises(comp.Error, match=r":3:\d+: error: .*float64\[1, 3, 2\].*do not agree"):
        main(np.ones((1, 2, 3)))


@pytest.mark.parametrize("width", [(), (43,)])
@pytest.mark.parametrize(
    ("type", "dtype", "index"), [("f32", "f4", "i32"), ("i64", "i8", "i64"), ("complex<f64>", "c16", "i32")]
)
def test_a_sparse_product_ignores_entries_outside_the_matrix(width, type, dtype, index):
    main = comp.compile(SPARSE.format(t=type, i=index, s="x".join("?" * (1 + len(width)))))["main"]
    rng = np.random.default_rng(0)
    a = (rng.integers(-3, 4, (50, 600)) * (rng.random((50, 600)) < np.linspace(0, 1, 50)[:, None])).astype(dtype)
    x = rng.integers(-3, 4, (600, *width)).astype(dtype)
    rows, columns = np.nonzero(a)
    values, starts = a[rows, columns], np.searchsorted(rows, range(51))
    a[rows[:2], columns[:2]], columns[:2], starts[-1] = 0, (600, -1), starts[-1] + 9
    indices = [each.astype(f"int{index[1:]}") for each in (starts, columns)]
    assert np.array_equal(main(values, *indices, x), a @ x)
    with pytest.raises(comp.Error, match="needs values, row starts and columns"):
        main(values[1:], *indices, x)


def test_scipy_works_as_before_afterwards():
    script = f"""
import ctypes, sys, numpy as np, comp
main = comp.compile({CHOLESKY!r})["main"]
assert "scipy.linalg" not in sys.modules
import scipy.linalg
threads = getattr(ctypes.CDLL(scipy.linalg.cython_lapack.__file__), "scipy_openblas_get_num_threads", lambda: 0)
before = threads()
a = 4 * np.eye(40)
assert np.array_equal(main(a[None])[0][0], scipy.linalg.cholesky(a)) and threads() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
