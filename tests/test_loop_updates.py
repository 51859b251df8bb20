"""A small update inside a loop must not copy its whole buffer, even if it reads that buffer."""

import numpy as np
import pytest

import comp
from comp_hal_cpu.profile import time_dispatches

SIZE, TURNS = 80, 20
LOOP = f"""!all = tensor<{SIZE}x{SIZE}xf32>
!row = tensor<1x{SIZE}xf32>
!i = tensor<i32>
func.func @main(%start: !all) -> !all {{
  %zero = stablehlo.constant dense<0> : !i
  %one = stablehlo.constant dense<1> : !i
  %turns = stablehlo.constant dense<{TURNS}> : !i
  %r:2 = stablehlo.while(%k = %zero, %x = %start) : !i, !all
  cond {{
    %go = stablehlo.compare LT, %k, %turns : (!i, !i) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  }} do {{
    %next = stablehlo.add %k, %one : !i
    BODY
    stablehlo.return %next, %y : !i, !all
  }}
  return %r#1 : !all
}}"""


def read(name, source, row):
    return f"{name} = stablehlo.dynamic_slice {source}, {row}, %zero, sizes = [1, {SIZE}] : (!all, !i, !i) -> !row"


def write(name, target, update, row):
    return f"{name} = stablehlo.dynamic_update_slice {target}, {update}, {row}, %zero : (!all, !row, !i, !i) -> !all"


def swap_rows(x, k):
    x[[k, k + 1]] = x[[k + 1, k]]


def column_to_row(x, k):
    x[k] = x[:, k + 1].copy()


BODIES = {
    swap_rows: [
        read("%a", "%x", "%next"),
        write("%half", "%x", "%a", "%k"),
        read("%b", "%x", "%k"),
        write("%y", "%half", "%b", "%next"),
    ],
    column_to_row: [
        "%t = stablehlo.transpose %x, dims = [1, 0] : (!all) -> !all",
        read("%a", "%t", "%next"),
        write("%y", "%x", "%a", "%k"),
    ],
}


@pytest.mark.parametrize("turn", BODIES)
def test_updates_stay_in_place(turn):
    program = comp.compile(LOOP.replace("BODY", "\n".join(BODIES[turn])))
    start = np.arange(SIZE * SIZE, dtype="f4").reshape(SIZE, SIZE)
    expected = start.copy()
    for k in range(TURNS):
        turn(expected, k)
    np.testing.assert_array_equal(program["main"](start), expected)
    _, peak_bytes = time_dispatches(program, "main", [start], 1)
    assert peak_bytes < 2 * start.nbytes  # A copy would be alive beside its source.


@pytest.mark.parametrize(("updates", "is_in_registers"), [(2, True), (40, False)])
def test_state_leaves_the_registers_if_it_is_indexed_often(updates, is_in_registers):
    body = []
    for n in range(updates):
        source, target = f"%x{n}" if n else "%x", f"%x{n + 1}" if n + 1 < updates else "%y"
        body += [read(f"%a{n}", source, "%next"), f"%b{n} = stablehlo.negate %a{n} : !row"]
        body += [write(target, source, f"%b{n}", "%k")]
    source = LOOP.replace("BODY", "\n".join(body)).replace(f"{SIZE}x{SIZE}", "64x1").replace(str(SIZE), "1")
    program, start = comp.compile(source), np.arange(64, dtype="f4").reshape(64, 1)
    np.testing.assert_array_equal(program["main"](start), np.vstack([-start[1 : TURNS + 1], start[TURNS:]]))
    assert ("loop_" in program.disassemble()) == is_in_registers
