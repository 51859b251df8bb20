// RUN: comp opt --passes convert-shape-to-std,canonicalize
// The static 8 decides its dimension, and the 1 leaves the other to %x.
// CHECK: %[[N:.*]] = tensor.dim %x
// CHECK: %[[EIGHT:.*]] = arith.constant 8 : index
// CHECK-NEXT: tensor.from_elements %[[N]], %[[EIGHT]]
func.func @broadcast(%x: tensor<?x?xf32>) -> tensor<2xindex> {
  %0 = shape.shape_of %x : tensor<?x?xf32> -> tensor<2xindex>
  %1 = shape.const_shape [1, 8] : tensor<2xindex>
  %2 = shape.broadcast %0, %1 : tensor<2xindex>, tensor<2xindex> -> tensor<2xindex>
  return %2 : tensor<2xindex>
}
// -----
// CHECK: cf.assert %{{.*}}, "the extents {0} and {1} do not broadcast together"
// CHECK-NOT: shape.assuming
// CHECK: return %y
func.func @constraint(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = shape.shape_of %x : tensor<?xf32> -> tensor<1xindex>
  %1 = shape.shape_of %y : tensor<?xf32> -> tensor<1xindex>
  %witness = shape.cstr_broadcastable %0, %1 : tensor<1xindex>, tensor<1xindex>
  %2 = shape.assuming %witness -> (tensor<?xf32>) {
    shape.assuming_yield %y : tensor<?xf32>
  }
  return %2 : tensor<?xf32>
}
// -----
// CHECK: %[[COUNT:.*]] = arith.constant 6 : index
// CHECK-NEXT: return %[[COUNT]]
func.func @through_the_shape_type(%x: tensor<2x3xf32>) -> index {
  %0 = shape.shape_of %x : tensor<2x3xf32> -> !shape.shape
  %1 = shape.num_elements %0 : !shape.shape -> index
  return %1 : index
}
// -----
func.func @unknown_rank(%x: tensor<*xf32>) -> tensor<?xindex> {
  // expected-error @+1 {{needs a tensor of known rank}}
  %0 = shape.shape_of %x : tensor<*xf32> -> tensor<?xindex>
  return %0 : tensor<?xindex>
}
