// RUN: comp opt --passes refuse-mixed-vhlo
func.func @mixed_elements(%x: tensor<2xf32>, %y: tensor<2xf16>) {
  // expected-error @+1 {{stablehlo.multiply needs one element type, got (tensor<2xf32>, tensor<2xf16>)}}
  %0 = stablehlo.multiply %x, %y : (tensor<2xf32>, tensor<2xf16>) -> tensor<2xf32>
  return
}
// -----
func.func @wrong_kind(%x: tensor<2xi32>) {
  // expected-error @+1 {{stablehlo.tanh needs float, complex or quantized elements}}
  %0 = stablehlo.tanh %x : tensor<2xi32>
  return
}
// -----
// The first is remembered as valid, which must not let the second through.
func.func @same_types(%x: tensor<2x2xf32>) {
  %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  // expected-error @+1 {{dims [0, 0] do not permute}}
  %1 = stablehlo.transpose %x, dims = [0, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}
// -----
// Nor may a shape that depends on a constant be remembered.
func.func @same_types_other_constant(%x: tensor<6xf32>) {
  %good = stablehlo.constant dense<[2, 3]> : tensor<2xi32>
  %bad = stablehlo.constant dense<[2, 4]> : tensor<2xi32>
  %0 = stablehlo.dynamic_reshape %x, %good : (tensor<6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  // expected-error @+1 {{cannot fit the 6 elements of tensor<6xf32> in the shape [2, 4]}}
  %1 = stablehlo.dynamic_reshape %x, %bad : (tensor<6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return
}
// -----
func.func @inferred_shape(%x: tensor<5xf32>, %z: tensor<f32>) {
  // expected-error @+1 {{gives tensor<10xf32>, but its result is declared as tensor<11xf32>}}
  %0 = stablehlo.pad %x, %z, low = [-1], high = [2], interior = [1] : (tensor<5xf32>, tensor<f32>) -> tensor<11xf32>
  return
}
// -----
func.func @contraction(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{has contracting extents [3] in tensor<2x3xf32>, but [2] in tensor<2x3xf32>}}
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}
// -----
func.func @slice_too_large(%x: tensor<4x3xf32>, %i: tensor<7xi32>) {
  // expected-error @+1 {{cannot fit slices of the shape [1, 5] in tensor<4x3xf32>}}
  %0 = "stablehlo.gather"(%x, %i) {slice_sizes = array<i64: 1, 5>, dimension_numbers = #stablehlo.gather<
    offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<4x3xf32>, tensor<7xi32>) -> tensor<7x5xf32>
  return
}
// -----
func.func @loop_changes_type(%x: tensor<i1>) {
  // expected-error @+1 {{needs its body to return (tensor<i1>), not (tensor<i32>)}}
  %0 = stablehlo.while(%a = %x) : tensor<i1> cond {
    stablehlo.return %a : tensor<i1>
  } do {
    %b = stablehlo.convert %a : (tensor<i1>) -> tensor<i32>
    stablehlo.return %b : tensor<i32>
  }
  return
}
// -----
func.func @over_the_bound(%x: tensor<?xf32, #stablehlo.bounds<3>>) {
  // expected-error @+1 {{declared as tensor<4xf32>}}
  %0 = stablehlo.negate %x : (tensor<?xf32, #stablehlo.bounds<3>>) -> tensor<4xf32>
  return
}
// -----
// expected-error @+1 {{needs a positive, finite scale}}
func.func private @scale(tensor<!quant.uniform<i8:f32, -1.0>>)
