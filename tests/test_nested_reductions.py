"""Short reductions are unrolled into their users, which must not multiply along a chain of them."""

import numpy as np

import comp
from comp_hal_cpu.profile import time_dispatches

LEVELS = 6


def test_a_pyramid_of_short_sums_stores_some_levels():
    lines = []
    for level in range(LEVELS, 0, -1):
        above, below = f"tensor<{4 ** (level - 1)}", f"tensor<{4**level}xi32>"
        lines += [
            f"%rows{level} = stablehlo.reshape %x{level} : ({below}) -> {above}x4xi32>",
            f"%x{level - 1} = stablehlo.reduce(%rows{level} init: %zero) applies stablehlo.add across dimensions = [1]"
            f" : ({above}x4xi32>, tensor<i32>) -> {above}xi32>",
        ]
    source = f"""func.func @main(%x{LEVELS}: tensor<{4**LEVELS}xi32>) -> tensor<1xi32> {{
      %zero = stablehlo.constant dense<0> : tensor<i32>
      {" ".join(lines)}
      return %x0 : tensor<1xi32>
    }}"""
    x = np.arange(4**LEVELS, dtype="i4")
    program = comp.compile(source)
    assert program["main"](x) == x.sum()
    assert time_dispatches(program, "main", [x], 1)[1] > x.nbytes // 32  # the scratch of the stored levels
