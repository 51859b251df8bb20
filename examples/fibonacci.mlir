// Plain integer code runs on the VM alone:
//
//     comp run examples/fibonacci.mlir --input i64=30

func.func @main(%n: i64) -> i64 {
  %result = call @fibonacci(%n) : (i64) -> i64
  return %result : i64
}

func.func private @fibonacci(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %is_small = arith.cmpi slt, %n, %two : i64
  cf.cond_br %is_small, ^done(%n : i64), ^recurse
^recurse:
  %n1 = arith.subi %n, %one : i64
  %n2 = arith.subi %n, %two : i64
  %f1 = call @fibonacci(%n1) : (i64) -> i64
  %f2 = call @fibonacci(%n2) : (i64) -> i64
  %sum = arith.addi %f1, %f2 : i64
  cf.br ^done(%sum : i64)
^done(%result: i64):
  return %result : i64
}
