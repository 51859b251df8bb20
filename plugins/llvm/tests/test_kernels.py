"""Control flow, calls, memory access and index expressions."""

import random

import numpy as np
import pytest

import comp
from comp.ir import DTYPES, DenseAttr, VectorType, f32, i1, i64, index
from comp_affine import ops as affine
from comp_affine import vector
from comp_affine.index import expr, maximum, minimum, variable
from comp_affine.index_map import IndexMap
from comp_llvm import assembly, compile_kernels, describe, llvm_text
from comp_llvm.cpus import NAMED
from comp_llvm.testing import Loaded, elementwise
from comp_std import arith


def kernel(arguments, body, others=""):
    head = f"func.func @k(%begin: index, %end: index, %scratch: memref<?xi8>, {arguments}) attributes {{llvm.kernel}}"
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3))
    return comp.parse(f"{head} {{\n{constants}\n{body}\nreturn\n}}\n{others}").body.entry.ops


def results_of(machine, body, *numbers, others=""):
    """What a body leaves in %r, for each value of %n."""
    loaded = Loaded(
        kernel("%n: index, %out: memref<?xindex>", f"{body}\nmemref.store %r, %out[%c0] : memref<?xindex>", others),
        machine,
    )
    outputs = [np.zeros(1, np.int64) for _ in numbers]
    assert [loaded.run("k", n, out) for n, out in zip(numbers, outputs)] == [0] * len(numbers)
    return [int(out[0]) for out in outputs]


def test_carried_values_swap_and_loops_may_be_empty(machine):
    body = """%r, %next = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c0, %b = %c1) -> (index, index) {
      %sum = arith.addi %a, %b : index
      scf.yield %b, %sum : index, index
    }"""
    assert results_of(machine, body, -4, 0, 1, 10) == [0, 0, 1, 55]


@pytest.mark.parametrize("upper, expected", [("%c0", 5), ("%c2", 10), ("%c3", 20)])
def test_constant_bounds(upper, expected, machine):
    body = f"""%r = scf.for %i = %c0 to {upper} step %c2 iter_args(%a = %n) -> (index) {{
      %twice = arith.addi %a, %a : index
      scf.yield %twice : index
    }}"""
    assert results_of(machine, body, 5) == [expected]


COLLATZ = """%last, %r = scf.while (%x = %n, %steps = %c0) : (index, index) -> (index, index) {
  %more = arith.cmpi ne, %x, %c1 : index
  scf.condition(%more) %x, %steps : index, index
} do {
^bb0(%y: index, %count: index):
  %odd = arith.index_cast %y : index to i1
  %z = scf.if %odd -> (index) {
    %triple = arith.muli %y, %c3 : index
    %up = arith.addi %triple, %c1 : index
    scf.yield %up : index
  } else {
    %down = arith.divui %y, %c2 : index
    scf.yield %down : index
  }
  %next = arith.addi %count, %c1 : index
  scf.yield %z, %next : index, index
}"""


def test_while_and_if(machine):
    assert results_of(machine, COLLATZ, 1, 6, 27) == [0, 8, 111]


def test_endless_loops_stop_when_cancelled(machine):
    spin = "func.func private @spin(%begin: index, %end: index, %scratch: memref<?xi8>, %n: index)"
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3))
    counted = "scf.for %i = %c0 to %n step %c1 {\n} {llvm.poll}"
    call = "func.call @spin(%c0, %c0, %scratch, %n) : (index, index, memref<?xi8>, index) -> ()"
    for body, n in ((COLLATZ, 0), (counted, 2**62), (call, 0)):
        loaded = Loaded(kernel("%n: index", body, f"{spin} {{\n{constants}\n{COLLATZ}\nreturn\n}}"), machine)
        assert loaded.run("k", n, cancel=np.ones(1, np.int32)) == 1


def test_switch(machine):
    body = """%r = scf.index_switch %n -> index
    case 5 { scf.yield %c1 : index }
    case 9 { scf.yield %c2 : index }
    default { scf.yield %n : index }"""
    assert results_of(machine, body, 5, 9, -7) == [1, 2, -7]


