import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

MESH = jax.sharding.Mesh(np.array(jax.devices())[[2, 0, 3, 1]].reshape(2, 2), ("x", "y"))
X = np.arange(32, dtype=np.float32).reshape(4, 8)


def put(array, *spec):
    return jax.device_put(array, NamedSharding(MESH, P(*spec)))


def test_pmap():
    np.testing.assert_array_equal(jax.pmap(lambda x: x - lax.pmean(x, "i"), "i")(X), X - X.mean(0))


def test_shard_map_among_other_ops_with_a_callback_on_each_device():
    seen = []

    @jax.shard_map(mesh=MESH, in_specs=P("x", "y"), out_specs=P(None, "y"))
    def total(x):
        jax.debug.callback(lambda x: seen.append(int(x[0, 0])), x)
        return lax.psum(x, "x")

    np.testing.assert_array_equal(jax.jit(lambda x: total(x + 1) * 2)(put(X, "y")), 2 * (X[:2] + X[2:] + 2))
    assert sorted(seen) == [1, 5, 17, 21]


FOLLOWED = {
    "elementwise": (lambda x, xp: x * 2 + xp.arange(8), P("x", "y")),
    "transpose": (lambda x, xp: x.T, P("y", "x")),
    "sum": (lambda x, xp: x.sum(0), P("y")),
    "reshape": (lambda x, xp: x.reshape(4, 2, 4), P("x", "y")),
    "product": (lambda x, xp: x @ xp.ones((8, 3)), P("x")),
    "an axis only once": (lambda x, xp: x @ x.T, P("x")),
    "gather": (lambda x, xp: x[:, xp.array([2, 0, 1])], P("x")),
    "indivisible": (lambda x, xp: x[:3], P(None, "y")),
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_a_result_is_sharded_after_the_arguments(name):
    function, spec = FOLLOWED[name]
    y = jax.jit(lambda x: function(x, jnp))(put(X, "x", "y"))
    assert y.sharding.is_equivalent_to(NamedSharding(MESH, spec), y.ndim)
    for shard in y.addressable_shards:
        np.testing.assert_array_equal(shard.data, function(X, np)[shard.index])


def test_constraints_are_followed_through_loops():
    def f(x):
        x = lax.with_sharding_constraint(x, NamedSharding(MESH, P(None, ("y", "x"))))
        return lax.fori_loop(0, 3, lambda _, x: jnp.where(x > 0, x + 1, x), x)

    assert jax.jit(f)(put(X, "x")).sharding.spec == P(None, ("y", "x"))


def test_donated_shards_that_share_memory():
    step = jax.jit(lambda x: x + 1, donate_argnums=0)
    first = step(put(X))
    kept = first.addressable_shards[0].data
    assert (step(jax.device_put(kept, may_alias=False)) == X + 2).all() and (step(first) == X + 2).all()


def test_unreduced_shards_are_addends():
    with jax.set_mesh(jax.make_mesh((2, 2), ("x", "y"), axis_types=(AxisType.Explicit,) * 2)):
        a, b = jax.device_put(X, P("x", "y")), jax.device_put(X.T, P("y"))
        partial = jax.shard_map(lambda a, b: lax.pcast(a @ b, "y", to="unreduced"), out_specs=P("x", unreduced={"y"}))
        product = jax.jit(partial)(a, b)
        np.testing.assert_array_equal(product.addressable_shards[1].data, X[:2, 4:] @ X.T[4:])
        np.testing.assert_array_equal(jax.reshard(product, P()), X @ X.T)
        np.testing.assert_array_equal(jax.jit(lambda a, b: jax.reshard(partial(a, b), P()) + 1)(a, b), X @ X.T + 1)


def test_ordered_effects_in_a_shard_map():
    seen = []

    @jax.shard_map(mesh=MESH, in_specs=P("x"), out_specs=P("x"))
    def note(x):
        io_callback(lambda x: seen.append(int(x[0, 0])), None, x, ordered=True)
        return x

    jax.jit(lambda x: note(note(x) + 1))(X)
    assert sorted(seen[:4]) == [0, 0, 16, 16] and sorted(seen[4:]) == [1, 1, 17, 17]


def test_debugging_sees_the_shards():
    shardings, corners = [], []

    def f(x):
        jax.debug.inspect_array_sharding(x.T, callback=shardings.append)
        jax.debug.callback(lambda x: corners.append(int(x[0, 0])), x + 1, partitioned=True)

    jax.jit(f)(put(X, "x", "y"))
    assert shardings[0].is_equivalent_to(NamedSharding(MESH, P("y", "x")), 2) and corners == [1, 5, 17, 21]


def test_the_text_of_a_shard_map():
    total = jax.shard_map(lambda x: lax.psum(x, "x"), mesh=MESH, in_specs=P("x"), out_specs=P())
    assert "hal.launch" in jax.jit(total).lower(X).compile().as_text()


def test_a_function_with_custom_partitioning_runs_whole():
    double = custom_partitioning(lambda x: x * 2)
    double.def_partition(partition=lambda *_: pytest.fail("nothing is partitioned"), sharding_rule="i j -> i j")
    np.testing.assert_array_equal(jax.jit(double)(put(X, "x", "y")), X * 2)
