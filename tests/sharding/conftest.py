import pytest

ADD = "stablehlo.add %a, %b : tensor<f32>"


def _all_reduce(value, type, groups, body=ADD):
    return f""""stablehlo.all_reduce"({value}) <{{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
      replica_groups = {groups}, use_global_device_ids}}> ({{
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = {body}
      stablehlo.return %c : tensor<f32>
    }}) : ({type}) -> {type}"""


def _shard_map(devices, body, shard="2", whole=None):
    """`body` makes %r from %s, a shard of a vector."""
    whole, shard = f"tensor<{whole or int(shard) * devices}xf32>", f"tensor<{shard}xf32>"
    return f"""sdy.mesh @mesh = <["x"={devices}]>
    func.func @main(%x: {whole}) -> {whole} {{
      %y = sdy.manual_computation(%x) in_shardings=[<@mesh, [{{"x"}}]>] out_shardings=[<@mesh, [{{"x"}}]>]
          manual_axes={{"x"}} (%s: {shard}) {{
        {body}
        sdy.return %r : {shard}
      }} : ({whole}) -> {whole}
      return %y : {whole}
    }}"""


@pytest.fixture
def all_reduce():
    return _all_reduce


@pytest.fixture
def shard_map():
    return _shard_map


@pytest.fixture
def pair_sum():
    return _shard_map(2, "%r = " + _all_reduce("%s", "tensor<2xf32>", "dense<[[0, 1]]> : tensor<1x2xi64>"))


@pytest.fixture
def fails_on_device_1():
    """Device 0 waits in a collective."""
    body = """%id = stablehlo.partition_id : tensor<ui32>
    %one = stablehlo.constant dense<1> : tensor<ui32>
    %ok = stablehlo.compare NE, %id, %one : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
    stablehlo.custom_call @shape_assertion(%ok) {error_message = "device 1 gives up", has_side_effect = true}
      : (tensor<i1>) -> ()
    %r = """
    return _shard_map(2, body + _all_reduce("%s", "tensor<2xf32>", "dense<[[0, 1]]> : tensor<1x2xi64>"))
