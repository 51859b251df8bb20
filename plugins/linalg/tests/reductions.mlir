// RUN: comp opt --passes linalg-shape-reductions
// CHECK: linalg.contract
// CHECK-NOT: linalg.reduce
func.func @both_factors_are_reused(%x: tensor<64x32xf32>, %y: tensor<32x48xf32>) -> tensor<64x48xf32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %0 = linalg.view %x (i in 0:64, j in 0:48, k in 0:32) -> (i, k) : tensor<64x32xf32> -> tensor<64x48x32xf32>
  %1 = linalg.view %y (i in 0:64, j in 0:48, k in 0:32) -> (k, j) : tensor<32x48xf32> -> tensor<64x48x32xf32>
  %2 = arith.mulf %0, %1 : tensor<64x48x32xf32>
  %3 = linalg.reduce %2 inits(%zero) last 1 : tensor<64x48x32xf32> -> tensor<64x48xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  return %3 : tensor<64x48xf32>
}
// -----
// CHECK-NOT: linalg.contract
// CHECK: linalg.reduce
func.func @neither_factor_is_reused(%x: tensor<64x512xf32>, %y: tensor<64x512xf32>) -> tensor<64xf32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %0 = arith.mulf %x, %y : tensor<64x512xf32>
  %1 = linalg.reduce %0 inits(%zero) last 1 : tensor<64x512xf32> -> tensor<64xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  return %1 : tensor<64xf32>
}
// -----
// The init joins once, in the second sum.
// CHECK: linalg.reduce
// CHECK: linalg.barrier
// CHECK: linalg.reduce %{{.*}} inits(%init)
func.func @a_long_sum_is_cut(%x: tensor<1048576xf32>, %init: tensor<f32>) -> tensor<f32> {
  %0 = linalg.reduce %x inits(%init) last 1 : tensor<1048576xf32> -> tensor<f32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  return %0 : tensor<f32>
}
// -----
// CHECK: linalg.reduce %x
// CHECK-NOT: linalg.reduce
func.func @an_ordered_fold_is_not(%x: tensor<1048576xf32>, %init: tensor<f32>) -> tensor<f32> {
  %0 = linalg.reduce %x inits(%init) last 1 : tensor<1048576xf32> -> tensor<f32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.subf %a, %b : f32
    linalg.yield %c : f32
  }
  return %0 : tensor<f32>
}
// -----
// Each part has its own bins, on cache lines of their own. The target joins once, at the end.
// CHECK: linalg_ext.scatter {{.*}} -> (d0, s0) {{.*}} : tensor<32x16xf32>
// CHECK: linalg.reduce
// CHECK: arith.addf %bins
func.func @few_bins_are_copied(%bins: tensor<10xf32>, %x: tensor<100000xf32>, %at: tensor<100000xi32>) -> tensor<10xf32> {
  %0 = linalg_ext.scatter %x into %bins (i in 0:100000, s in 0:10) -> (s) symbols(%at) : tensor<10xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  return %0 : tensor<10xf32>
}
// -----
// CHECK: linalg_ext.scatter %x into %bins
// CHECK-NOT: linalg.reduce
func.func @ordered_updates_are_not(%bins: tensor<10xf32>, %x: tensor<100000xf32>, %at: tensor<100000xi32>) -> tensor<10xf32> {
  %0 = linalg_ext.scatter %x into %bins (i in 0:100000, s in 0:10) -> (s) symbols(%at) : tensor<10xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.subf %b, %a : f32
    linalg.yield %c : f32
  }
  return %0 : tensor<10xf32>
}
// -----
// CHECK: linalg.reduce {{.*}} -> tensor<32xf32>
// CHECK: linalg_ext.scan {{.*}} inits(%init) along 0 {{.*}}: tensor<32xf32>
// CHECK: linalg_ext.scan {{.*}} along 1 {{.*}}: tensor<32x32768xf32>
func.func @a_long_scan_is_cut(%x: tensor<1048576xf32>, %init: tensor<f32>) -> tensor<1048576xf32> {
  %0 = linalg_ext.scan %x inits(%init) along 0 : tensor<1048576xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  return %0 : tensor<1048576xf32>
}
