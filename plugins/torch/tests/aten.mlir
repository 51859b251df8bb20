// RUN: comp opt
// CHECK: aten.view(%x, [%{{.*}}, -1]) : (tensor<?x2x3xf32>, index) -> tensor<?x6xf32> {%{{.*}}}
// CHECK: aten.div(%{{.*}}, 2.0{{.*}}, rounding_mode = "floor")
// CHECK: aten.clamp(%{{.*}}, none, 1)
func.func @prints(%x: tensor<?x2x3xf32>) -> tensor<?x6xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x2x3xf32>
  %0 = aten.view(%x, [%n, -1]) : (tensor<?x2x3xf32>, index) -> tensor<?x6xf32> {%n}
  %1 = aten.div(%0, 2.0, rounding_mode = "floor") : (tensor<?x6xf32>) -> tensor<?x6xf32> {%n}
  %2 = aten.clamp(%1, none, 1) : (tensor<?x6xf32>) -> tensor<?x6xf32> {%n}
  return %2 : tensor<?x6xf32>
}
// -----
// RUN: comp run --input '4xi32=-7 7 -1 0' --input '2xi64=-1 0'
// RUN: comp run --target vmla --input '4xi32=-7 7 -1 0' --input '2xi64=-1 0'
// The remainder has the divisor's sign, integers divide to floats, and a negative index counts from the end.
// CHECK: 4xi32=2 1 2 0
// CHECK: 2xf32=0.0 -3.5
func.func @follows_pytorch(%x: tensor<4xi32>, %at: tensor<2xi64>) -> (tensor<4xi32>, tensor<2xf32>) {
  %0 = aten.remainder(%x, 3) : (tensor<4xi32>) -> tensor<4xi32>
  %1 = aten.div(%x, 2) : (tensor<4xi32>) -> tensor<4xf32>
  %2 = aten.index.Tensor(%1, [%at]) : (tensor<4xf32>, tensor<2xi64>) -> tensor<2xf32>
  return %0, %2 : tensor<4xi32>, tensor<2xf32>
}
// -----
// RUN: comp run --input 'i1=false' --input '3xf32=1 0 2'
// CHECK: 2x1xi64=
func.func @branches(%p: tensor<i1>, %x: tensor<3xf32>) -> tensor<?x1xi64> {
  %0 = aten.cond(%p) : (tensor<i1>) -> tensor<3xf32> bodies({
    %y = aten.exp(%x) : (tensor<3xf32>) -> tensor<3xf32>
    aten.yield %y : tensor<3xf32>
  }, {
    aten.yield %x : tensor<3xf32>
  })
  %1 = aten.nonzero(%0) : (tensor<3xf32>) -> tensor<?x1xi64>
  return %1 : tensor<?x1xi64>
}
// -----
// RUN: comp opt --passes aten-to-stablehlo
func.func @wrong_result(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  // expected-error @+1 {{aten.t gives tensor<3x2xf32>, not tensor<2x3xf32>}}
  %0 = aten.t(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
// -----
// RUN: comp opt --passes aten-to-stablehlo
func.func @missing_argument(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{aten.mul cannot take these arguments}}
  %0 = aten.mul(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
// -----
// RUN: comp run --input '4x1xf32=1 2 3 4' --input '3x1x1xf32=10 20 30' --input '3xi32=1 1 3'
// The second group is empty, and the last row is in none.
// CHECK: 4x1xf32=[10.0][60.0][90.0][0.0]
func.func @groups(%x: tensor<4x1xf32>, %w: tensor<3x1x1xf32>, %ends: tensor<3xi32>) -> tensor<4x1xf32> {
  %0 = aten._grouped_mm(%x, %w, %ends) : (tensor<4x1xf32>, tensor<3x1x1xf32>, tensor<3xi32>) -> tensor<4x1xf32>
  return %0 : tensor<4x1xf32>
}
