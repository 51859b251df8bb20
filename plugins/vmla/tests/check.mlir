// RUN: comp check --target vmla
// CHECK: 2 passed, 0 failed
func.func @helper() -> tensor<2xf32> {
  %0 = stablehlo.constant dense<[1.0, 0x7FC00000]> : tensor<2xf32>
  return %0 : tensor<2xf32>
}
func.func @near() {
  %0 = call @helper() : () -> tensor<2xf32>
  %1 = stablehlo.constant dense<[1.0000001, 0xFFC00000]> : tensor<2xf32>
  check.expect_almost_eq %0, %1 : tensor<2xf32>
  check.expect_almost_eq_const %0, dense<[1.05, 0x7FC00000]> : tensor<2xf32>, tolerance = 0.1
  check.expect_close %0, %1, max_ulp_difference = 1 : tensor<2xf32>, tensor<2xf32>
  stablehlo.custom_call @check.expect_close(%0, %1) {has_side_effect = true} : (tensor<2xf32>, tensor<2xf32>) -> ()
  return
}
func.func private @equal() {
  %0 = stablehlo.constant dense<[1, 2]> : tensor<2xi4>
  check.expect_eq %0, %0 : tensor<2xi4>
  check.expect_eq_const %0, dense<[1, 2]> : tensor<2xi4>
  return
}
// -----
func.func @eq_const() {
  %0 = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  // expected-error @+1 {{failed at index [1, 0]: got 3, expected 5; 1 of 4 elements differ}}
  check.expect_eq_const %0, dense<[[1, 2], [5, 4]]> : tensor<2x2xi32>
  return
}
// -----
module @outer {
  module @inner {
    func.func @eq() {
      %0 = stablehlo.constant dense<1.0> : tensor<f64>
      %1 = stablehlo.constant dense<1.000000001> : tensor<f64>
      // expected-error @+1 {{got 1.0, expected 1.000000001}}
      check.expect_eq %0, %1 : tensor<f64>
      return
    }
  }
}
// -----
func.func @almost_eq() {
  %0 = stablehlo.constant dense<(1.0, 2.0)> : tensor<complex<f32>>
  %1 = stablehlo.constant dense<(1.0, 2.5)> : tensor<complex<f32>>
  // expected-error @+1 {{got (1+2j), expected (1+2.5j) (within 0.25)}}
  check.expect_almost_eq %0, %1, tolerance = 0.25 : tensor<complex<f32>>
  return
}
// -----
func.func @nan_is_near_nothing_else() {
  %0 = stablehlo.constant dense<0x7FC00000> : tensor<f32>
  // expected-error @+1 {{got nan, expected 1.0 (within 0.0001)}}
  check.expect_almost_eq_const %0, dense<1.0> : tensor<f32>
  return
}
// -----
func.func @ulps_count_across_zero() {
  %0 = stablehlo.constant dense<0x00000001> : tensor<f32>
  %1 = stablehlo.constant dense<0x80000001> : tensor<f32>
  // expected-error @+1 {{(at most 1 ULP apart)}}
  check.expect_close %0, %1, max_ulp_difference = 1 : tensor<f32>, tensor<f32>
  return
}
// -----
func.func @too_close() {
  %0 = stablehlo.constant dense<1.0> : tensor<bf16>
  // expected-error @+1 {{(1 to 2 ULP apart)}}
  check.expect_close %0, %0, max_ulp_difference = 2, min_ulp_difference = 1 : tensor<bf16>, tensor<bf16>
  return
}
// -----
func.func @custom_call_expect_eq() {
  %0 = stablehlo.constant dense<1.0> : tensor<f32>
  %1 = stablehlo.constant dense<1.5> : tensor<f32>
  // expected-error @+1 {{check.expect_eq failed at index []: got 1.0, expected 1.5}}
  stablehlo.custom_call @check.expect_eq(%0, %1) {has_side_effect = true} : (tensor<f32>, tensor<f32>) -> ()
  return
}
// -----
func.func @custom_call_expect_almost_eq() {
  %0 = stablehlo.constant dense<1.0> : tensor<f32>
  %1 = stablehlo.constant dense<1.5> : tensor<f32>
  // expected-error @+1 {{check.expect_almost_eq failed at index []: got 1.0, expected 1.5}}
  stablehlo.custom_call @check.expect_almost_eq(%0, %1) {has_side_effect = true} : (tensor<f32>, tensor<f32>) -> ()
  return
}
// -----
func.func @custom_call_expect_close() {
  %0 = stablehlo.constant dense<1.0> : tensor<f32>
  %1 = stablehlo.constant dense<1.5> : tensor<f32>
  // expected-error @+1 {{check.expect_close failed at index []: got 1.0, expected 1.5}}
  stablehlo.custom_call @check.expect_close(%0, %1) {has_side_effect = true} : (tensor<f32>, tensor<f32>) -> ()
  return
}
// -----
func.func @custom_call_eq() {
  %0 = stablehlo.constant dense<1.0> : tensor<f32>
  %1 = stablehlo.constant dense<1.5> : tensor<f32>
  // expected-error @+1 {{check.eq failed at index []: got 1.0, expected 1.5}}
  %2 = stablehlo.custom_call @check.eq(%0, %1) : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return
}