def test_subroutines_and_c_functions(machine):
    others = """func.func private @labs(index) -> index
    func.func private @"both ways"(%x: index) -> (index, index) {
      %size = func.call @labs(%x) : (index) -> index
      return %size, %x : index, index
    }"""
    body = """%a, %b = func.call @"both ways"(%n) : (index) -> (index, index)
    %r = arith.subi %a, %b : index"""
    assert results_of(machine, body, -4, 4, others=others) == [8, 0]


def test_stack_and_scratch_buffers(machine):
    body = """%stack = memref.alloca() : memref<2x3xindex>
    %c8 = arith.constant 8 : index
    %whole = memref.view %scratch[%c0][] : memref<?xi8> to memref<8xindex>
    %later = memref.view %scratch[%c8][] : memref<?xi8> to memref<2x3xindex>
    memref.store %n, %stack[%c1, %c2] : memref<2x3xindex>
    %kept = memref.load %stack[%c1, %c2] : memref<2x3xindex>
    memref.store %kept, %later[%c0, %c2] : memref<2x3xindex>
    %r = memref.load %whole[%c3] : memref<8xindex>"""
    assert results_of(machine, body, 42) == [42]


@pytest.mark.parametrize("element, dtype", [("f32", np.float32), ("i8", np.int8), ("f16", np.float16), ("i1", bool)])
def test_masks_gathers_and_scatters(element, dtype, machine):
    buffer, lanes, at = f"memref<?x{element}>", f"vector<4x{element}>", 'map = "(n) -> (n + 1)"'
    body = f"""%steps = arith.constant dense<[3, -1, 100000000, 3]> : vector<4xi32>
    %limit = "vector.broadcast"(%most) : (i32) -> vector<4xi32>
    %mask = arith.cmpi slt, %steps, %limit : vector<4xi32>
    %row = "vector.load"(%x, %n, %mask) <{{{at}, operandSegmentSizes = array<i32: 1, 1, 1>}}>
      : ({buffer}, index, vector<4xi1>) -> {lanes}
    %picked = "vector.gather"(%x, %steps, %n, %mask) <{{{at}, operandSegmentSizes = array<i32: 1, 1, 1, 1>}}>
      : ({buffer}, vector<4xi32>, index, vector<4xi1>) -> {lanes}
    %mixed = "vector.shuffle"(%picked, %row) <{{picks = array<i64: 0, 6, 2, 1>}}> : ({lanes}, {lanes}) -> {lanes}
    "vector.store"(%mixed, %y, %c0, %mask) <{{{at}, operandSegmentSizes = array<i32: 1, 1, 1, 1>}}>
      : ({lanes}, {buffer}, index, vector<4xi1>) -> ()
    "vector.scatter"(%row, %z, %steps, %c0, %mask) <{{{at}, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1>}}>
      : ({lanes}, {buffer}, vector<4xi32>, index, vector<4xi1>) -> ()"""
    x, (y, z) = np.arange(10, 18).astype(dtype), np.full((2, 5), 9, dtype)
    arguments = f"%n: index, %most: i32, %x: {buffer}, %y: {buffer}, %z: {buffer}"
    Loaded(kernel(arguments, body), machine).run("k", 2, 8, x, y, z)
    np.testing.assert_array_equal(y, np.array([9, 16, 0, 9, 12], dtype))
    np.testing.assert_array_equal(z, np.array([14, 9, 9, 9, 16], dtype))


