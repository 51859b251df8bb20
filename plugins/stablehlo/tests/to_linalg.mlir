// RUN: comp opt --passes stablehlo-to-linalg-ext
// A comparator that orders a function of the elements needs no body.
// CHECK: stablehlo.negate
// CHECK: arith.xori
// CHECK: linalg_ext.sort
// CHECK-SAME: keys 1
func.func @sort_by_key(%x: tensor<9xui32>) -> tensor<9xui32> {
  %y = stablehlo.negate %x : tensor<9xui32>
  %0 = "stablehlo.sort"(%y) ({
  ^bb0(%a: tensor<ui32>, %b: tensor<ui32>):
    %na = stablehlo.not %a : tensor<ui32>
    %nb = stablehlo.not %b : tensor<ui32>
    %less = stablehlo.compare LT, %na, %nb : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (tensor<9xui32>) -> tensor<9xui32>
  return %0 : tensor<9xui32>
}
// -----
// CHECK: linalg_ext.scan
// CHECK-SAME: along 1 {reverse = true}
func.func @suffix_sums(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = "stablehlo.reduce_window"(%x, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 1, 5>, padding = dense<[[0, 0], [0, 4]]> : tensor<2x2xi64>}
    : (tensor<2x5xf32>, tensor<f32>) -> tensor<2x5xf32>
  return %0 : tensor<2x5xf32>
}
// -----
// RUN: comp opt --passes stablehlo-expand-complex,stablehlo-to-linalg
// CHECK: @complex_square(%z: tensor<4x2xf32>) -> tensor<4x2xf32>
// CHECK: arith.subf {{.*}} : tensor<4xf32>
func.func @complex_square(%z: tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>> {
  %0 = stablehlo.multiply %z, %z : tensor<4xcomplex<f32>>
  return %0 : tensor<4xcomplex<f32>>
}
// -----
// Narrow floats are summed in f32, and rounded once.
// CHECK: arith.extf %x
// CHECK: linalg.reduce
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.addf
// CHECK: arith.truncf
func.func @narrow_sum(%x: tensor<8xbf16>, %init: tensor<bf16>) -> tensor<bf16> {
  %0 = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [0]
    : (tensor<8xbf16>, tensor<bf16>) -> tensor<bf16>
  return %0 : tensor<bf16>
}
// -----
// RUN: comp opt --passes stablehlo-verify-lowered
func.func @left_over(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{cannot be compiled: stablehlo.abs, chlo.erf}}
  %0 = stablehlo.abs %x : tensor<f32>
  %1 = chlo.erf %0 : tensor<f32> -> tensor<f32>
  return %1 : tensor<f32>
}
