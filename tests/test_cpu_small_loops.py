"""Loops that become one kernel, and loops that must not, against the reference target."""

import math

import numpy as np
import pytest

import comp
from comp_hal_cpu.profile import time_dispatches

STATE = "tensor<i32>, tensor<4xf32>, tensor<50x4xf32>"
ROW = "tensor<1x4xf32>"


def read(name, source, at):
    return f"""
      {name}_row = stablehlo.dynamic_slice {source}, {at}, %zero, sizes = [1, 4]
        : (tensor<50x4xf32>, tensor<i32>, tensor<i32>) -> {ROW}
      {name} = stablehlo.reshape {name}_row : ({ROW}) -> tensor<4xf32>"""


def write(name, target, value, at):
    return f"""
      {name}_row = stablehlo.reshape {value} : (tensor<4xf32>) -> {ROW}
      {name} = stablehlo.dynamic_update_slice {target}, {name}_row, {at}, %zero
        : (tensor<50x4xf32>, {ROW}, tensor<i32>, tensor<i32>) -> tensor<50x4xf32>"""


ADD = "\n%y1 = stablehlo.add %y, %v : tensor<4xf32>"
IS_ODD = """
  %bit = stablehlo.and %i, %one : tensor<i32>
  %odd = stablehlo.compare EQ, %bit, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>"""

# Each body makes %y1 and %m1 of the counter %i, the state %y and %m, and the table %t.
ONE_KERNEL = {
    "scan": read("%v", "%t", "%i") + ADD + write("%m1", "%m", "%y1", "%i"),
    "recurrence in memory": read("%v", "%m", "%i") + ADD + write("%m1", "%m", "%y1", "%next"),
    "reduction and dynamic index": """
      %sum = stablehlo.reduce(%y init: %nought) applies stablehlo.maximum across dimensions = [0]
        : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
      %cell = stablehlo.reshape %sum : (tensor<f32>) -> tensor<1xf32>
      %picked = stablehlo.dynamic_slice %y, %i, sizes = [1] : (tensor<4xf32>, tensor<i32>) -> tensor<1xf32>
      %less = stablehlo.subtract %picked, %cell : tensor<1xf32>
      %y1 = stablehlo.dynamic_update_slice %y, %less, %next
        : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
    """
    + write("%m1", "%m", "%y1", "%i"),
    "update in a branch": read("%v", "%m", "%i")
    + ADD
    + IS_ODD
    + f"""
      %m1 = "stablehlo.if"(%odd) ({{ {write("%new", "%m", "%y1", "%next")}
        stablehlo.return %new : tensor<50x4xf32>
      }}, {{ stablehlo.return %m : tensor<50x4xf32> }}) : (tensor<i1>) -> tensor<50x4xf32>""",
    "inner loop": f"""
      %j1, %y1, %m1 = stablehlo.while(%j = %zero, %z = %y, %k = %m) : {STATE} cond {{
        %go = stablehlo.compare LT, %j, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      }} do {{ {read("%v", "%k", "%j")}
        %z1 = stablehlo.subtract %v, %z : tensor<4xf32> {write("%k1", "%k", "%z1", "%i")}
        %after = stablehlo.add %j, %one : tensor<i32>
        stablehlo.return %after, %z1, %k1 : {STATE}
      }}""",
}
ON_THE_HOST = {
    "reads the old contents": write("%m1", "%m", "%y", "%i") + read("%v", "%m", "%i") + ADD,
    "starts from another tensor": read("%v", "%m", "%i") + ADD + write("%m1", "%t", "%y1", "%next"),
    "big work": read("%v", "%m", "%i") + ADD + "\n%m1 = stablehlo.add %m, %t : tensor<50x4xf32>",
}


def program(body):
    return f"""func.func @main(%n: tensor<i32>, %y0: tensor<4xf32>, %m0: tensor<50x4xf32>, %t: tensor<50x4xf32>)
        -> ({STATE}) {{
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %nought = stablehlo.constant dense<0.0> : tensor<f32>
      %r:3 = stablehlo.while(%i = %zero, %y = %y0, %m = %m0) : {STATE} cond {{
        %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      }} do {{
        %next = stablehlo.add %i, %one : tensor<i32>
        {body}
        stablehlo.return %next, %y1, %m1 : {STATE}
      }}
      return %r#0, %r#1, %r#2 : {STATE}
    }}"""


@pytest.mark.parametrize(("name", "rows"), [*((name, "50") for name in ONE_KERNEL | ON_THE_HOST), ("scan", "?")])
def test_loop(name, rows):
    text = program((ONE_KERNEL | ON_THE_HOST)[name]).replace("50x4", f"{rows}x4")
    native, reference = comp.compile(text, target_pipeline="cpu-guarded"), comp.compile(text, "vmla")
    assert ("loop_" in native.disassemble()) == (name in ONE_KERNEL)
    y, m, t = (np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32) for shape in (4, (50, 4), (50, 4)))
    for trips in (0, 3) if name == "inner loop" else (0, 3, 53):
        arguments = np.int32(trips), y, m, t[::-1].copy()
        for actual, expected in zip(native["main"](*arguments), reference["main"](*arguments), strict=True):
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(("trips", "kernels"), [(0, []), (5, ["map"]), (9, ["copy", "joined"])])
def test_a_few_rounds_on_a_big_tensor_fuse(trips, kernels):
    state = "tensor<i32>, tensor<20000xi32>"
    program = comp.compile(f"""func.func @main(%x: tensor<20000xi32>) -> tensor<20000xi32> {{
      %one = stablehlo.constant dense<1> : tensor<i32>
      %end = stablehlo.constant dense<{trips + 1}> : tensor<i32>
      %r:2 = stablehlo.while(%i = %one, %y = %x) : {state} cond {{
        %more = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      }} do {{
        %factor = stablehlo.broadcast_in_dim %i, dims = [] : (tensor<i32>) -> tensor<20000xi32>
        %y1 = stablehlo.multiply %y, %factor : tensor<20000xi32>
        %next = stablehlo.add %i, %one : tensor<i32>
        stablehlo.return %next, %y1 : {state}
      }}
      return %r#1 : tensor<20000xi32>
    }}""")
    x = np.arange(20000, dtype=np.int32) % 100
    np.testing.assert_array_equal(program["main"](x), x * math.factorial(trips))
    assert [each.name.partition("_")[0] for each in time_dispatches(program, "main", [x], 1)[0]] == kernels


def test_a_loop_in_a_kernel_still_checks_its_extents():
    main = comp.compile(program(ONE_KERNEL["scan"]).replace("50x4", "?x4"))["main"]
    y, empty, table = np.ones(4, np.float32), np.ones((0, 4), np.float32), np.ones((2, 4), np.float32)
    with pytest.raises(comp.Error, match="cannot take 1 from an extent of 0"):
        main(np.int32(1), y, empty, table)
    assert main(np.int32(0), y, empty, table)[2].shape == (0, 4)
