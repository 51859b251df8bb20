// RUN: comp opt --passes lmhlo-legalize-to-affine
// CHECK: affine.for 0 to 4
// CHECK: affine.for 0 to 3
// CHECK: affine.load %a[
// CHECK-NEXT: affine.load %b[
// CHECK-NEXT: arith.minimumf
// CHECK-NEXT: affine.store
// CHECK-NOT: lmhlo
func.func @one_loop_for_each_dimension(%a: memref<4x3xf32>, %b: memref<4x3xf32>, %c: memref<4x3xf32>) {
  "lmhlo.minimum"(%a, %b, %c) : (memref<4x3xf32>, memref<4x3xf32>, memref<4x3xf32>) -> ()
  return
}
// -----
// CHECK: arith.addf
// CHECK: arith.divf
// CHECK: arith.maximumf
// CHECK: arith.mulf
// CHECK: arith.subf
func.func @on_f32(%a: memref<7xf32>, %b: memref<7xf32>, %c: memref<7xf32>) {
  "lmhlo.add"(%a, %b, %c) : (memref<7xf32>, memref<7xf32>, memref<7xf32>) -> ()
  "lmhlo.divide"(%a, %b, %c) : (memref<7xf32>, memref<7xf32>, memref<7xf32>) -> ()
  "lmhlo.maximum"(%a, %b, %c) : (memref<7xf32>, memref<7xf32>, memref<7xf32>) -> ()
  "lmhlo.multiply"(%a, %b, %c) : (memref<7xf32>, memref<7xf32>, memref<7xf32>) -> ()
  "lmhlo.subtract"(%a, %b, %c) : (memref<7xf32>, memref<7xf32>, memref<7xf32>) -> ()
  return
}
// -----
// CHECK: arith.addi
// CHECK: arith.andi
// CHECK: arith.divsi
// CHECK: arith.maxsi
// CHECK: arith.minsi
// CHECK: arith.muli
// CHECK: arith.subi
func.func @on_i32(%a: memref<7xi32>, %b: memref<7xi32>, %c: memref<7xi32>) {
  "lmhlo.add"(%a, %b, %c) : (memref<7xi32>, memref<7xi32>, memref<7xi32>) -> ()
  "lmhlo.and"(%a, %b, %c) : (memref<7xi32>, memref<7xi32>, memref<7xi32>) -> ()
  "lmhlo.divide"(%a, %b, %c) : (memref<7xi32>, memref<7xi32>, memref<7xi32>) -> ()
  "lmhlo.maximum"(%a, %b, %c) : (memref<7xi32>, memref<7xi32>, memref<7xi32>) -> ()
  "lmhlo.minimum"(%a, %b, %c) : (memref<7xi32>, memref<7xi32>, memref<7xi32>) -> ()
  "lmhlo.multiply"(%a, %b, %c) : (memref<7xi32>, memref<7xi32>, memref<7xi32>) -> ()
  "lmhlo.subtract"(%a, %b, %c) : (memref<7xi32>, memref<7xi32>, memref<7xi32>) -> ()
  return
}
// -----
// CHECK: arith.divui
// CHECK: arith.maxui
// CHECK: arith.minui
func.func @on_ui8(%a: memref<7xui8>, %b: memref<7xui8>, %c: memref<7xui8>) {
  "lmhlo.divide"(%a, %b, %c) : (memref<7xui8>, memref<7xui8>, memref<7xui8>) -> ()
  "lmhlo.maximum"(%a, %b, %c) : (memref<7xui8>, memref<7xui8>, memref<7xui8>) -> ()
  "lmhlo.minimum"(%a, %b, %c) : (memref<7xui8>, memref<7xui8>, memref<7xui8>) -> ()
  return
}
// -----
// CHECK: affine.for 0 to 7
// CHECK: affine.for 0 to 4
// CHECK: affine.for 0 to 3
// CHECK: arith.mulf
// CHECK-NEXT: affine.load %c[
// CHECK-NEXT: arith.addf
// CHECK-NEXT: affine.store
func.func @dot_adds_into_its_output(%a: memref<7x3xf32>, %b: memref<3x4xf32>, %c: memref<7x4xf32>) {
  "lmhlo.dot"(%a, %b, %c) {dot_dimension_numbers = #mhlo.dot<
    lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}
    : (memref<7x3xf32>, memref<3x4xf32>, memref<7x4xf32>) -> ()
  return
}
// -----
// CHECK-NOT: affine
// CHECK: lmhlo.add
func.func @unequal_shapes_are_left_alone(%a: memref<3xf32>, %b: memref<4xf32>, %c: memref<4xf32>) {
  "lmhlo.add"(%a, %b, %c) : (memref<3xf32>, memref<4xf32>, memref<4xf32>) -> ()
  return
}
// -----
// CHECK-NOT: affine
// CHECK: lmhlo.dot
func.func @other_ranks_are_left_alone(%a: memref<3xf32>, %b: memref<3xf32>, %c: memref<f32>) {
  "lmhlo.dot"(%a, %b, %c) : (memref<3xf32>, memref<3xf32>, memref<f32>) -> ()
  return
}
