// RUN: comp opt --passes hal-flatten-shapes
// CHECK: @main(%x: tensor<3x?xf32>, [[N:%\w+]]: index) -> (tensor<?xf32>, index)
// CHECK-NOT: tensor.dim
// CHECK: [[Y:%\w+]] = hal.dispatch @sum[[[N]], %one](%x) dims([[N]])
// CHECK: return [[Y]], [[N]]
func.func @main(%x: tensor<3x?xf32>) -> tensor<?xf32> {
  %one = arith.constant 1 : index
  %n = tensor.dim %x, %one : tensor<3x?xf32>
  %y = hal.dispatch @sum[%n, %one](%x) dims(%n) : tensor<?xf32>
  return %y : tensor<?xf32>
}
