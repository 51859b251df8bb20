// RUN: comp opt --passes convert-std-to-vm
// The outermost module stays; a nested one keeps its name, or gets one.
// CHECK: module @outer
// CHECK-NEXT: vm.module @module
// CHECK: vm.module @named
module @outer {
  module {
  }
  module @named {
  }
}

// -----
// CHECK: vm.func private @f(%{{.*}}: i32, %{{.*}}: i64) attributes {func.interface = #func.interface<notes = {f = "x"}>} {
// CHECK-NOT: vm.export
module {
  module {
    func.func private @f(%a: i1, %b: index) attributes {iree.reflection = {f = "x"}, dropped = 1} {
      return
    }
  }
}

// -----
// CHECK: vm.export @plain as("plain")
// CHECK: vm.export @renamed as("other")
func.func @plain() attributes {iree.module.export} {
  return
}
func.func @renamed() attributes {iree.module.export = "other"} {
  return
}

// -----
// CHECK: vm.cond_br %c, ^bb1(%a : i64), ^bb2(%b : i64)
// CHECK: ^bb1(%x: i64):
// CHECK-NEXT: vm.call @f(%c, %x, %x) : (i32, i64, i64) -> i64
// CHECK-NEXT: vm.br ^bb2(
// CHECK: vm.return %y : i64
func.func @f(%c: i1, %a: index, %b: index) -> index {
  cf.cond_br %c, ^bb1(%a : index), ^bb2(%b : index)
^bb1(%x: index):
  %r = call @f(%c, %x, %x) : (i1, index, index) -> index
  cf.br ^bb2(%r : index)
^bb2(%y: index):
  return %y : index
}

// -----
// CHECK: vm.const.i32.zero
// CHECK-NEXT: vm.const.i32 -7
// CHECK-NEXT: vm.const.i32 1 : i32
// CHECK-NEXT: vm.const.i64.zero
// CHECK-NEXT: vm.const.i64 5000000000
func.func @constants() -> (i32, i32, i1, i64, index) {
  %0 = arith.constant 0 : i32
  %1 = arith.constant -7 : i32
  %2 = arith.constant true
  %3 = arith.constant 0 : i64
  %4 = arith.constant 5000000000 : index
  return %0, %1, %2, %3, %4 : i32, i32, i1, i64, index
}

// -----
// CHECK: vm.cmp.eq.i32 %a, %b
// CHECK-NEXT: vm.cmp.ne.i32 %a, %b
// CHECK-NEXT: vm.cmp.lt.i32.s %a, %b
// CHECK-NEXT: vm.cmp.lte.i32.s %a, %b
// CHECK-NEXT: vm.cmp.gt.i32.s %a, %b
// CHECK-NEXT: vm.cmp.gte.i32.s %a, %b
// CHECK-NEXT: vm.cmp.lt.i32.u %a, %b
// CHECK-NEXT: vm.cmp.lte.i32.u %a, %b
// CHECK-NEXT: vm.cmp.gt.i32.u %a, %b
// CHECK-NEXT: vm.cmp.gte.i32.u %a, %b
// CHECK-NEXT: vm.cmp.lt.i64.s %n, %n
func.func @comparisons(%a: i32, %b: i32, %n: index) {
  %0 = arith.cmpi eq, %a, %b : i32
  %1 = arith.cmpi ne, %a, %b : i32
  %2 = arith.cmpi slt, %a, %b : i32
  %3 = arith.cmpi sle, %a, %b : i32
  %4 = arith.cmpi sgt, %a, %b : i32
  %5 = arith.cmpi sge, %a, %b : i32
  %6 = arith.cmpi ult, %a, %b : i32
  %7 = arith.cmpi ule, %a, %b : i32
  %8 = arith.cmpi ugt, %a, %b : i32
  %9 = arith.cmpi uge, %a, %b : i32
  %10 = arith.cmpi slt, %n, %n : index
  return
}

// -----
// CHECK: vm.add.i32 %a, %b
// CHECK-NEXT: vm.sub.i32 %a, %b
// CHECK-NEXT: vm.mul.i32 %a, %b
// CHECK-NEXT: vm.div.i32.s %a, %b
// CHECK-NEXT: vm.div.i32.u %a, %b
// CHECK-NEXT: vm.rem.i32.s %a, %b
// CHECK-NEXT: vm.rem.i32.u %a, %b
// CHECK-NEXT: vm.and.i32 %a, %b
// CHECK-NEXT: vm.or.i32 %a, %b
// CHECK-NEXT: vm.xor.i32 %a, %b
// CHECK-NEXT: vm.shl.i32 %a, %b
// CHECK-NEXT: vm.shr.i32.s %a, %b
// CHECK-NEXT: vm.shr.i32.u %a, %b
// CHECK-NEXT: vm.select %c, %a, %b
// CHECK-NEXT: vm.mul.i64 %n, %n
func.func @arithmetic(%a: i32, %b: i32, %c: i1, %n: i64) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.subi %a, %b : i32
  %2 = arith.muli %a, %b : i32
  %3 = arith.divsi %a, %b : i32
  %4 = arith.divui %a, %b : i32
  %5 = arith.remsi %a, %b : i32
  %6 = arith.remui %a, %b : i32
  %7 = arith.andi %a, %b : i32
  %8 = arith.ori %a, %b : i32
  %9 = arith.xori %a, %b : i32
  %10 = arith.shli %a, %b : i32
  %11 = arith.shrsi %a, %b : i32
  %12 = arith.shrui %a, %b : i32
  %13 = arith.select %c, %a, %b : i32
  %14 = arith.muli %n, %n : i64
  return
}

// -----
// Casts vanish where no bit changes, and only there.
// CHECK: vm.func @casts
// CHECK-NEXT: %[[LOW:.*]] = vm.ext.s %n, 32 : (i64) -> i32
// CHECK-NEXT: vm.return %n, %c, %[[LOW]]
func.func @casts(%n: index, %c: i1) -> (i64, i1, i32) {
  %same = arith.index_cast %n : index to i64
  %wide = arith.extui %c : i1 to i32
  %back = arith.trunci %wide : i32 to i1
  %low = arith.trunci %same : i64 to i32
  return %same, %back, %low : i64, i1, i32
}

// -----
// expected-error @+1 {{the VM cannot hold a value of type i128}}
func.func @too_wide(%a: i128) {
  return
}

// -----
func.func @float() {
  // expected-error @+1 {{the VM cannot hold a value of type f32}}
  %0 = arith.constant 1.0 : f32
  return
}

// -----
func.func private @elsewhere()
func.func @calls_it() {
  // expected-error @+1 {{needs @elsewhere, which has no body}}
  call @elsewhere() : () -> ()
  return
}
