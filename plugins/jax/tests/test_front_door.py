import gc

import numpy as np
import pytest

import comp
import comp_jax

jax = pytest.importorskip("jax")
jnp = jax.numpy

WEIGHTS = {"dense": {"kernel": np.arange(6, dtype=np.float32).reshape(3, 2) / 8, "bias": np.float32([1, -1])}}
X = np.float32([[1, 2, 3], [-1, 0, 2]])


def layer(weights, x):
    return jnp.tanh(x @ weights["dense"]["kernel"] + weights["dense"]["bias"])


def test_pytrees_static_arguments_and_the_cache():
    traces = []

    @comp_jax.jit(static_argnames="power")
    def f(weights, unused, x, power):
        traces.append(power)
        return {"y": layer(weights, x) ** power, "none": None}

    for power, result in [(2, f(WEIGHTS, 1, X, 2)), (2, f(WEIGHTS, 7, X, 2)), (3, f(WEIGHTS, 1, X, power=3))]:
        assert result["none"] is None and isinstance(result["y"], jax.Array)
        np.testing.assert_allclose(result["y"], layer(WEIGHTS, X) ** power, rtol=1e-5)
    assert traces == [2, 3]
    with pytest.raises(comp.Error, match="must be hashable"):
        f(WEIGHTS, 1, X, [2])


def test_types_follow_jax():
    add = comp_jax.jit(jnp.add)
    assert add(jnp.ones(2, jnp.bfloat16), 1.5).dtype == jnp.bfloat16
    assert add(np.ones(2), 1).dtype == jax.jit(jnp.add)(np.ones(2), 1).dtype


def test_random_keys_pass_both_ways():
    key = jax.random.key(3)
    assert (comp_jax.jit(jax.random.split)(key) == jax.random.split(key)).all()


def test_under_another_transformation():
    assert jax.grad(comp_jax.jit(lambda x: x * x))(3.0) == 6.0


def test_export_names_the_weights(tmp_path):
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), np.float32)
    export = comp_jax.export(layer, WEIGHTS, batch, path=tmp_path / "layer.mlir")
    assert set(export.weights) == {"dense.kernel", "dense.bias"}
    export.save(tmp_path / "layer.comp")
    from_text = comp.compile(tmp_path / "layer.mlir", params=tmp_path / "layer.safetensors")
    for program in (from_text, comp.load(tmp_path / "layer.comp")):
        np.testing.assert_allclose(program["main"](X), layer(WEIGHTS, X), rtol=1e-5)


def test_donating_leaves_the_argument_as_it_was():
    x = jnp.asarray(X)
    np.testing.assert_array_equal(comp_jax.jit(lambda v: v + 1, donate_argnums=0)(x), X + 1)
    np.testing.assert_array_equal(x, X)


def test_it_is_comp_that_compiles_with_the_other_keywords():
    assert comp_jax.jit(jnp.negative, target="vmla", keep_unused=True)(2) == -2
    with pytest.raises(comp.Error, match="unknown option 'speed'"):
        comp_jax.jit(jnp.negative, speed=11)(2)
    tiny = np.float32(1e-40)  # XLA flushes subnormals.
    assert np.asarray(comp_jax.jit(lambda x: x * 2)(tiny)) == tiny * 2
    assert np.asarray(comp_jax.jit(lambda x: x * 2).lower(tiny).compile()(tiny)) == tiny * 2
    assert np.asarray(jax.grad(comp_jax.jit(lambda x, y: x * y))(np.float32(1), tiny)) == tiny


def test_weak_types_and_the_configuration():
    assert comp_jax.jit(lambda x: x * 2)(1.5).weak_type
    with jax.debug_nans(), pytest.raises(FloatingPointError):
        comp_jax.jit(jnp.log)(-1.0)


def test_refs():
    total = jax.new_ref(jnp.zeros(2))

    @comp_jax.jit
    def add(x):
        total[...] += x

    add(1.0), add(2.0)
    assert total[...].tolist() == [3, 3]


def test_callbacks_in_order_and_their_errors():
    seen = []
    note = comp_jax.jit(lambda x: jax.debug.callback(lambda x: seen.append(1 // int(x)), x, ordered=True))
    note(1), note(2)
    assert seen == [1, 0]
    with pytest.raises(jax.errors.JaxRuntimeError, match="ZeroDivisionError"):
        comp_jax.jit(lambda x: jax.pure_callback(lambda x: 1 // int(x), x, x))(0).block_until_ready()


def test_elements_narrower_than_a_byte():
    assert comp_jax.jit(jnp.flip)(np.array([1, -2, 3], jnp.int4)).tolist() == [3, -2, 1]


def test_static_both_ways_and_inside_another_jit():
    f = comp_jax.jit(lambda x, a, b: x * len(a) * len(b), static_argnums=1, static_argnames="b")
    assert f(1, "ab", "abc") == jax.jit(lambda x: f(x, a="ab", b="abc"))(1) == 6


def test_a_program_goes_with_its_function():
    from comp_jax._native import GUESTS

    jax.clear_caches(), gc.collect()
    before, f = len(GUESTS), comp_jax.jit(lambda x: x + 1)
    assert f(1) == 2 and len(GUESTS) == before + 1
    del f
    jax.clear_caches(), gc.collect(), jax.jit(abs)(1), gc.collect()
    assert len(GUESTS) == before
