"""Bytecode and serialised exports, as MLIR's and JAX's own writers make them."""

import collections
import dataclasses
import io
import os
import random
import sys
import types

import numpy as np
import pytest
import safetensors.numpy

import comp
import comp_stablehlo
from comp.ir import symbols

writer = pytest.importorskip("jaxlib.mlir.dialects.stablehlo")

PROGRAM = """
func.func @main(%x: tensor<?x4xbf16>, %i: tensor<2x1xi32>, %q: tensor<2x!quant.uniform<u8:f32, 0.25:7>>) {
  %flags = stablehlo.constant dense<[true, false, false, true, true, false, true, false, true]> : tensor<9xi1>
  %ones = stablehlo.constant dense<true> : tensor<20xi1>
  %small = stablehlo.constant dense<[-8, 7, -1]> : tensor<3xi4>
  %z = stablehlo.constant dense<(1.5, -2.0)> : tensor<2xcomplex<f64>>
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %0 = "stablehlo.gather"(%x, %i) {slice_sizes = array<i64: 1, 4>, dimension_numbers = #stablehlo.gather<
    offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
    : (tensor<?x4xbf16>, tensor<2x1xi32>) -> tensor<2x4xbf16>
  %1 = stablehlo.dot_general %0, %0, contracting_dims = [1] x [1], precision = [HIGHEST, DEFAULT]
    : (tensor<2x4xbf16>, tensor<2x4xbf16>) -> tensor<2x2xbf16>
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<2x2xbf16>, tensor<bf16>) -> tensor<2xbf16>
  %3 = stablehlo.pad %2, %zero, low = [-1], high = [300], interior = [0]
    : (tensor<2xbf16>, tensor<bf16>) -> tensor<301xbf16>
  %4 = call @other(%zero) : (tensor<bf16>) -> tensor<bf16>
  return
}
func.func private @other(%x: tensor<bf16>) -> tensor<bf16> {
  %0 = stablehlo.exponential %x : tensor<bf16>
  %1 = stablehlo.custom_call @mine(%0, %x) {has_side_effect = true, size = -3 : i8, scale = 0.1 : f32}
    : (tensor<bf16>, tensor<bf16>) -> tensor<bf16>
  return %1 : tensor<bf16>
}
"""


def artifact(version="1.10.0"):
    return writer.serialize_portable_artifact_str(PROGRAM, version)


def without_names(module):
    for op in module.walk():
        for value in (*op.results, *(argument for region in op.regions for argument in region.entry.args)):
            value.name = None
    return str(module)


@pytest.mark.parametrize("version", ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "1.0.0", "1.1.0", "1.10.0"])
def test_each_version_reads_as_the_text_does(version):
    assert without_names(comp.parse(artifact(version))) == without_names(comp.parse(PROGRAM))


def test_a_truncated_file_says_so():
    data = artifact()
    for size in range(4, len(data), 7):
        with pytest.raises(comp.Error, match="cut short"):
            comp.parse(data[:size])


def test_a_newer_op_is_named():
    with pytest.raises(comp.Error, match=r"vhlo.gather_v7, which is newer than StableHLO 1.27"):
        comp.parse(artifact().replace(b"gather_v2", b"gather_v7"))


def test_plain_bytecode_is_refused_with_a_way_out():
    from jax.interpreters import mlir
    from jaxlib.mlir import ir

    file = io.BytesIO()
    ir.Module.parse("func.func private @f()", mlir.make_ir_context()).operation.write_bytecode(file)
    with pytest.raises(comp.Error, match=r"(?s)plain MLIR bytecode of func.*--serialize"):
        comp.parse(file.getvalue())


@pytest.fixture(scope="module")
def exported():
    import jax

    def f(weights, unused, x, *, scale):
        return {"y": (x @ weights["w"] + weights["b"]) * scale, "rest": [None, x.sum()]}

    weights = {"w": np.ones((3, 2), np.float32), "b": np.ones(2, np.float32)}
    export = jax.export.export(jax.jit(f), platforms=["tpu", "cpu"])
    return bytes(export(weights, 1, np.ones((1, 3), np.float32), scale=1.0).serialize())


def test_main_keeps_its_signature_and_names(exported):
    main = symbols(comp.parse(exported))["main"]
    names = [attrs.get("jax.arg_info") for attrs in main.arg_attrs]
    assert names == [None, "weights['b']", "weights['w']", "x", "scale"]


def test_the_call_as_written(exported, tmp_path):
    comp.compile(exported).save(tmp_path / "f.comp")
    f = comp_stablehlo.as_written(comp.load(tmp_path / "f.comp"))
    w, b, x = np.arange(6, dtype=np.float32).reshape(3, 2), np.float32([1, -1]), np.float32([[1, 2, 3]])
    result = f({"w": w, "b": b}, 5, x, scale=2.0)
    np.testing.assert_array_equal(result["y"], (x @ w + b) * 2)
    assert result["rest"] == [None, 6]
    with pytest.raises(comp.Error, match=r"the arguments\[0\] must have the keys \['b', 'w'\], got \['w'\]"):
        f({"w": w}, 5, x, scale=2.0)


