"""What XLA reads beyond StableHLO's specification."""

import math

import numpy as np
import pytest

import comp

X = np.float32([[3, -1, 2], [0, 5, -4]])
PROGRAM = """
!x = tensor<2x3xf32>
func.func @main(%x: !x) -> (!x, tensor<3x2xf32>, tensor<2x2xi32>, tensor<2x2xf32>, tensor<2x2xf32>) {
  %token = mhlo.create_token : !mhlo.token
  %copy = mhlo.copy %x : !x
  %after = mhlo.add_dependency %copy, %token : (!x, !mhlo.token) -> !x
  mhlo.trace %after, "here" : !x
  %erf = "mhlo.fusion"(%after) ({
  ^bb0(%y: !x):
    %0 = mhlo.erf %y : !x
    mhlo.return %0 : !x
  }) {fusion_kind = #mhlo<fusion_kind kLoop>} : (!x) -> !x
  %turned = mhlo.bitcast %x {source_layout = dense<[1, 0]> : tensor<2xindex>,
    result_layout = dense<[0, 1]> : tensor<2xindex>} : (!x) -> tensor<3x2xf32>
  %low:2 = mhlo.topk(%x, k = 2, largest = false) : !x -> (tensor<2x2xf32>, tensor<2x2xi32>)
  %high:2 = mhlo.topk(%x, k = 2) : !x -> (tensor<2x2xf32>, tensor<2x2xi32>)
  %dot = "mhlo.dot_general"(%x, %x) {precision_config = [#mhlo<precision HIGHEST>, #mhlo<precision DEFAULT>],
    dot_dimension_numbers = #mhlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>}
    : (!x, !x) -> tensor<2x2xf32>
  mhlo.return %erf, %turned, %low#1, %high#0, %dot
    : !x, tensor<3x2xf32>, tensor<2x2xi32>, tensor<2x2xf32>, tensor<2x2xf32>
}
"""


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_the_ops_of_xla_run(target):
    results = comp.compile(str(comp.parse(PROGRAM)), target)["main"](X)
    wanted = np.vectorize(math.erf)(X), X.T, [[1, 2], [2, 0]], [[3, 2], [5, 0]], X @ X.T
    for result, expected in zip(results, wanted, strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-6)


def test_a_function_checks_what_stablehlo_returns():
    with pytest.raises(comp.Error, match=r"<input>:2:.*tensor<f32>"):
        comp.compile("func.func @main(%x: tensor<f32>) -> tensor<i32> {\nstablehlo.return %x : tensor<f32> }")
