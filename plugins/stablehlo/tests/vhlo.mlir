// RUN: comp opt --passes refuse-mixed-vhlo,vhlo-to-stablehlo
// CHECK: func.func @main(%{{.*}}: tensor<?x3xf32>, %{{.*}}: tensor<2x1xi32>) -> tensor<2x3xf32>
// CHECK-NEXT: #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 3>}
// CHECK-NEXT: stablehlo.tanh %0 : tensor<2x3xf32>
// CHECK-NEXT: return
!table = !vhlo.tensor_v1<?x3x!vhlo.f32_v1>
!indices = !vhlo.tensor_v1<2x1x!vhlo.i32_v1>
!rows = !vhlo.tensor_v1<2x3x!vhlo.f32_v1>
vhlo.func_v1 @main(%x: !table, %i: !indices) -> (!rows) {
  %0 = "vhlo.gather_v1"(%x, %i) <{
    collapsed_slice_dims = #vhlo.tensor_v1<dense<0> : tensor<1xi64>>, index_vector_dim = #vhlo.integer_v1<1 : i64>,
    indices_are_sorted = #vhlo.bool_v1<false>, offset_dims = #vhlo.tensor_v1<dense<1> : tensor<1xi64>>,
    slice_sizes = #vhlo.tensor_v1<dense<[1, 3]> : tensor<2xi64>>, start_index_map = #vhlo.tensor_v1<dense<0> : tensor<1xi64>>
  }> : (!table, !indices) -> !rows
  %1 = "vhlo.tanh_v2"(%0) <{result_accuracy = #vhlo.result_accuracy_v1<atol = 0.0, rtol = 0.0, ulps = 0, mode = #vhlo<result_accuracy_mode_v1 DEFAULT>>}> : (!rows) -> !rows
  "vhlo.return_v1"(%1) : (!rows) -> ()
} {arg_attrs = #vhlo.array_v1<[]>, res_attrs = #vhlo.array_v1<[]>, sym_visibility = #vhlo.string_v1<"">}
// -----
func.func @mixed(%x: tensor<f32>) {
  %0 = "vhlo.negate_v1"(%x) : (tensor<f32>) -> tensor<f32>
  // expected-error @+1 {{is in a module that also holds VHLO}}
  %1 = stablehlo.negate %0 : tensor<f32>
  return
}
// -----
func.func @checked_after_the_upgrade(%x: tensor<2xf32>) {
  // expected-error @+1 {{stablehlo.reshape cannot fit the 2 elements}}
  %0 = "vhlo.reshape_v1"(%x) : (tensor<2xf32>) -> tensor<3xf32>
  return
}
