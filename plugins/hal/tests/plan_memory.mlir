// RUN: comp opt --passes hal-plan-memory
// A chain alternates between two ranges, and its result has a buffer of its own.
// CHECK: hal.arena_bytes = 512
// CHECK: @a{{.*}}offsets = array<i64: 0>
// CHECK: @b{{.*}}offsets = array<i64: 256>
// CHECK: @c{{.*}}offsets = array<i64: 0>
// CHECK: @d{{.*}}offsets = array<i64: -1>
func.func @chain(%x: tensor<64xf32>, %n: index) -> tensor<64xf32> {
  %a = hal.dispatch @a[%n, %n](%x) : tensor<64xf32>
  %b = hal.dispatch @b[%n, %n](%a) : tensor<64xf32>
  %c = hal.dispatch @c[%n, %n](%b) : tensor<64xf32>
  %d = hal.dispatch @d[%n, %n](%c) : tensor<64xf32>
  return %d : tensor<64xf32>
}
// -----
// An update is in place only once its buffer has no other reader.
// CHECK: @a{{.*}}offsets = array<i64: 0>
// CHECK: @copied{{.*}}offsets = array<i64: 256>
// CHECK: @in_place{{.*}}offsets = array<i64: 0>
func.func @updates(%n: index) -> tensor<64xf32> {
  %a = hal.dispatch @a[%n, %n]() : tensor<64xf32>
  %b = hal.dispatch @copied[%n, %n](%a) {tied = array<i64: 0>} : tensor<64xf32>
  %c = hal.dispatch @in_place[%n, %n](%a, %b) {tied = array<i64: 0>} : tensor<64xf32>
  %d = hal.dispatch @d[%n, %n](%c) : tensor<64xf32>
  return %d : tensor<64xf32>
}
// -----
// What a loop reads stays alive until the loop ends.
// CHECK: @a{{.*}}offsets = array<i64: 0>
// CHECK: @b{{.*}}offsets = array<i64: 256>
// CHECK: @c{{.*}}offsets = array<i64: 512>
func.func @loop(%x: tensor<64xf32>, %n: index) -> tensor<64xf32> {
  %a = hal.dispatch @a[%n, %n](%x) : tensor<64xf32>
  %r = scf.for %i = %n to %n step %n iter_args(%s = %x) -> (tensor<64xf32>) {
    %b = hal.dispatch @b[%n, %n](%a, %s) : tensor<64xf32>
    %c = hal.dispatch @c[%n, %n](%b) : tensor<64xf32>
    %d = hal.dispatch @d[%n, %n](%c) : tensor<64xf32>
    scf.yield %d : tensor<64xf32>
  }
  return %r : tensor<64xf32>
}
// -----
func.func @bad_tie(%n: index) -> tensor<4xf32> {
  // expected-error @+1 {{ties a result to argument 0, which is no tensor}}
  %a = hal.dispatch @a[%n, %n](%n) {tied = array<i64: 0>} : tensor<4xf32>
  return %a : tensor<4xf32>
}
