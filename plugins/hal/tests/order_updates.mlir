// RUN: comp opt --passes hal-order-updates
// CHECK: @read
// CHECK-NEXT: @update
// CHECK-NEXT: @after
func.func @delays(%x: tensor<8xf32>, %n: index) -> (tensor<8xf32>, tensor<8xf32>) {
  %u = hal.dispatch @update[%n, %n](%x) {tied = array<i64: 0>} : tensor<8xf32>
  %a = hal.dispatch @after[%n, %n](%u) : tensor<8xf32>
  %r = hal.dispatch @read[%n, %n](%x) : tensor<8xf32>
  return %a, %r : tensor<8xf32>, tensor<8xf32>
}
// -----
// CHECK: @update
// CHECK-NEXT: @reads_both
func.func @cannot(%x: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %u = hal.dispatch @update[%n, %n](%x) {tied = array<i64: 0>} : tensor<8xf32>
  %r = hal.dispatch @reads_both[%n, %n](%x, %u) : tensor<8xf32>
  return %r : tensor<8xf32>
}
