// RUN: comp opt --passes canonicalize
// CHECK: stablehlo.transpose %x, dims = [2, 1, 0]
// CHECK-NEXT: return
func.func @transposes(%x: tensor<2x3x4xf32>) -> tensor<4x3x2xf32> {
  %0 = stablehlo.transpose %x, dims = [1, 2, 0] : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32>
  %1 = stablehlo.transpose %0, dims = [1, 0, 2] : (tensor<3x4x2xf32>) -> tensor<4x3x2xf32>
  return %1 : tensor<4x3x2xf32>
}
// -----
// CHECK: stablehlo.broadcast_in_dim %x, dims = [2]
// CHECK-NEXT: return
func.func @broadcasts(%x: tensor<3xf32>) -> tensor<5x3x3xf32> {
  %0 = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<3xf32>) -> tensor<1x3xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [0, 2] : (tensor<1x3xf32>) -> tensor<5x3x3xf32>
  return %1 : tensor<5x3x3xf32>
}
// -----
// CHECK: stablehlo.constant dense<6.000000e+00> : tensor<100000x100000xf32>
// CHECK-NEXT: return
func.func @splats_stay_splats() -> tensor<100000x100000xf32> {
  %c = stablehlo.constant dense<3.0> : tensor<f32>
  %0 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<f32>) -> tensor<100000x100000xf32>
  %1 = stablehlo.add %0, %0 : tensor<100000x100000xf32>
  return %1 : tensor<100000x100000xf32>
}
// -----
// CHECK: stablehlo.broadcast_in_dim
func.func @no_large_constant_is_made() -> tensor<1000x2xi32> {
  %c = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %0 = stablehlo.broadcast_in_dim %c, dims = [1] : (tensor<2xi32>) -> tensor<1000x2xi32>
  return %0 : tensor<1000x2xi32>
}
// -----
// Adding +0 would turn -0 into +0.
// CHECK: %[[SUM:.*]] = stablehlo.add %x
// CHECK-NEXT: return %[[SUM]], %x, %x
func.func @neutral_elements(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %plus = stablehlo.constant dense<0.0> : tensor<f32>
  %minus = stablehlo.constant dense<-0.0> : tensor<f32>
  %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %0 = stablehlo.add %x, %plus : tensor<f32>
  %1 = stablehlo.add %x, %minus : tensor<f32>
  %2 = stablehlo.maximum %lowest, %x : tensor<f32>
  return %0, %1, %2 : tensor<f32>, tensor<f32>, tensor<f32>
}
// -----
// CHECK: stablehlo.slice %y [1:3]
func.func @constant_window_of_a_part(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<2xf32> {
  %far = stablehlo.constant dense<99> : tensor<i32>
  %0 = stablehlo.concatenate %x, %y, dim = 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  %1 = stablehlo.dynamic_slice %0, %far, sizes = [2] : (tensor<5xf32>, tensor<i32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
// -----
// CHECK: stablehlo.negate
func.func @barrier() -> tensor<i32> {
  %c = stablehlo.constant dense<1> : tensor<i32>
  %0 = stablehlo.optimization_barrier %c : tensor<i32>
  %1 = stablehlo.negate %0 : tensor<i32>
  return %1 : tensor<i32>
}
