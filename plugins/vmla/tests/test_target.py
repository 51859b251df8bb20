"""Whole programs on the target, for what its kernels' own tests cannot reach."""

import numpy as np
import pytest

import comp


def run(text, *arguments):
    return comp.compile(text, "vmla")["main"](*arguments)


def test_a_region_reads_values_from_outside():
    text = """func.func @main(%digits: tensor<2x3xi32>, %base: tensor<i32>) -> tensor<2xi32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %0 = "stablehlo.reduce"(%digits, %zero) ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %1 = stablehlo.multiply %a, %base : tensor<i32>
        %2 = stablehlo.add %1, %b : tensor<i32>
        stablehlo.return %2 : tensor<i32>
      }) {dimensions = array<i64: 1>} : (tensor<2x3xi32>, tensor<i32>) -> tensor<2xi32>
      return %0 : tensor<2xi32>
    }"""
    assert run(text, np.arange(1, 7, dtype=np.int32).reshape(2, 3), np.int32(10)).tolist() == [123, 456]


def test_a_region_with_a_loop():
    text = """func.func @main(%x: tensor<2x3xi32>) -> tensor<2xi32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %0 = "stablehlo.reduce"(%x, %zero) ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %gcd:2 = stablehlo.while(%p = %a, %q = %b) : tensor<i32>, tensor<i32> cond {
          %go = stablehlo.compare NE, %q, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %go : tensor<i1>
        } do {
          %rest = stablehlo.remainder %p, %q : tensor<i32>
          stablehlo.return %q, %rest : tensor<i32>, tensor<i32>
        }
        stablehlo.return %gcd#0 : tensor<i32>
      }) {dimensions = array<i64: 1>} : (tensor<2x3xi32>, tensor<i32>) -> tensor<2xi32>
      return %0 : tensor<2xi32>
    }"""
    assert run(text, np.array([[12, 18, 30], [35, 49, 14]], np.int32)).tolist() == [6, 7]


DOUBLED = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}"""


@pytest.mark.parametrize("length", [0, 1, 5])
def test_a_saved_program_gives_extents_that_only_the_entry_point_knows(length, tmp_path):
    comp.compile(DOUBLED, "vmla").save(tmp_path / "doubled.comp")
    x = np.arange(length, dtype=np.float32)
    np.testing.assert_array_equal(comp.load(tmp_path / "doubled.comp")["main"](x), np.tile(x, 2), strict=True)


def test_results_share_no_memory_though_kernels_return_views():
    text = """func.func @main(%x: tensor<4xf32>) -> (tensor<2x2xf32>, tensor<4xf32>, tensor<2x2xf32>, tensor<3xf32>) {
      %0 = stablehlo.reshape %x : (tensor<4xf32>) -> tensor<2x2xf32>
      %1 = stablehlo.negate %x : tensor<4xf32>
      %2 = stablehlo.reshape %1 : (tensor<4xf32>) -> tensor<2x2xf32>
      %3 = stablehlo.constant dense<1.0> : tensor<3xf32>
      return %0, %1, %2, %3 : tensor<2x2xf32>, tensor<4xf32>, tensor<2x2xf32>, tensor<3xf32>
    }"""
    x = np.ones(4, np.float32)
    arrays = [x, *run(text, x)]
    for i, array in enumerate(arrays):
        array[...] = i
    assert [set(array.flat) for array in arrays] == [{0}, {1}, {2}, {3}, {4}]


def test_a_public_function_may_call_itself():
    text = """func.func @main(%n: i32) -> i32 {
      %one = arith.constant 1 : i32
      %small = arith.cmpi sle, %n, %one : i32
      %0 = scf.if %small -> (i32) {
        scf.yield %one : i32
      } else {
        %less = arith.subi %n, %one : i32
        %rest = func.call @main(%less) : (i32) -> i32
        %product = arith.muli %n, %rest : i32
        scf.yield %product : i32
      }
      return %0 : i32
    }"""
    assert run(text, np.int32(5)) == 120


def test_an_array_too_large_is_a_located_error():
    text = """func.func @main() -> tensor<100000000000000xi64> {
      %0 = stablehlo.iota dim = 0 : tensor<100000000000000xi64>
      return %0 : tensor<100000000000000xi64>
    }"""
    with pytest.raises(comp.Error, match=r":2:\d+: error: vmla.iota failed"):
        run(text)
