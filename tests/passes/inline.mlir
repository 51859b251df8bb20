// RUN: comp opt --passes inline

// CHECK: [[A:%.*]] = arith.subi %x, %y
// CHECK-NEXT: [[B:%.*]] = arith.subi %y, [[A]]
// CHECK-NEXT: return [[B]]
// CHECK-NOT: func
func.func @nested_and_repeated(%x: i32, %y: i32) -> i32 {
  %0 = call @twice(%x, %y) : (i32, i32) -> i32
  return %0 : i32
}
func.func private @twice(%a: i32, %b: i32) -> i32 {
  %0 = call @less(%a, %b) : (i32, i32) -> i32
  %1 = call @less(%b, %0) : (i32, i32) -> i32
  return %1 : i32
}
func.func private @less(%a: i32, %b: i32) -> i32 {
  %0 = arith.subi %a, %b : i32
  return %0 : i32
}
func.func private @unused() {
  func.call @unused() : () -> ()
  return
}
// -----
// CHECK-LABEL: @recursion_and_declarations_stay
// CHECK-NEXT: call @ping
// CHECK: func private @ping
// CHECK-NEXT: call @outside
// CHECK-NEXT: call @ping
// CHECK-NOT: @pong
// CHECK: func private @outside
func.func @recursion_and_declarations_stay() {
  call @ping() : () -> ()
  return
}
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @outside() : () -> ()
  call @ping() : () -> ()
  return
}
func.func private @outside()
// -----
// CHECK-LABEL: @a_public_callee_keeps_its_body
// CHECK-NEXT: arith.muli %x, %x
// CHECK-LABEL: @shared
// CHECK-NEXT: arith.muli %a, %a
func.func @a_public_callee_keeps_its_body(%x: i32) -> i32 {
  %0 = call @shared(%x) : (i32) -> i32
  return %0 : i32
}
func.func @shared(%a: i32) -> i32 {
  %0 = call @square(%a) : (i32) -> i32
  return %0 : i32
}
func.func private @square(%s: i32) -> i32 {
  %0 = arith.muli %s, %s : i32
  return %0 : i32
}
// -----
// CHECK: func private @body
func.func @other_references_keep_a_function(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.composite "my.op" %x {decomposition = @body} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @body(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
