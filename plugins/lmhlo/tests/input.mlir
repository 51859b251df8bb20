// RUN: comp opt --pipeline lmhlo-input
// CHECK: written = [2]
// CHECK: return
func.func @notes_what_it_writes(%a: memref<3xf32>, %b: memref<3xf32>, %c: memref<3xf32>) {
  "lmhlo.add"(%a, %b, %c) : (memref<3xf32>, memref<3xf32>, memref<3xf32>) -> ()
  "lmhlo.terminator"() : () -> ()
}
// -----
func.func @unequal_shapes(%a: memref<3xf32>, %b: memref<4xf32>, %c: memref<4xf32>) {
  // expected-error @+1 {{needs buffers of one shape}}
  "lmhlo.add"(%a, %b, %c) : (memref<3xf32>, memref<4xf32>, memref<4xf32>) -> ()
  return
}
// -----
func.func @other_ranks(%a: memref<3xf32>, %b: memref<3xf32>, %c: memref<f32>) {
  // expected-error @+1 {{needs buffers of rank 2}}
  "lmhlo.dot"(%a, %b, %c) : (memref<3xf32>, memref<3xf32>, memref<f32>) -> ()
  return
}
// -----
func.func @dynamic_shapes(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  // expected-error @+1 {{needs static shapes}}
  "lmhlo.add"(%a, %b, %c) : (memref<?xf32>, memref<?xf32>, memref<?xf32>) -> ()
  return
}
// -----
func.func @mixed_elements(%a: memref<3xf32>, %b: memref<3xi32>, %c: memref<3xf32>) {
  // expected-error @+1 {{needs buffers of one element type}}
  "lmhlo.add"(%a, %b, %c) : (memref<3xf32>, memref<3xi32>, memref<3xf32>) -> ()
  return
}
// -----
func.func @and_of_floats(%a: memref<3xf32>, %b: memref<3xf32>, %c: memref<3xf32>) {
  // expected-error @+1 {{is not defined for f32}}
  "lmhlo.and"(%a, %b, %c) : (memref<3xf32>, memref<3xf32>, memref<3xf32>) -> ()
  return
}
// -----
func.func @misfit(%a: memref<2x3xf32>, %b: memref<2x3xf32>, %c: memref<2x3xf32>) {
  // expected-error @+1 {{needs shapes MxK, KxN and MxN}}
  "lmhlo.dot"(%a, %b, %c) : (memref<2x3xf32>, memref<2x3xf32>, memref<2x3xf32>) -> ()
  return
}
// -----
func.func @transposed(%a: memref<2x2xf32>, %b: memref<2x2xf32>, %c: memref<2x2xf32>) {
  // expected-error @+1 {{must contract dimension 1 of lhs}}
  "lmhlo.dot"(%a, %b, %c) {dot_dimension_numbers = {
    lhs_contracting_dimensions = dense<0> : tensor<1xi64>, rhs_contracting_dimensions = dense<0> : tensor<1xi64>}}
    : (memref<2x2xf32>, memref<2x2xf32>, memref<2x2xf32>) -> ()
  return
}
