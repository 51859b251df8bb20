// RUN: comp opt --passes cse

// CHECK: %a = arith.addi %x, %y
// CHECK-NEXT: %c = arith.subi %x, %y
// CHECK-NEXT: %d = arith.subi %y, %x
// CHECK-NEXT: return %a, %a, %c, %d
func.func @only_some_ops_commute(%x: i32, %y: i32) -> (i32, i32, i32, i32) {
  %a = arith.addi %x, %y : i32
  %b = arith.addi %y, %x : i32
  %c = arith.subi %x, %y : i32
  %d = arith.subi %y, %x : i32
  return %a, %b, %c, %d : i32, i32, i32, i32
}
// -----
// CHECK: return %a, %b, %c, %d, %e
func.func @zeros_differ_by_sign_and_type() -> (f32, f32, f64, tensor<f32>, tensor<f32>) {
  %a = arith.constant 0.0 : f32
  %b = arith.constant -0.0 : f32
  %c = arith.constant 0.0 : f64
  %d = arith.constant dense<0.0> : tensor<f32>
  %e = arith.constant dense<-0.0> : tensor<f32>
  return %a, %b, %c, %d, %e : f32, f32, f64, tensor<f32>, tensor<f32>
}
// -----
// CHECK: %inner = arith.muli %outer, %x
// CHECK: %other = arith.muli %outer, %x
// CHECK: %after = arith.muli %outer, %x
func.func @a_region_sees_out_but_not_in(%x: i32, %p: i1) -> (i32, i32) {
  %outer = arith.addi %x, %x : i32
  %r = scf.if %p -> (i32) {
    %again = arith.addi %x, %x : i32
    %inner = arith.muli %again, %x : i32
    scf.yield %inner : i32
  } else {
    %other = arith.muli %outer, %x : i32
    scf.yield %other : i32
  }
  %after = arith.muli %outer, %x : i32
  return %r, %after : i32, i32
}
// -----
// CHECK: return %a, %a, %c
func.func @regions_are_compared(%x: tensor<4xf32>, %init: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %a = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %b = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %c = stablehlo.reduce(%x init: %init) applies stablehlo.maximum across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %a, %b, %c : tensor<f32>, tensor<f32>, tensor<f32>
}
// -----
// CHECK: return %a, %b
func.func @loads_stay(%m: memref<4xi32>, %i: index, %x: i32) -> (i32, i32) {
  %a = memref.load %m[%i] : memref<4xi32>
  memref.store %x, %m[%i] : memref<4xi32>
  %b = memref.load %m[%i] : memref<4xi32>
  return %a, %b : i32, i32
}
// -----
// CHECK-COUNT-2: arith.muli
func.func @sibling_blocks_share_nothing(%x: i32, %p: i1) -> i32 {
  cf.cond_br %p, ^left, ^right
^left:
  %a = arith.muli %x, %x : i32
  return %a : i32
^right:
  %b = arith.muli %x, %x : i32
  return %b : i32
}
