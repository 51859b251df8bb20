// RUN: comp opt --passes linalg-simplify
// CHECK: %[[TURNED:.*]] = linalg.view
// CHECK-NEXT: return %x, %[[TURNED]]
func.func @only_the_identity_goes(%x: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %0 = linalg.view %x (i in 0:4, j in 0:4) -> (i, j) : tensor<4x4xf32> -> tensor<4x4xf32>
  %1 = linalg.view %x (i in 0:4, j in 0:4) -> (j, i) : tensor<4x4xf32> -> tensor<4x4xf32>
  return %0, %1 : tensor<4x4xf32>, tensor<4x4xf32>
}
// -----
// CHECK: arith.constant dense<7> : tensor<1000xi32>
// CHECK-NEXT: return
func.func @one_element_of_a_constant() -> tensor<1000xi32> {
  %c = arith.constant dense<[5, 7]> : tensor<2xi32>
  %0 = linalg.view %c (i in 0:1000) -> (1) : tensor<2xi32> -> tensor<1000xi32>
  return %0 : tensor<1000xi32>
}
// -----
// With the symbol known, the guard always holds, so the fallback goes too.
// CHECK: linalg.view %x (i in 0:4) -> (i + 2) : tensor<8xf32>
func.func @constant_symbol(%x: tensor<8xf32>, %else: tensor<f32>) -> tensor<4xf32> {
  %two = arith.constant 2 : index
  %0 = linalg.view %x (i in 0:4, s) -> (i + s) if (7 - i - s) symbols(%two) else %else : tensor<8xf32> -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
// -----
// CHECK: linalg.view %init
// CHECK-NOT: linalg.reduce
func.func @sum_of_nothing(%x: tensor<3x0xf32>, %init: tensor<f32>) -> tensor<3xf32> {
  %0 = linalg.reduce %x inits(%init) last 1 : tensor<3x0xf32> -> tensor<3xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  return %0 : tensor<3xf32>
}
// -----
// CHECK: linalg.view %most {{.*}} else %x
// CHECK: linalg_ext.scatter %little
func.func @only_a_large_update_becomes_a_view(%x: tensor<10xf32>, %most: tensor<8xf32>, %little: tensor<2xf32>)
    -> (tensor<10xf32>, tensor<10xf32>) {
  %0 = linalg_ext.scatter %most into %x (i in 0:8) -> (i + 1) {unique = true} : tensor<10xf32> {}
  %1 = linalg_ext.scatter %little into %x (i in 0:2) -> (i + 1) {unique = true} : tensor<10xf32> {}
  return %0, %1 : tensor<10xf32>, tensor<10xf32>
}
// -----
// CHECK-LABEL: @slices_of_a_concatenation
// CHECK: linalg.view %x (i in 0:2) -> (i + 1) : tensor<4xf32>
// CHECK: linalg.view %y (i in 0:2) -> (i + 2) : tensor<4xf32>
// CHECK: (i in 0:2) -> (i + 3) : tensor<8xf32>
func.func @slices_of_a_concatenation(%x: tensor<4xf32>, %y: tensor<4xf32>, %none: tensor<f32>)
    -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %0 = linalg.view %x (i in 0:8) -> (i) if (3 - i) else %none : tensor<4xf32> -> tensor<8xf32>
  %1 = linalg.view %y (i in 0:8) -> (i - 4) if (i - 4) else %0 : tensor<4xf32> -> tensor<8xf32>
  %first = linalg.view %1 (i in 0:2) -> (i + 1) : tensor<8xf32> -> tensor<2xf32>
  %second = linalg.view %1 (i in 0:2) -> (i + 6) : tensor<8xf32> -> tensor<2xf32>
  %both = linalg.view %1 (i in 0:2) -> (i + 3) : tensor<8xf32> -> tensor<2xf32>
  return %first, %second, %both : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
