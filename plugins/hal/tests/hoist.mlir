// RUN: comp opt --passes hal-hoist-invariants
// A fill that the loop overwrites stays: hoisted, it would be copied each time.
// CHECK: @pack
// CHECK: scf.for
// CHECK-NEXT: @endless
// CHECK-NEXT: @zeros
// CHECK-NEXT: @step
func.func @loop(%w: tensor<8xf32>, %x: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %r = scf.for %i = %n to %n step %n iter_args(%s = %x) -> (tensor<8xf32>) {
    %p = hal.dispatch @pack[%n, %n](%w) : tensor<8xf32>
    %e = hal.dispatch @endless[%n, %n](%w) {unbounded = true} : tensor<8xf32>
    %z = hal.dispatch @zeros[%n, %n]() : tensor<8xf32>
    %t = hal.dispatch @step[%n, %n](%z, %p, %e, %s) {tied = array<i64: 0>} : tensor<8xf32>
    scf.yield %t : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}
// -----
// Dynamic work does not pass the assertion that may protect it.
// CHECK: cf.assert
// CHECK-NEXT: @pack
func.func @checked(%w: tensor<?xf32>, %x: tensor<8xf32>, %n: index, %ok: i1) -> tensor<8xf32> {
  %r = scf.for %i = %n to %n step %n iter_args(%s = %x) -> (tensor<8xf32>) {
    cf.assert %ok, "sizes differ"
    %p = hal.dispatch @pack[%n, %n](%w) : tensor<8xf32>
    scf.yield %p : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}
// -----
// RUN: comp opt --passes hal-hoist-constants
// Only the end of a constant chain is kept. A big fill is cheaper to repeat than to keep.
// CHECK: func.func private @main.initializer
// CHECK: @transpose
// CHECK-NEXT: [[P:%\w+]] = hal.dispatch @pack
// CHECK-NEXT: hal.global.store [[P]], "main.0"
// CHECK-NEXT: return
// CHECK: func.func @main
// CHECK-NOT: dense
// CHECK: hal.global.load "main.0"
// CHECK-NEXT: @zeros
// CHECK-NEXT: @use
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %n = arith.constant 1 : index
  %w = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %t = hal.dispatch @transpose[%n, %n](%w) : tensor<2xf32>
  %p = hal.dispatch @pack[%n, %n](%t) : tensor<2xf32>
  %z = hal.dispatch @zeros[%n, %n]() : tensor<100000xf32>
  %y = hal.dispatch @use[%n, %n](%x, %p, %z) : tensor<2xf32>
  return %y : tensor<2xf32>
}
// -----
// Loading does no work out of proportion to the program's constants.
// CHECK-NOT: initializer
// CHECK: @sum
func.func @long() -> tensor<f32> {
  %n = arith.constant 1 : index
  %y = hal.dispatch @sum[%n, %n]() {flops = 1000000000000} : tensor<f32>
  return %y : tensor<f32>
}
