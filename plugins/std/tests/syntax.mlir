// RUN: comp opt
// CHECK: arith.constant true
// CHECK: arith.constant -1 : i8
// CHECK: arith.cmpi slt, %a, %b : i32
// CHECK: arith.select %less, %a, %b : i32
// CHECK: arith.select %mask, %v, %v : vector<4xi1>, vector<4xf32>
// CHECK: math.fma %v, %v, %v : vector<4xf32>
// CHECK: arith.index_cast %a : i32 to index
func.func @arithmetic(%a: i32, %b: i32, %v: vector<4xf32>) {
  %0 = arith.constant true
  %1 = arith.constant 255 : i8
  %2 = arith.constant 1.5 : f32
  %less = arith.cmpi slt, %a, %b : i32
  %3 = arith.select %less, %a, %b : i32
  %mask = arith.cmpf olt, %v, %v : vector<4xf32>
  %4 = arith.select %mask, %v, %v : vector<4xi1>, vector<4xf32>
  %5 = math.fma %v, %v, %v : vector<4xf32>
  %6 = arith.index_cast %a : i32 to index
  return
}
// -----
// CHECK: scf.for %i = %n to %n step %n iter_args(%sum = %a) -> (i32) {
// CHECK: scf.if %c {
// CHECK-NEXT: }
// CHECK: scf.while (%x = %a) : (i32) -> i32 {
// CHECK-NEXT: scf.condition(%c) %x : i32
// CHECK: case 4 {
func.func @structured(%n: index, %a: i32, %c: i1) {
  %0 = scf.for %i = %n to %n step %n iter_args(%sum = %a) -> (i32) {
    scf.yield %sum : i32
  }
  scf.if %c {
  }
  %1 = scf.while (%x = %a) : (i32) -> i32 {
    scf.condition(%c) %x : i32
  } do {
  ^bb0(%y: i32):
    scf.yield %y : i32
  }
  %2 = scf.index_switch %n -> i32
  case 4 {
    scf.yield %0 : i32
  }
  default {
    scf.yield %1 : i32
  }
  return
}
// -----
// CHECK: cf.assert %c, "got {0}"(%a : i32)
// CHECK: cf.cond_br %c, ^bb1(%a : i32), ^bb2
// CHECK: call @branches(%x, %c) : (i32, i1) -> ()
func.func @branches(%a: i32, %c: i1) {
  cf.assert %c, "got {0}"(%a : i32)
  cf.cond_br %c, ^bb1(%a : i32), ^bb2
^bb1(%x: i32):
  call @branches(%x, %c) : (i32, i1) -> ()
  cf.br ^bb2
^bb2:
  return
}
// -----
// CHECK: tensor.empty(%n) : tensor<?x2xf32>
// CHECK: tensor.extract %t[%n, %n] : tensor<?x2xf32>
// CHECK: memref.view %bytes[%n][%n] : memref<?xi8> to memref<?xf32>
// CHECK: memref.store %x, %view[%n] : memref<?xf32>
func.func @containers(%n: index, %bytes: memref<?xi8>) {
  %t = tensor.empty(%n) : tensor<?x2xf32>
  %x = tensor.extract %t[%n, %n] : tensor<?x2xf32>
  %pair = tensor.from_elements %x, %x : tensor<2xf32>
  %view = memref.view %bytes[%n][%n] : memref<?xi8> to memref<?xf32>
  memref.store %x, %view[%n] : memref<?xf32>
  return
}
// -----
func.func @floats_are_not_integers(%a: f32) {
  // expected-error @+1 {{works on integers, not on f32}}
  %0 = arith.addi %a, %a : f32
  return
}
// -----
func.func @wrong_return(%a: i32) -> i64 {
  // expected-error @+1 {{needs operands of the types (i64), got (i32)}}
  return %a : i32
}
// -----
func.func @unknown_callee() {
  // expected-error @+1 {{refers to @missing}}
  call @missing() : () -> ()
  return
}
