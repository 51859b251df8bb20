// RUN: comp opt --passes stablehlo-simplify
// The last index is clamped.
// CHECK: stablehlo.constant dense<[30, 10, 40]>
// CHECK-NEXT: return
func.func @a_table_of_a_table() -> tensor<3xi32> {
  %table = stablehlo.constant dense<[10, 20, 30, 40]> : tensor<4xi32>
  %at = stablehlo.constant dense<[[2], [0], [9]]> : tensor<3x1xi32>
  %0 = "stablehlo.gather"(%table, %at) {slice_sizes = array<i64: 1>, dimension_numbers = #stablehlo.gather<
    collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
    : (tensor<4xi32>, tensor<3x1xi32>) -> tensor<3xi32>
  return %0 : tensor<3xi32>
}
// -----
// CHECK: stablehlo.slice %x [1:6:2]
// CHECK-NEXT: stablehlo.reverse
// CHECK-NOT: gather
func.func @evenly_spaced_rows(%x: tensor<8xf32>) -> tensor<3xf32> {
  %at = stablehlo.constant dense<[[5], [3], [1]]> : tensor<3x1xi32>
  %0 = "stablehlo.gather"(%x, %at) {slice_sizes = array<i64: 1>, dimension_numbers = #stablehlo.gather<
    collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
    : (tensor<8xf32>, tensor<3x1xi32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
// -----
// CHECK: stablehlo.select
// CHECK: stablehlo.scatter
// CHECK-NOT: stablehlo.select
func.func @only_distinct_rows_fetch_their_updates(%x: tensor<4xf32>, %u: tensor<2xf32>) -> tensor<4xf32> {
  %distinct = stablehlo.constant dense<[[3], [0]]> : tensor<2x1xi32>
  %0 = "stablehlo.scatter"(%x, %distinct, %u) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %b : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
    index_vector_dim = 1>} : (tensor<4xf32>, tensor<2x1xi32>, tensor<2xf32>) -> tensor<4xf32>
  %equal = stablehlo.constant dense<1> : tensor<2x1xi32>
  %1 = "stablehlo.scatter"(%0, %equal, %u) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
    index_vector_dim = 1>} : (tensor<4xf32>, tensor<2x1xi32>, tensor<2xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
// -----
// The order of a sum of floats is left to the target.
// CHECK: stablehlo.constant dense<6> : tensor<i32>
// CHECK: stablehlo.reduce
func.func @only_integers_are_summed() -> (tensor<i32>, tensor<f32>) {
  %i = stablehlo.iota dim = 0 : tensor<4xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0 = stablehlo.reduce(%i init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<4xi32>, tensor<i32>) -> tensor<i32>
  %f = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %nought = stablehlo.constant dense<0.0> : tensor<f32>
  %1 = stablehlo.reduce(%f init: %nought) applies stablehlo.add across dimensions = [0]
    : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
  return %0, %1 : tensor<i32>, tensor<f32>
}
