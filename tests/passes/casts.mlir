// RUN: comp opt --passes reconcile-unrealized-casts

// CHECK: [[A:%.*]] = builtin.unrealized_conversion_cast %x : i32 to i64
// CHECK-NEXT: return %x, [[A]]
func.func @a_round_trip_cancels(%x: i32) -> (i32, i64) {
  %a = builtin.unrealized_conversion_cast %x : i32 to i64
  %b = builtin.unrealized_conversion_cast %a : i64 to f32
  %c = builtin.unrealized_conversion_cast %b : f32 to i32
  return %c, %a : i32, i64
}
