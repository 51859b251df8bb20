// Saved as cpu_kernels.<architecture>.v1.comp. It launches each kind of kernel that the device has.
func.func @main(%x: tensor<2x34xf32>, %z: tensor<2x34xcomplex<f32>>, %at: tensor<i32>)
    -> (tensor<2x34xf32>, tensor<2x3xi32>, tensor<2x34xcomplex<f32>>, tensor<20x34xf32>, tensor<2x34xf32>) {
  %sorted = "stablehlo.sort"(%x) ({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 1} : (tensor<2x34xf32>) -> tensor<2x34xf32>
  %largest, %positions = chlo.top_k(%x, k = 3) : tensor<2x34xf32> -> (tensor<2x3xf32>, tensor<2x3xi32>)
  %spectrum = stablehlo.fft %z, type = FFT, length = [34] : (tensor<2x34xcomplex<f32>>) -> tensor<2x34xcomplex<f32>>
  %ones = stablehlo.constant dense<1.0> : tensor<20x34xf32>
  %filled = stablehlo.dynamic_update_slice %ones, %x, %at, %at
    : (tensor<20x34xf32>, tensor<2x34xf32>, tensor<i32>, tensor<i32>) -> tensor<20x34xf32>
  %copied = stablehlo.dynamic_update_slice %x, %largest, %at, %at
    : (tensor<2x34xf32>, tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<2x34xf32>
  return %sorted, %positions, %spectrum, %filled, %copied
    : tensor<2x34xf32>, tensor<2x3xi32>, tensor<2x34xcomplex<f32>>, tensor<20x34xf32>, tensor<2x34xf32>
}