@pytest.mark.parametrize("type, half", [(f32, 1), (f32, 2), (f32, 8), (i64, 1), (i64, 8)], ids=str)
def test_lanes_stay_off_when_a_mask_is_a_shuffle_of_constants(type, half, machine):
    def body(b, result, ignored):
        flags = VectorType((half,), i1)
        first, none = (arith.constant(b, DenseAttr(flags, np.arange(half) < n)) for n in (1, 0))
        mask = b.emit(vector.Shuffle, first, none, picks=tuple(p for lane in range(half) for p in (lane, half)))
        loads = [
            b.emit(vector.Load, ignored.owner.memref, (), mask, type=result.with_shape((2 * half,)), map=at)
            for at in (IndexMap((), (expr(start),)) for start in (0, 1))
        ]
        evens = [b.emit(vector.Shuffle, load, load, picks=tuple(range(0, 2 * half, 2))) for load in loads]
        return b.emit(arith.AddF if type is f32 else arith.AddI, *evens)

    result = elementwise(body, [type], type, half, machine)(np.arange(1, 33).astype(DTYPES[type]))
    assert result[:half].tolist() == [3] + [0] * (half - 1)


def random_formula(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "x", str(rng.randint(-9, 9))])
    a, b = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    divisor = rng.choice(["2", "3", "8", "10", "d"])
    forms = ["({} + {})", "({} - 3*{})", "({} * {})", "min({}, {})", "max({}, {})"]
    return rng.choice([*forms, f"({{}} // {divisor})", f"({{}} % {divisor})"]).format(a, b)


@pytest.mark.parametrize("seed", range(30))
def test_index_expressions_mean_what_python_says(seed):
    formula = f"x + {random_formula(random.Random(seed), 3)}"
    variables = variable("x"), variable("y", 0, 50), variable("d", 1)
    names = {v.text: v.expr for v in variables}
    at = IndexMap(variables, (eval(formula, {**names, "min": minimum, "max": maximum}),))
    run = elementwise(lambda b, _, *xs: b.emit(affine.Apply, xs, map=at), [index] * 3, index, 0, describe())
    x, y, d = np.random.default_rng(seed).integers([[-50], [0], [1]], 50, (3, 200))
    expected = eval(formula, {"x": x, "y": y, "d": d, "min": np.minimum, "max": np.maximum})
    np.testing.assert_array_equal(run(x, y, d), expected)


NEST = """scf.for %i = %begin to %end step %c1 {
  scf.for %j = %c0 to %n step %c1 {
    %a = "affine.load"(%x, %i, %j) <{map = "(i in 0:, j) -> (7*(i // 3) + j)"}> : (memref<?xf32>, index, index) -> f32
    %b = math.exp %a : f32
    "affine.store"(%b, %x, %j, %i) <{map = "(a, b in 0:) -> (7*(b // 3) + a + 1)"}>
      : (f32, memref<?xf32>, index, index) -> ()
  }
}"""


def test_invariant_index_work_is_hoisted_and_shared():
    text = llvm_text(kernel("%n: index, %x: memref<?xf32>", NEST), describe())
    assert text.count("udiv") == 1
    assert text.index("phi") < text.index("udiv") < text.rindex("phi")


@pytest.mark.parametrize("cpu", NAMED)
def test_every_named_cpu_compiles_quietly(cpu, capfd):
    machine = describe(cpu)
    (code,) = compile_kernels(kernel("%n: index, %x: memref<?xf32>", NEST), machine)
    assert code[:4] == b"\x7fELF"
    assert code[18] == (62 if machine.is_x86 else 183)
    assert capfd.readouterr().err == ""


def test_code_keeps_to_the_features_of_its_cpu():
    functions = kernel("%n: index, %x: memref<?xf32>", NEST)
    v2, v3, v4 = (assembly(functions, describe(f"x86-64-v{level}")) for level in (2, 3, 4))
    assert ["vfmadd" in text for text in (v2, v3, v4)] == [False, True, True]
    assert ["vscalef" in text for text in (v2, v3, v4)] == [False, False, True]


def test_refusals():
    with pytest.raises(comp.Error, match="unknown CPU 'pentium'"):
        describe("pentium")
    with pytest.raises(comp.Error, match=r":6:\d+: error: memref.alloc cannot be compiled into a kernel"):
        compile_kernels(kernel("%n: index", "%m = memref.alloc() : memref<4xf32>"), describe())
