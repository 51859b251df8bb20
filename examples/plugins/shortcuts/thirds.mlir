func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %three = stablehlo.constant dense<3.0> : tensor<4xf32>
  %four = stablehlo.constant dense<4.0> : tensor<4xf32>
  %thirds = stablehlo.divide %x, %three : tensor<4xf32>
  %quarters = stablehlo.divide %x, %four : tensor<4xf32>
  return %thirds, %quarters : tensor<4xf32>, tensor<4xf32>
}
