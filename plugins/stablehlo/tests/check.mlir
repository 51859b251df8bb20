// RUN: comp opt --passes check-shield-constants,check-to-custom-calls,canonicalize
// The target, and not a fold, must do the addition.
// CHECK: stablehlo.optimization_barrier
// CHECK: stablehlo.add
// CHECK: stablehlo.custom_call @check.expect_almost_eq
// CHECK-SAME: tolerance = {{1.0+e-04|0.0001}}
func.func @shielded() {
  %0 = stablehlo.constant dense<2.0> : tensor<f32>
  %1 = stablehlo.add %0, %0 : tensor<f32>
  check.expect_almost_eq_const %1, dense<4.0> : tensor<f32>
  return
}
// -----
func.func @other_type(%x: tensor<2xi32>) {
  // expected-error @+1 {{compares tensor<2xi32> with tensor<2xi64>}}
  check.expect_eq_const %x, dense<1> : tensor<2xi64>
  return
}
// -----
func.func @integers_are_never_almost_equal(%x: tensor<2xi32>) {
  // expected-error @+1 {{compares floats or complex numbers}}
  check.expect_almost_eq %x, %x : tensor<2xi32>
  return
}
