// RUN: comp opt --passes linalg-fuse,codegen-kernels
// Rows of 3 are merged into one axis, and its last vector overlaps rather than needing a mask.
// CHECK: func.func @map_1
// CHECK: vector.load {{.*}}min({{.*}}292{{.*}} -> vector<8xf32>
// CHECK-NOT: vector.gather
// CHECK: hal.dispatch @map_1
module attributes {affine.machine = {triple = "x86_64-unknown-linux-gnu", cpu = "x86-64-v3",
    features = ["avx", "avx2", "fma"],
    vector_bytes = 32, registers = 16, has_masks = false, l1_bytes = 32768, l2_bytes = 524288}} {
  func.func @short_rows(%x: tensor<100x3xf32>) -> tensor<100x3xf32> {
    %0 = arith.negf %x : tensor<100x3xf32>
    return %0 : tensor<100x3xf32>
  }
}
// -----
// Equal dispatches share one kernel.
// CHECK: func.func @map_1
// CHECK-NOT: func.func @map_2
// CHECK: hal.dispatch @map_1
// CHECK: hal.dispatch @map_1
module attributes {affine.machine = {triple = "x86_64-unknown-linux-gnu", cpu = "x86-64-v3",
    features = ["avx", "avx2", "fma"],
    vector_bytes = 32, registers = 16, has_masks = false, l1_bytes = 32768, l2_bytes = 524288}} {
  func.func @twice(%x: tensor<64xf32>, %y: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
    %0 = math.exp %x : tensor<64xf32>
    %1 = math.exp %y : tensor<64xf32>
    return %0, %1 : tensor<64xf32>, tensor<64xf32>
  }
}
// -----
// What is the same in every lane is loaded as a scalar, outside the inner loop.
// CHECK: scf.for
// CHECK: affine.load
// CHECK: scf.for
// CHECK-NOT: affine.load
// CHECK: vector.store
module attributes {affine.machine = {triple = "x86_64-unknown-linux-gnu", cpu = "x86-64-v3",
    features = ["avx", "avx2", "fma"],
    vector_bytes = 32, registers = 16, has_masks = false, l1_bytes = 32768, l2_bytes = 524288}} {
  func.func @row_scales(%x: tensor<16x64xf32>, %scale: tensor<16xf32>) -> tensor<16x64xf32> {
    %0 = linalg.view %scale (i in 0:16, j in 0:64) -> (i) : tensor<16xf32> -> tensor<16x64xf32>
    %1 = arith.mulf %x, %0 : tensor<16x64xf32>
    return %1 : tensor<16x64xf32>
  }
}
// -----
// Constant columns are packed by a launch of their own, which reads nothing else.
// CHECK: hal.dispatch @pack_1[{{.*}}](%w)
// CHECK: hal.dispatch @contract_3
module attributes {affine.machine = {triple = "x86_64-unknown-linux-gnu", cpu = "x86-64-v3",
    features = ["avx", "avx2", "fma"],
    vector_bytes = 32, registers = 16, has_masks = false, l1_bytes = 32768, l2_bytes = 524288}} {
  func.func @weights(%x: tensor<96x64xf32>) -> tensor<96x32xf32> {
    %w = tensor.empty() : tensor<64x32xf32>
    %0 = linalg.view %x (i in 0:96, j in 0:32, k in 0:64) -> (i, k) : tensor<96x64xf32> -> tensor<96x32x64xf32>
    %1 = linalg.view %w (i in 0:96, j in 0:32, k in 0:64) -> (k, j) : tensor<64x32xf32> -> tensor<96x32x64xf32>
    %2 = linalg.contract %0, %1 last 1 : tensor<96x32x64xf32> -> tensor<96x32xf32>
    return %2 : tensor<96x32xf32>
  }
}
