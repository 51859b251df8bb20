// RUN: comp opt --passes linalg-fuse
// Both results are wanted at one index, so neither is stored.
// CHECK: linalg.formula @sum_and_difference {
// CHECK: linalg.apply @sum_and_difference
// CHECK-NEXT: arith.xori
// CHECK-NEXT: linalg.stage
// CHECK-NEXT: linalg.yield
linalg.formula @sum_and_difference {
^bb0(%a: i32, %b: i32):
  %0 = arith.addi %a, %b : i32
  %1 = arith.subi %a, %b : i32
  linalg.yield %0, %1 : i32, i32
}
func.func @fuses_like_any_elementwise_op(%x: tensor<64xi32>, %y: tensor<64xi32>) -> tensor<64xi32> {
  %0:2 = linalg.apply @sum_and_difference(%x, %y) {scalars = (i32, i32) -> (i32, i32), cycles = 100}
    : (tensor<64xi32>, tensor<64xi32>) -> (tensor<64xi32>, tensor<64xi32>)
  %1 = arith.xori %0#0, %0#1 : tensor<64xi32>
  return %1 : tensor<64xi32>
}
// -----
func.func @no_such_formula(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs @f to be a linalg.formula of the type (f32) -> f32}}
  %0 = linalg.apply @f(%x) {scalars = (f32) -> f32, cycles = 1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}
// -----
linalg.formula @f {
^bb0(%a: f32):
  linalg.yield %a : f32
}
func.func @other_shape(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs operands and results of one shape}}
  %0 = linalg.apply @f(%x) {scalars = (f32) -> f32, cycles = 1} : (tensor<4xf32>) -> tensor<5xf32>
  return
}
