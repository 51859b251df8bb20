// RUN: comp opt --passes refuse-mixed-vhlo
// The generic form prints as the custom one, which the runner parses back.
// CHECK: stablehlo.slice %x [1:4:2, 0:6] :
// CHECK: stablehlo.dot_general %x, %x, batching_dims = [0] x [0], contracting_dims = [1] x [1], precision = [HIGH, DEFAULT] :
// CHECK: stablehlo.compare LT, %x, %x, TOTALORDER :
// CHECK: stablehlo.select %2, %x, %x : tensor<4x6xi1>, tensor<4x6xf32>
// CHECK: stablehlo.complex %x, %x : tensor<4x6xcomplex<f32>>
// CHECK: stablehlo.reduce_precision %x, format = e5m2 : tensor<4x6xf32>
func.func @short_forms(%x: tensor<4x6xf32>) {
  %0 = "stablehlo.slice"(%x) {start_indices = array<i64: 1, 0>, limit_indices = array<i64: 4, 6>, strides = array<i64: 2, 1>} : (tensor<4x6xf32>) -> tensor<2x6xf32>
  %1 = "stablehlo.dot_general"(%x, %x) {
    dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [0], rhs_batching_dimensions = [0], lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>,
    precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision DEFAULT>]} : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4xf32>
  %2 = "stablehlo.compare"(%x, %x) {comparison_direction = #stablehlo<comparison_direction LT>, compare_type = #stablehlo<comparison_type TOTALORDER>} : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xi1>
  %3 = "stablehlo.select"(%2, %x, %x) : (tensor<4x6xi1>, tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
  %4 = "stablehlo.complex"(%x, %x) : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xcomplex<f32>>
  %5 = "stablehlo.reduce_precision"(%x) {exponent_bits = 5 : i32, mantissa_bits = 2 : i32} : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}
// -----
// CHECK: dim_numbers = [f, 0, b]x[o, i, 0]->[0, b, f], window = {stride = [2], pad = {{\[\[}}-1, 3]], reverse = [true]}
func.func @convolution(%x: tensor<3x9x2xf32>, %w: tensor<5x3x4xf32>) {
  %0 = "stablehlo.convolution"(%x, %w) {
    dimension_numbers = #stablehlo.conv<raw input_batch_dimension = 2, input_spatial_dimensions = [1], kernel_input_feature_dimension = 1,
      kernel_spatial_dimensions = [2], output_batch_dimension = 1, output_feature_dimension = 2, output_spatial_dimensions = [0]>,
    window_strides = array<i64: 2>, padding = dense<[[-1, 3]]> : tensor<1x2xi64>, window_reversal = array<i1: true>,
    feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<3x9x2xf32>, tensor<5x3x4xf32>) -> tensor<4x2x5xf32>
  return
}
// -----
// Only a commutative op on the arguments in order has the short form.
// CHECK: applies stablehlo.maximum across dimensions = [0]
// CHECK: reducer(%a{{.*}}: tensor<f32>, %b{{.*}}: tensor<f32>)
// CHECK-NEXT: stablehlo.subtract
func.func @reductions(%x: tensor<4xf32>, %z: tensor<f32>) {
  %0 = "stablehlo.reduce"(%x, %z) ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %r = stablehlo.maximum %p, %q : tensor<f32>
    stablehlo.return %r : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  %1 = "stablehlo.reduce"(%x, %z) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %r = stablehlo.subtract %a, %b : tensor<f32>
    stablehlo.return %r : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return
}
// -----
// CHECK: tensor<2x!quant.uniform<u8<1:200>:f32:0, {0.5:3,1.0e-05}>>
// CHECK-SAME: tensor<?x3xf32, #stablehlo.bounds<8, ?>>
func.func private @types(tensor<2x!quant.uniform<ui8<1:200>:f32:0, {0.5:3, 0.00001:0}>>,
                         tensor<?x3xf32, #stablehlo.type_extensions<bounds = [8, ?]>>, !stablehlo.token)
