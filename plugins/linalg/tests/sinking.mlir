// RUN: comp opt --passes linalg-sink-views
// The transpose of the broadcast is as large as the broadcast, but both are larger than what lies under them.
// CHECK-NOT: linalg.view
// CHECK: scf.if
// CHECK-NEXT: linalg.view %x
// CHECK-NEXT: linalg.view
// CHECK-NEXT: math.exp
func.func @a_chain_follows_its_reader(%x: tensor<64xf32>, %y: tensor<64x64xf32>, %go: i1) -> tensor<64x64xf32> {
  %0 = linalg.view %x (i in 0:64, j in 0:64) -> (j) : tensor<64xf32> -> tensor<64x64xf32>
  %1 = linalg.view %0 (i in 0:64, j in 0:64) -> (j, i) : tensor<64x64xf32> -> tensor<64x64xf32>
  %2 = scf.if %go -> tensor<64x64xf32> {
    %3 = math.exp %1 : tensor<64x64xf32>
    scf.yield %3 : tensor<64x64xf32>
  } else {
    scf.yield %y : tensor<64x64xf32>
  }
  return %2 : tensor<64x64xf32>
}
// -----
// CHECK: linalg.view %x
// CHECK-NEXT: scf.if
// CHECK-NOT: linalg.view
func.func @a_transpose_stays(%x: tensor<64x64xf32>, %go: i1) -> tensor<64x64xf32> {
  %0 = linalg.view %x (i in 0:64, j in 0:64) -> (j, i) : tensor<64x64xf32> -> tensor<64x64xf32>
  %1 = scf.if %go -> tensor<64x64xf32> {
    %2 = math.exp %0 : tensor<64x64xf32>
    scf.yield %2 : tensor<64x64xf32>
  } else {
    scf.yield %x : tensor<64x64xf32>
  }
  return %1 : tensor<64x64xf32>
}
// -----
// RUN: comp opt --passes linalg-fuse
// CHECK-NOT: linalg.dispatch
// CHECK: scf.if
// CHECK-NEXT: linalg.dispatch(%x)
func.func @fusion_sinks_by_itself(%x: tensor<64xf32>, %y: tensor<64x64xf32>, %go: i1) -> tensor<64x64xf32> {
  %0 = linalg.view %x (i in 0:64, j in 0:64) -> (j) : tensor<64xf32> -> tensor<64x64xf32>
  %1 = scf.if %go -> tensor<64x64xf32> {
    %2 = math.exp %0 : tensor<64x64xf32>
    scf.yield %2 : tensor<64x64xf32>
  } else {
    scf.yield %y : tensor<64x64xf32>
  }
  return %1 : tensor<64x64xf32>
}
