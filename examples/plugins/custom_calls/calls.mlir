func.func @main(%x: tensor<2x3xf32>, %n: tensor<i32>) -> (tensor<2xf32>, tensor<i32>) {
  %middle = stablehlo.custom_call @extras.median(%x) {api_version = 4 : i32, backend_config = {axis = 1}}
      : (tensor<2x3xf32>) -> tensor<2xf32>
  %steps = stablehlo.custom_call @extras.collatz(%n) : (tensor<i32>) -> tensor<i32>
  return %middle, %steps : tensor<2xf32>, tensor<i32>
}
