// RUN: comp opt --passes canonicalize
// CHECK: %[[R:.*]] = arith.constant -128 : i8
// CHECK-NEXT: return %[[R]]
func.func @wraps() -> i8 {
  %a = arith.constant 127 : i8
  %b = arith.constant 1 : i8
  %0 = arith.addi %a, %b : i8
  return %0 : i8
}
// -----
// CHECK: arith.constant -3 : i32
// CHECK: arith.constant -4 : i32
// CHECK: arith.constant 2147483644 : i32
// CHECK: arith.constant false
func.func @signs() -> (i32, i32, i32, i1) {
  %a = arith.constant -7 : i32
  %b = arith.constant 2 : i32
  %0 = arith.divsi %a, %b : i32
  %1 = arith.floordivsi %a, %b : i32
  %2 = arith.divui %a, %b : i32
  %3 = arith.cmpi ult, %a, %b : i32
  return %0, %1, %2, %3 : i32, i32, i32, i1
}
// -----
// CHECK: arith.divsi
func.func @division_by_zero_stays() -> i32 {
  %zero = arith.constant 0 : i32
  %0 = arith.divsi %zero, %zero : i32
  return %0 : i32
}
// -----
// CHECK: %[[NARROW:.*]] = arith.trunci %wide
// CHECK: %[[BACK:.*]] = arith.extsi %[[NARROW]]
// CHECK: return %x, %[[BACK]]
func.func @only_lossless_casts_cancel(%x: i32, %wide: i64) -> (i32, i64) {
  %0 = arith.index_cast %x : i32 to index
  %1 = arith.index_cast %0 : index to i32
  %2 = arith.trunci %wide : i64 to i32
  %3 = arith.extsi %2 : i32 to i64
  return %1, %3 : i32, i64
}
// -----
// CHECK: return %c
func.func @extract_of_elements(%a: i32, %b: i32, %c: i32) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %t = tensor.from_elements %a, %b, %c, %a : tensor<2x2xi32>
  %0 = tensor.extract %t[%one, %zero] : tensor<2x2xi32>
  return %0 : i32
}
// -----
// CHECK-NOT: scf.if
// CHECK-NOT: cf.assert
// CHECK: return %b
func.func @known_branch(%a: i32, %b: i32) -> i32 {
  %same = arith.cmpi eq, %a, %a : i32
  %differs = arith.cmpi ne, %a, %a : i32
  cf.assert %same, "holds"
  %0 = scf.if %differs -> (i32) {
    scf.yield %a : i32
  } else {
    scf.yield %b : i32
  }
  return %0 : i32
}
// -----
// The limit never changes and nothing reads the sum. The step feeds the counter, so it stays.
// CHECK: scf.while (%i = %a, %step = %a) : (i32, i32)
// CHECK: arith.cmpi slt, %i, %n
// CHECK-NOT: arith.muli
// CHECK: return %0#0, %n
func.func @carried_values(%a: i32, %n: i32) -> (i32, i32) {
  %0:4 = scf.while (%limit = %n, %i = %a, %sum = %a, %step = %a) : (i32, i32, i32, i32) -> (i32, i32, i32, i32) {
    %more = arith.cmpi slt, %i, %limit : i32
    scf.condition(%more) %limit, %i, %sum, %step : i32, i32, i32, i32
  } do {
  ^bb0(%limit: i32, %i: i32, %sum: i32, %step: i32):
    %next = arith.addi %i, %step : i32
    %product = arith.muli %sum, %i : i32
    %longer = arith.addi %step, %step : i32
    scf.yield %limit, %next, %product, %longer : i32, i32, i32, i32
  }
  return %0#1, %0#0 : i32, i32
}
