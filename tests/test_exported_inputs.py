"""Libraries of programs that need other plugins than the export's own."""

import ctypes.util

import numpy as np
import pytest

import comp
from comp.testing import run_comp
from comp_export import export
from comp_export.testing import Library

EIGENVALUES = """func.func @main(%a: tensor<?x?xf64>) -> tensor<?xf64> {
  %0:3 = stablehlo.custom_call @lapack_dsyevd_ffi(%a) {mhlo.backend_config = {mode = 86 : ui8, uplo = 76 : ui8}}
    : (tensor<?x?xf64>) -> (tensor<?x?xf64>, tensor<?xf64>, tensor<i32>)
  return %0#1 : tensor<?xf64>
}"""
REPLICATED = """module attributes {mhlo.num_replicas = 2 : i32} {
  func.func @main(%x: tensor<2xf32>) -> tensor<4xf32> {
    %0 = "stablehlo.all_gather"(%x) {all_gather_dim = 0 : i64, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}
      : (tensor<2xf32>) -> tensor<4xf32>
    return %0 : tensor<4xf32>
  }
}"""


@pytest.mark.skipif(not ctypes.util.find_library("lapack"), reason="needs the system's LAPACK")
def test_a_large_lapack_call_links_the_systems_library_and_says_so(tmp_path):
    program = comp.compile(EIGENVALUES)
    made = export(program, tmp_path / "libeigen.so")
    assert "liblapack" in made.notes[0] and made.notes[0] in made.header.read_text()
    main, a = Library(made.library, program)["main"], np.random.default_rng(0).random((90, 90))
    np.testing.assert_allclose(main(a + a.T), np.linalg.eigvalsh(a + a.T), atol=1e-10)
    with pytest.raises(comp.Error, match=r"'lapack_dsyevd_ffi' failed on \(float64\[90, 3\]\): their extents do not"):
        main(a[:, :3])


def test_an_onnx_model_keeps_its_names_in_the_header(tmp_path):
    onnx = pytest.importorskip("onnx")
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[N, 2] pixels) => (float[N, 2] scores) '
    onnx.save(onnx.parser.parse_model(text + "{ scores = Relu(pixels) }"), tmp_path / "model.onnx")
    run_comp("export", tmp_path / "model.onnx", "-o", tmp_path / "libmodel.so")
    header = (tmp_path / "model.h").read_text()
    assert "arguments[0]  float32[?, 2]  float  pixels" in header and "float  scores" in header
    library = Library(tmp_path / "libmodel.so", comp.compile(tmp_path / "model.onnx"))
    assert library["main"]([[-1, 2]]).tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("target", "message"), [("cpu", "call 'hal.all_gather', which needs a channel"), ("vmla", "cannot export")]
)
def test_what_needs_python_is_refused(tmp_path, target, message):
    with pytest.raises(comp.Error, match=message):
        export(comp.compile(REPLICATED, target), tmp_path / "libmodel.so")
    assert not list(tmp_path.iterdir())
