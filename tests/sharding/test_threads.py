"""Sharded programs on the default channel, on both targets."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import comp
from comp.testing import run_comp

pytestmark = pytest.mark.parametrize("target", ["cpu", "vmla"])

X = np.arange(8, dtype=np.float32)
ALL_FOUR = "dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>"


def test_a_saved_program_is_called_from_many_threads(target, pair_sum, tmp_path):
    comp.compile(pair_sum, target).save(tmp_path / "sum.comp")
    program = comp.load(tmp_path / "sum.comp")
    assert list(program) == ["main", "main.local"]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: program["main"](X[:4] * i).tolist(), range(20)))
    assert results == [[2 * i, 4 * i] * 2 for i in range(20)]
    with pytest.raises(comp.Error, match="one device out of 2, so it needs a process for each"):
        program["main.local"](X[:2])


def test_any_region_reduces_in_the_order_of_the_group(target, shard_map, all_reduce):
    keep_last = "stablehlo.multiply %a, %ten : tensor<f32>\n %d = stablehlo.add %c, %b : tensor<f32>"
    reduce = all_reduce("%s", "tensor<2xf32>", "dense<[[3, 0, 2], [1, -1, -1]]> : tensor<2x3xi64>", keep_last)
    body = "%ten = stablehlo.constant dense<10.0> : tensor<f32>\n %r = " + reduce.replace("return %c", "return %d")
    assert comp.compile(shard_map(4, body), target)["main"](X).tolist() == [604, 715, 2, 3, 604, 715, 604, 715]


def test_groups_given_as_mesh_axes(target, shard_map, all_reduce):
    axis = '#stablehlo.axis_ref<name = "x", sub_axis_info = (1)2>'
    groups = f"#stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [{axis}]>"
    text = shard_map(4, "%r = " + all_reduce("%s", "tensor<2xf32>", groups))
    assert comp.compile(text, target)["main"](X).tolist() == [4, 6, 8, 10] * 2


def test_dynamic_shards(target, shard_map, all_reduce):
    main = comp.compile(shard_map(4, "%r = " + all_reduce("%s", "tensor<?xf32>", ALL_FOUR), "?", "?"), target)["main"]
    assert main(X).tolist() == [12, 16] * 4 and main(X[:4]).tolist() == [6] * 4 and main(X[:0]).shape == (0,)
    with pytest.raises(comp.Error, match="cannot split an extent of 7 into 4"):
        main(X[:7])


def test_nested_computations_on_a_permuted_mesh(target):
    text = """sdy.mesh @mesh = <["x"=2, "y"=2], device_ids=[1, 3, 0, 2]>
    func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x", "y"}]>] out_shardings=[<@mesh, [{"x", "y"}]>]
          manual_axes={"x"} (%half: tensor<4xf32>) {
        %z = sdy.manual_computation(%half) in_shardings=[<@mesh, [{"y"}]>] out_shardings=[<@mesh, [{"y"}]>]
            manual_axes={"y"} (%s: tensor<2xf32>) {
          %id = stablehlo.partition_id : tensor<ui32>
          %float = stablehlo.convert %id : (tensor<ui32>) -> tensor<f32>
          %wide = stablehlo.broadcast_in_dim %float, dims = [] : (tensor<f32>) -> tensor<2xf32>
          %r = stablehlo.multiply %s, %wide : tensor<2xf32>
          sdy.return %r : tensor<2xf32>
        } : (tensor<4xf32>) -> tensor<4xf32>
        %back = stablehlo.reverse %z, dims = [0] : tensor<4xf32>
        sdy.return %back : tensor<4xf32>
      } : (tensor<8xf32>) -> tensor<8xf32>
      return %y : tensor<8xf32>
    }"""
    expected = (X * np.repeat([1, 3, 0, 2], 2)).reshape(2, 4)[:, ::-1]
    assert comp.compile(text, target)["main"](X).tolist() == expected.ravel().tolist()


def test_a_failing_device_stops_the_others(target, fails_on_device_1):
    with pytest.raises(comp.Error, match="device 1 gives up"):
        comp.compile(fails_on_device_1, target)["main"](X[:4])
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("comp device")]


def test_ctrl_c_stops_every_device(target, shard_map):
    body = """%r = stablehlo.while(%v = %s) : tensor<2xf32> cond {
      %first = stablehlo.slice %v [0:1] : (tensor<2xf32>) -> tensor<1xf32>
      %scalar = stablehlo.reshape %first : (tensor<1xf32>) -> tensor<f32>
      %same = stablehlo.compare EQ, %scalar, %scalar : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %same : tensor<i1>
    } do {
      %next = stablehlo.negate %v : tensor<2xf32>
      stablehlo.return %next : tensor<2xf32>
    }"""
    main = comp.compile(shard_map(2, body), target)["main"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        main(X[:4])
    assert np.isnan(main(np.full(4, np.nan, np.float32))).all()


GRID = """
func.func @gather(%x: tensor<1xi32>) -> tensor<2xi32> {
  %r = "stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>}
    : (tensor<1xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @alone(%x: tensor<1xi32>) -> tensor<2xi32> {
  %r = stablehlo.concatenate %x, %x, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @main() {
  %x = stablehlo.constant dense<5> : tensor<1xi32>
  %y = stablehlo.constant dense<7> : tensor<1xi32>
  %r:2 = "interpreter.run_parallel"(%x, %y) {programs = [[@gather], [@SECOND]]}
    : (tensor<1xi32>, tensor<1xi32>) -> (tensor<2xi32>, tensor<2xi32>)
  check.expect_eq_const %r#0, dense<[7, 5]> : tensor<2xi32>
  return
}"""


def test_run_parallel_and_a_collective_that_one_process_skips(target, tmp_path):
    path = tmp_path / "grid.mlir"
    path.write_text(GRID.replace("SECOND", "gather"))
    assert "1 passed" in run_comp("check", path, "--target", target)
    path.write_text(GRID.replace("SECOND", "alone"))
    with pytest.raises(
        comp.Error, match=r"device 0 waits in an all_gather of int32\[1\], which device 1 never reaches"
    ):
        run_comp("check", path, "--target", target)


def test_a_quantized_sum_in_a_wider_type(target):
    narrow, wide = "!quant.uniform<i8:f32, 0.5:3>", "!quant.uniform<i32:f32, 0.5:3>"
    text = f"""func.func private @sum(%x: tensor<1x{narrow}>) -> tensor<1x{wide}> {{
      %r = "stablehlo.all_reduce"(%x) ({{
      ^bb0(%a: tensor<{wide}>, %b: tensor<{wide}>):
        %c = stablehlo.add %a, %b : tensor<{wide}>
        stablehlo.return %c : tensor<{wide}>
      }}) {{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}} : (tensor<1x{narrow}>) -> tensor<1x{wide}>
      return %r : tensor<1x{wide}>
    }}
    func.func @main(%x: tensor<1x{narrow}>) -> tensor<1x{wide}> {{
      %r:2 = "interpreter.run_parallel"(%x, %x) {{programs = [[@sum], [@sum]]}}
        : (tensor<1x{narrow}>, tensor<1x{narrow}>) -> (tensor<1x{wide}>, tensor<1x{wide}>)
      return %r#1 : tensor<1x{wide}>
    }}"""
    assert comp.compile(text, target)["main"](np.array([103], np.int8)).tolist() == [203]  # 50 + 50
