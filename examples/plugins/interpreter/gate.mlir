func.func @main(%x: tensor<2x3xf32>, %gate: tensor<3x2xf32>) -> tensor<2x3xf32> {
  %0 = stablehlo.transpose %gate, dims = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %1 = stablehlo.tanh %0 : tensor<2x3xf32>
  %2 = stablehlo.multiply %x, %1 : tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}
