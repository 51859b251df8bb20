// RUN: comp opt --passes linalg-fuse
// CHECK: linalg.dispatch(%x)
// CHECK-NOT: linalg.stage
// CHECK: math.exp
// CHECK-NEXT: linalg.stage
// CHECK-NOT: linalg.dispatch
func.func @a_chain_is_one_stage(%x: tensor<64x32xf32>) -> tensor<32x64xf32> {
  %0 = arith.negf %x : tensor<64x32xf32>
  %1 = linalg.view %0 (i in 0:32, j in 0:64) -> (j, i) : tensor<64x32xf32> -> tensor<32x64xf32>
  %2 = math.exp %1 : tensor<32x64xf32>
  return %2 : tensor<32x64xf32>
}
// -----
// The exponential is costly and read twice, so it is kept, a row at a time.
// CHECK: linalg.dispatch
// CHECK: math.exp
// CHECK-NEXT: linalg.stage %{{.*}} shared [0]
// CHECK-NOT: math.exp
// CHECK-NOT: linalg.dispatch
func.func @rows_share_a_loop(%x: tensor<2048x512xf32>) -> tensor<2048x512xf32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %0 = math.exp %x : tensor<2048x512xf32>
  %1 = linalg.reduce %0 inits(%zero) last 1 : tensor<2048x512xf32> -> tensor<2048xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  %2 = linalg.view %1 (i in 0:2048, j in 0:512) -> (i) : tensor<2048xf32> -> tensor<2048x512xf32>
  %3 = arith.divf %0, %2 : tensor<2048x512xf32>
  return %3 : tensor<2048x512xf32>
}
// -----
// CHECK: linalg.dispatch
// CHECK: linalg.reduce
// CHECK: linalg.dispatch
// CHECK: arith.divf
func.func @reading_another_row_waits_for_all(%x: tensor<2048x512xf32>) -> tensor<2048x512xf32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %0 = math.exp %x : tensor<2048x512xf32>
  %1 = linalg.reduce %0 inits(%zero) last 1 : tensor<2048x512xf32> -> tensor<2048xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  %2 = linalg.view %1 (i in 0:2048, j in 0:512) -> (2047 - i) : tensor<2048xf32> -> tensor<2048x512xf32>
  %3 = arith.divf %0, %2 : tensor<2048x512xf32>
  return %3 : tensor<2048x512xf32>
}
// -----
// CHECK: math.tanh
// CHECK-NEXT: linalg.stage
func.func @a_costly_value_is_stored_before_it_is_stretched(%x: tensor<512xf32>, %y: tensor<2048x512xf32>)
    -> tensor<2048x512xf32> {
  %0 = math.tanh %x : tensor<512xf32>
  %1 = linalg.view %0 (i in 0:2048, j in 0:512) -> (j) : tensor<512xf32> -> tensor<2048x512xf32>
  %2 = arith.addf %1, %y : tensor<2048x512xf32>
  return %2 : tensor<2048x512xf32>
}
// -----
// CHECK-NOT: linalg.dispatch
// CHECK: tensor.reshape %x
func.func @a_reshape_is_an_alias(%x: tensor<4x6xf32>) -> tensor<24xf32> {
  %0 = linalg.view %x (i in 0:24) -> (i // 6, i % 6) : tensor<4x6xf32> -> tensor<24xf32>
  return %0 : tensor<24xf32>
}
// -----
// RUN: comp opt --passes linalg-fuse{recompute=false}
// CHECK: arith.negf
// CHECK-NEXT: linalg.stage
func.func @without_recomputation_every_value_is_stored(%x: tensor<64x32xf32>) -> tensor<32x64xf32> {
  %0 = arith.negf %x : tensor<64x32xf32>
  %1 = linalg.view %0 (i in 0:32, j in 0:64) -> (j, i) : tensor<64x32xf32> -> tensor<32x64xf32>
  %2 = math.exp %1 : tensor<32x64xf32>
  return %2 : tensor<32x64xf32>
}
