// RUN: comp opt --passes vmla-conversion
// CHECK: func.func @entry([[I:%\w+]]: !vmla.interface) {
// CHECK-NEXT: [[X:%\w+]] = vmla.interface_load [[I]] {binding = 1
// CHECK-NEXT: [[Y:%\w+]] = vmla.transpose [[X]] {dims = [1, 0]} : (!vmla.buffer) -> !vmla.buffer
// CHECK-NEXT: vmla.interface_store [[I]], [[Y]] {binding = 0
func.func @entry() {
  %x = hal.interface.load 1 : tensor<2x3xf32>
  %y = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  hal.interface.store %y, 0 : tensor<3x2xf32>
  return
}
// -----
// expected-error @+1 {{exported functions must have no I/O}}
func.func @argument(%x: tensor<f32>) {
  return
}
// -----
// expected-error @+1 {{exported functions must have no I/O}}
func.func @result() -> tensor<f32> {
  %0 = stablehlo.constant dense<1.0> : tensor<f32>
  return %0 : tensor<f32>
}
// -----
// Signatures, calls and loops follow their tensors; scalars stay.
// CHECK: func.func private @signature({{%\w+}}: !vmla.buffer, {{%\w+}}: index) -> !vmla.buffer
// CHECK: scf.for {{.*}} -> (!vmla.buffer)
// CHECK-NEXT: call @signature({{.*}}) : (!vmla.buffer, index) -> !vmla.buffer
func.func private @signature(%x: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %one = arith.constant 1 : index
  %0 = scf.for %i = %one to %n step %one iter_args(%y = %x) -> (tensor<4xf32>) {
    %z = func.call @signature(%y, %i) : (tensor<4xf32>, index) -> tensor<4xf32>
    scf.yield %z : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}
// -----
// CHECK: vmla.constant dense<[1, 2]>
// CHECK: vmla.extract
// CHECK: vmla.from_elements
// CHECK-NOT: tensor.
func.func private @standard(%i: index) -> tensor<?xi32> {
  %0 = arith.constant dense<[1, 2]> : tensor<2xi32>
  %1 = tensor.extract %0[%i] : tensor<2xi32>
  %2 = tensor.from_elements %1 : tensor<1xi32>
  %3 = tensor.cast %2 : tensor<1xi32> to tensor<?xi32>
  return %3 : tensor<?xi32>
}
// -----
// A tie stays, on a buffer, and the dimension read through it folds away.
// CHECK: func.func private @tie([[X:%\w+]]: !vmla.buffer, [[N:%\w+]]: index)
// CHECK: [[T:%\w+]] = shapex.tie_shape [[X]], {{.*}} !vmla.buffer
// CHECK-NEXT: return [[T]], [[N]]
func.func private @tie(%x: tensor<?x4xf32>, %n: index) -> (tensor<?x4xf32>, index) {
  %s = "shapex.make_ranked_shape"(%n) : (index) -> !shapex.ranked_shape<[?,4]>
  %0 = "shapex.tie_shape"(%x, %s) : (tensor<?x4xf32>, !shapex.ranked_shape<[?,4]>) -> tensor<?x4xf32>
  %zero = arith.constant 0 : index
  %1 = tensor.dim %0, %zero : tensor<?x4xf32>
  return %0, %1 : tensor<?x4xf32>, index
}
// -----
// CHECK: vmla.dynamic_broadcast_in_dim
// CHECK-NOT: shapex.ranked_broadcast_in_dim
func.func private @broadcast(%x: tensor<4xf32>, %n: index) -> tensor<?x4xf32> {
  %s = "shapex.make_ranked_shape"(%n) : (index) -> !shapex.ranked_shape<[?,4]>
  %0 = shapex.ranked_broadcast_in_dim %x, %s, dims = [1] : (tensor<4xf32>, !shapex.ranked_shape<[?,4]>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}
// -----
func.func private @unknown_dim(%s: !shapex.ranked_shape<[?]>) -> index {
  // expected-error @+1 {{conversion to the VMLA dialect failed: shapex.ranked_dim}}
  %0 = "shapex.ranked_dim"(%s) {index = 0} : (!shapex.ranked_shape<[?]>) -> index
  return %0 : index
}
// -----
func.func private @unknown_dims(%s: !shapex.ranked_shape<[?]>) -> index {
  // expected-error @+1 {{conversion to the VMLA dialect failed: shapex.ranked_dim}}
  %0 = "shapex.ranked_dims"(%s) : (!shapex.ranked_shape<[?]>) -> index
  return %0 : index
}
// -----
func.func private @unknown_extents(%e: tensor<1xindex>) -> !shapex.ranked_shape<[?]> {
  // expected-error @+1 {{conversion to the VMLA dialect failed: shapex.from_extent_tensor}}
  %0 = shapex.from_extent_tensor %e : tensor<1xindex> -> !shapex.ranked_shape<[?]>
  return %0 : !shapex.ranked_shape<[?]>
}
// -----
func.func private @names_every_op(%x: tensor<f32>) -> tensor<ui32> {
  // expected-error @+1 {{conversion to the VMLA dialect failed: hal.interface.store, stablehlo.replica_id}}
  hal.interface.store %x, 0 : tensor<f32>
  %0 = stablehlo.replica_id : tensor<ui32>
  return %0 : tensor<ui32>
}
// -----
// A region that is one associative op needs no function.
// CHECK: [[BODY:%\w+]] = vmla.combiner {op = "add"}
// CHECK-NEXT: vmla.reduce [[BODY]],
// CHECK-NOT: func.func
func.func private @sum(%x: tensor<4xf32>, %zero: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
// -----
// Any other becomes one, which also takes what the region captures.
// CHECK: [[F:%\w+]] = vmla.function @vmla.region1
// CHECK-NEXT: vmla.whole_array_body [[F]], %scale
// CHECK: func.func private @vmla.region1({{%\w+}}: !vmla.buffer, {{%\w+}}: !vmla.buffer, {{%\w+}}: !vmla.buffer)
// CHECK-NEXT: vmla.multiply
func.func private @horner(%x: tensor<4xf32>, %zero: tensor<f32>, %scale: tensor<f32>) -> tensor<f32> {
  %0 = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.multiply %a, %scale : tensor<f32>
    %2 = stablehlo.add %1, %b : tensor<f32>
    stablehlo.return %2 : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