def test_fuzzed_files_are_an_error_or_another_program(exported):
    rng, refused, rounds = random.Random(0), 0, -(-int(os.environ.get("COMP_FUZZ", 600)) // 3)
    for data in [artifact("0.9.0"), artifact(), exported] * rounds:
        damaged, position = bytearray(data), rng.randrange(4, len(data))
        damaged[position] = rng.choice([rng.randrange(256), damaged[position] ^ 2])
        try:
            str(comp.parse(bytes(damaged)))
        except comp.Error:
            refused += 1
    assert refused > rounds


def test_shard_map_in_an_export():
    pytest.importorskip("comp_sdy")
    import jax

    mesh, spec = jax.sharding.AbstractMesh((2, 2), ("x", "y")), jax.sharding.PartitionSpec
    sum_rows = jax.shard_map(
        lambda x: jax.lax.psum(x, "x"), mesh=mesh, in_specs=spec("x", "y"), out_specs=spec(None, "y")
    )
    argument = jax.ShapeDtypeStruct((4, 6), np.float32, sharding=jax.sharding.NamedSharding(mesh, spec("x", "y")))
    program = comp.compile(bytes(jax.export.export(jax.jit(sum_rows), platforms=["cpu"])(argument).serialize()))
    x = np.arange(24, dtype=np.float32).reshape(4, 6)
    np.testing.assert_array_equal(program["main"](x), x[:2] + x[2:])


def test_a_small_file_of_weights_is_not_taken_for_an_export():
    with pytest.raises(comp.Error, match="a safetensors file of weights"):
        comp.parse(safetensors.numpy.save({"w": np.zeros(2, np.float32)}))


def as_written(function, *arguments, vjp_order=0, **keywords):
    import jax

    data = jax.export.export(jax.jit(function))(*arguments, **keywords).serialize(vjp_order=vjp_order)
    return comp_stablehlo.as_written(comp.compile(bytes(data)))


def test_an_export_with_derivatives_gives_the_function_itself():
    assert as_written(lambda x: x * x * x, np.float32(2), vjp_order=2)(np.float32(3)) == 27


def test_only_the_branch_of_another_platform_fails():
    pytest.importorskip("comp_lapack")
    import jax

    x = np.diag(np.float32([4, 9]))
    export = jax.export.export(jax.jit(jax.numpy.linalg.eigvalsh), platforms=["cuda", "cpu"])(x)
    main = comp.compile(bytes(export.serialize()))["main"]
    np.testing.assert_allclose(main(np.int32(1), x), [4, 9])
    with pytest.raises(comp.Error, match="cusolver.*which no plugin provides"):
        main(np.int32(0), x)


@dataclasses.dataclass
class Line:
    offset: object
    unused: object
    slope: object
    power: int = 2


@pytest.fixture(scope="module")
def line():
    import jax

    jax.tree_util.register_dataclass(Line, data_fields=["slope", "unused", "offset"], meta_fields=["power"])
    jax.export.register_pytree_node_serialization(
        Line, serialized_name="Line", serialize_auxdata=bytes, deserialize_auxdata=tuple
    )
    return as_written(lambda x, *, by: by[0].slope * x ** by[0].power + by[0].offset, 1.0, by=[Line(0.0, 0.0, 0.0)])


def test_a_dataclass_goes_in_the_order_of_its_registration(line):
    assert line(3.0, by=[Line(offset=1.0, unused=0.0, slope=10.0)]) == 91
    with pytest.raises(comp.Error, match=r"static fields \(3,\), which differ"):
        line(3.0, by=[Line(1.0, 0.0, 10.0, power=3)])


def test_without_jax_fields_go_by_name(line, monkeypatch):
    monkeypatch.delitem(sys.modules, "jax")
    for given in (Line(1.0, 0.0, 10.0), types.SimpleNamespace(offset=1.0, slope=10.0), (10.0, 0.0, 1.0)):
        assert line(3.0, by=[given]) == 91
    with pytest.raises(comp.Error, match=r"must have the fields \['slope', 'offset'\]"):
        line(3.0, by=[types.SimpleNamespace(a=1.0, b=0.0, c=10.0)])


def test_an_ordered_dictionary_goes_by_its_keys():
    f = as_written(lambda d: collections.OrderedDict(z=d["a"] - d["b"], y=d["a"]), collections.OrderedDict(b=0, a=0))
    assert f({"a": 5, "b": 1}) == f(collections.OrderedDict(b=1, a=5)) == collections.OrderedDict(z=4, y=5)


@pytest.mark.parametrize("generator", ["threefry2x32", "rbg"])
def test_typed_keys_go_in_and_come_out(generator):
    import jax

    key = jax.random.key(7, impl=generator)
    split, wanted = as_written(jax.random.split, key), jax.random.split(key)
    assert (split(key) == wanted).all()
    np.testing.assert_array_equal(split(np.asarray(jax.random.key_data(key))), jax.random.key_data(wanted))
