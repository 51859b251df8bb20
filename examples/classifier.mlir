// jax.nn.softmax(x @ w + b), as JAX exports it.
//   comp run examples/classifier.mlir --input random
module @jit_classify attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<384x64xf32>, %arg1: tensor<64x32xf32>, %arg2: tensor<32xf32>) -> (tensor<384x32xf32> {jax.result_info = "result"}) {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<384x64xf32>, tensor<64x32xf32>) -> tensor<384x32xf32>
    %1 = stablehlo.broadcast_in_dim %arg2, dims = [1] : (tensor<32xf32>) -> tensor<1x32xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<1x32xf32>) -> tensor<384x32xf32>
    %3 = stablehlo.add %0, %2 : tensor<384x32xf32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %4 = stablehlo.reduce(%3 init: %cst) applies stablehlo.maximum across dimensions = [1] : (tensor<384x32xf32>, tensor<f32>) -> tensor<384xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<384xf32>
    %6 = stablehlo.maximum %5, %4 : tensor<384xf32>
    %7 = stablehlo.broadcast_in_dim %6, dims = [0] : (tensor<384xf32>) -> tensor<384x1xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<384x1xf32>) -> tensor<384x32xf32>
    %9 = stablehlo.subtract %3, %8 : tensor<384x32xf32>
    %10 = stablehlo.exponential %9 : tensor<384x32xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %11 = stablehlo.reduce(%10 init: %cst_1) applies stablehlo.add across dimensions = [1] : (tensor<384x32xf32>, tensor<f32>) -> tensor<384xf32>
    %12 = stablehlo.broadcast_in_dim %11, dims = [0] : (tensor<384xf32>) -> tensor<384x1xf32>
    %13 = stablehlo.broadcast_in_dim %12, dims = [0, 1] : (tensor<384x1xf32>) -> tensor<384x32xf32>
    %14 = stablehlo.divide %10, %13 : tensor<384x32xf32>
    return %14 : tensor<384x32xf32>
  }
}
