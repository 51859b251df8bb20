import gc
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from comp_jax import elements
from comp_vm.memory import empty, memory_in_use

increment = jax.jit(lambda x: x + 1, donate_argnums=0)


def test_this_is_comp():
    assert repr(jnp.ones(2).device) == "CompDevice(id=0)" and jax.devices("cpu") == jax.devices()


@pytest.mark.parametrize("dtype", [d for d in elements.PJRT_NUMBERS if d.name[-2:] not in ("64", "28")], ids=str)
def test_every_element_type_makes_the_round_trip(dtype):
    x = np.array([[1, 0, 1], [1, 1, 0]]).astype(dtype).T
    assert np.asarray(jax.jit(jnp.flip)(x)).tobytes() == np.flip(x).tobytes()


def test_numpy_and_dlpack_share_the_memory():
    x = jnp.arange(100.0)
    assert np.asarray(x).ctypes.data == np.from_dlpack(x).ctypes.data == x.unsafe_buffer_pointer()
    theirs = np.arange(100, dtype=np.float32)
    assert jnp.from_dlpack(theirs).unsafe_buffer_pointer() == theirs.ctypes.data
    assert jnp.from_dlpack(theirs.reshape(4, 25).T)[1].tolist() == [1, 26, 51, 76]


def test_only_aligned_memory_is_borrowed_and_it_is_given_back():
    aligned = empty([100], np.float32)
    aligned[:], alive = 1, weakref.ref(aligned)
    x, y = jax.device_put(aligned), jax.device_put(aligned[1:])
    assert x.unsafe_buffer_pointer() == aligned.ctypes.data != y.unsafe_buffer_pointer() - 4
    assert increment(x)[0] == 2 and aligned[0] == 1
    del x, y, aligned
    jnp.zeros(1).block_until_ready()
    gc.collect()
    assert alive() is None


def test_donation_reuses_the_memory():
    x = jnp.zeros(1000)
    address, y = x.unsafe_buffer_pointer(), jax.jit(lambda x: x.at[0].set(1), donate_argnums=0)(x)
    assert x.is_deleted() and y.unsafe_buffer_pointer() == address and y[0] == 1


def test_donation_spares_an_array_that_numpy_sees_or_that_is_passed_twice():
    x = jnp.zeros(1000)
    view = np.asarray(x)
    assert increment(x)[0] == 1 and view[0] == 0
    y = jnp.arange(1000.0)
    np.testing.assert_array_equal(jax.jit(lambda a, b: a + b[::-1], donate_argnums=0)(y, y), 999)


def test_a_view_outlives_its_deleted_array():
    x = jnp.arange(1000.0)
    views = np.asarray(x), np.from_dlpack(x)
    x.delete()
    jnp.zeros(1000).block_until_ready()
    assert [view[999] for view in views] == [999, 999]


def test_memory_goes_back_without_another_call():
    x = jnp.ones(1 << 20)
    before = memory_in_use()[0]
    del x
    gc.collect()
    assert before - memory_in_use()[0] >= 4 << 20


def test_kinds_of_memory_and_other_devices():
    there = jax.device_put(0, jax.devices()[2]).sharding.with_memory_kind("pinned_host")
    x = jax.jit(jnp.negative, out_shardings=there)(jax.device_put(jnp.arange(3), jax.devices()[2]))
    assert x.sharding == there and x.tolist() == [0, -1, -2]


def test_the_profiler_can_ask_about_every_live_array_and_executable():
    x = increment(jnp.ones(3))
    assert jax.profiler.device_memory_profile() and x.on_device_size_in_bytes() == 12
