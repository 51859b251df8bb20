import os
import signal
import threading
import time

import pytest

import comp

FIBONACCI = """
func.func @fib(%n: i32) -> i32 attributes {iree.module.export = "fibonacci"} {
  %one = arith.constant 1 : i32
  %small = arith.cmpi sle, %n, %one : i32
  %r = scf.if %small -> i32 {
    scf.yield %n : i32
  } else {
    %n1 = arith.subi %n, %one : i32
    %n2 = arith.subi %n1, %one : i32
    %a = func.call @fib(%n1) : (i32) -> i32
    %b = func.call @fib(%n2) : (i32) -> i32
    %sum = arith.addi %a, %b : i32
    scf.yield %sum : i32
  }
  return %r : i32
}"""

COUNT_DOWN = """
func.func @f(%n: i64) -> i64 attributes {iree.module.export} {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %zero : i64
  cf.cond_br %done, ^end(%zero : i64), ^more
^more:
  %m = arith.subi %n, %one : i64
  %r = call @f(%m) : (i64) -> i64
  %s = arith.addi %r, %one : i64
  cf.br ^end(%s : i64)
^end(%result: i64):
  return %result : i64
}"""

SPIN = """
func.func @spin(%forever: i1) -> i1 attributes {iree.module.export} {
  cf.br ^loop
^loop:
  cf.cond_br %forever, ^loop, ^end
^end:
  return %forever : i1
}"""


def test_recursion(build):
    assert build(FIBONACCI)["fibonacci"](20) == 6765


def test_runaway_recursion_is_an_error(build):
    f = build(COUNT_DOWN)["f"]
    with pytest.raises(comp.Error, match=r":9:\d+: error: recursion is too deep"):
        f(-1)
    assert f(90_000) == 90_000


def test_a_loop_swaps_its_values_at_once_and_its_counter_never_wraps(build):
    f = build("""
    func.func @f(%lower: i32, %upper: i32, %step: i32) -> (i32, i32, i32) attributes {iree.module.export} {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %r:3 = scf.for %i = %lower to %upper step %step iter_args(%a = %zero, %b = %one, %n = %zero)
          -> (i32, i32, i32) : i32 {
        %m = arith.addi %n, %one : i32
        scf.yield %b, %a, %m : i32, i32, i32
      }
      return %r#0, %r#1, %r#2 : i32, i32, i32
    }""")["f"]
    for bounds in [
        (0, 0, 1),
        (5, 2, 1),
        (0, 3, 1),
        (-4, 9, 4),
        (2**31 - 5, 2**31 - 1, 3),
        (-(2**31), 2**31 - 1, 2**30),
    ]:
        trips = len(range(*bounds))
        assert f(*bounds) == (trips % 2, 1 - trips % 2, trips)


def test_while_and_switch(build):
    collatz = build("""
    func.func @f(%start: index) -> index attributes {iree.module.export} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %r:2 = scf.while (%n = %start, %steps = %c0) : (index, index) -> (index, index) {
        %more = arith.cmpi ne, %n, %c1 : index
        scf.condition(%more) %n, %steps : index, index
      } do {
      ^bb0(%n: index, %steps: index):
        %parity = arith.remui %n, %c2 : index
        %next = scf.index_switch %parity -> index
        case 0 {
          %half = arith.divui %n, %c2 : index
          scf.yield %half : index
        }
        default {
          %triple = arith.muli %n, %c3 : index
          %odd = arith.addi %triple, %c1 : index
          scf.yield %odd : index
        }
        %count = arith.addi %steps, %c1 : index
        scf.yield %next, %count : index, index
      }
      return %r#1 : index
    }""")["f"]
    assert [collatz(1), collatz(27), collatz(2**40)] == [0, 111, 40]


def test_an_assertion_fills_in_its_values(build):
    f = build("""func.func @f(%a: i32, %b: i32) attributes {iree.module.export} {
      %ok = arith.cmpi eq, %a, %b : i32
      "cf.assert"(%ok, %a, %b) {msg = "{0} is not {1}, {x}"} : (i1, i32, i32) -> ()
      return
    }""")["f"]
    assert f(1, 1) == ()
    with pytest.raises(comp.Error, match=r":3:7: error: 1 is not -2, \{x\}\n.*cf.assert"):
        f(1, -2)


def test_ctrl_c_stops_an_endless_loop_and_the_program_still_works(build):
    spin = build(SPIN)["spin"]
    for _ in range(2):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # which also takes the VM's handler away
        time.sleep(0.002)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            spin(True)
        assert not spin(False)


def test_a_handler_of_the_users_gets_to_let_the_call_finish(build):
    text = """func.func @f() -> i64 attributes {iree.module.export} {
      vm.invoke "test.interrupt"() : () -> ()
      %r = vm.invoke "test.answer"() : () -> i64
      return %r : i64
    }"""
    imports = {"interrupt": lambda: lambda: signal.raise_signal(signal.SIGINT), "answer": lambda: lambda: 42}
    seen = []
    before = signal.signal(signal.SIGINT, lambda *_: seen.append(True))
    try:
        assert build(text, imports=imports)["f"]() == 42
    finally:
        signal.signal(signal.SIGINT, before)
    assert seen
