import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
import pytest
from jax.errors import JaxRuntimeError
from jax.experimental import io_callback, serialize_executable
from jax.experimental.buffer_callback import ExecutionStage, buffer_callback

X = np.arange(4, dtype=np.float32)


def test_ahead_of_time():
    compiled = jax.jit(jnp.sin).lower(X).compile()
    assert "sine" in compiled.as_text() and compiled.output_formats.layout.major_to_minor == (0,)
    for each in (
        compiled,
        serialize_executable.deserialize_and_load(
            *serialize_executable.serialize(compiled), execution_devices=jax.devices()[:1]
        ),
    ):
        np.testing.assert_allclose(each(X), np.sin(X), rtol=1e-6)


def test_the_costs_of_a_product():
    x = np.ones((64, 64), np.float32)
    costs = jax.jit(jnp.matmul).lower(x, x).compile().cost_analysis()
    assert costs["flops"] == pytest.approx(2 * 64**3, rel=0.05) and costs["bytes accessed"] == 3 * x.nbytes


def test_compiler_options_reach_comp():
    assert jax.jit(jnp.negative, compiler_options={"comp_target": "vmla", "xla_anything": True})(2) == -2
    with pytest.raises(JaxRuntimeError, match="unknown option 'speed'"):
        jax.jit(jnp.negative, compiler_options={"comp_speed": 11})(2)


def test_several_threads_compile_and_call():
    def work(size):
        step = jax.jit(lambda x: x + size, donate_argnums=0)
        x = jnp.zeros(size)
        for _ in range(200):
            x = step(x)
        return x[-1].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 9))) == [200 * size for size in range(1, 9)]


@pytest.mark.parametrize("is_cached", [False, True])
def test_ctrl_c(is_cached):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    count = jax.jit(lambda n: jax.lax.while_loop(lambda x: x < n, lambda x: jnp.sin(x) + 1, 0.0))
    if is_cached:
        count(1.0)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        count(5.0).block_until_ready()
    assert count(1.0) == 1


def test_a_callback_may_keep_what_it_is_given_and_call_jax():
    seen = []

    def step(x, _):
        return jax.pure_callback(lambda x: seen.append(x) or jnp.cumsum(x), x, x) + 1, None

    assert jax.lax.scan(step, X, length=2)[0].tolist() == [2, 4, 8, 15]
    assert [x.tolist() for x in seen] == [[0, 1, 2, 3], [1, 2, 4, 7]]


def test_ordered_effects():
    seen = []

    def note(x):
        io_callback(lambda x: seen.append(int(x)), None, x, ordered=True)

    count = jax.jit(lambda start: jax.lax.fori_loop(start, start + 3, lambda i, _: note(i), None))
    count(0), note(3), count(4)
    assert seen == list(range(7))


def test_an_exception_in_a_callback_reaches_the_caller():
    def fail(x):
        raise KeyError("no such thing")

    with pytest.raises(JaxRuntimeError, match=r"(?s)check_calls\.py:\d+.*in fail.*KeyError: 'no such thing'"):
        jax.jit(lambda x: jax.pure_callback(fail, x, x))(X)


def test_a_buffer_callback_writes_in_place():
    def fill(context, out, x):
        assert context.stage == ExecutionStage.EXECUTE and out.writeable and not x.writeable
        np.asarray(out)[0] = x[3]

    assert jax.jit(buffer_callback(fill, X, input_output_aliases={0: 0}))(X).tolist() == [3, 1, 2, 3]


def test_a_program_that_needs_too_much_memory():
    with pytest.raises(JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        jnp.ones((1 << 20, 1 << 20))


@pytest.mark.parametrize("size", [11, 12])  # One of them may find JAX's MLIR context used up.
def test_an_eager_op_inside_a_lowering_rule(size):
    def scale(x):
        with jax.ensure_compile_time_eval():
            factor = int(jnp.ones(size).sum())
        return x * factor

    primitive = jax.extend.core.Primitive("scale")
    primitive.def_abstract_eval(lambda x: x)
    jax.interpreters.mlir.register_lowering(primitive, jax.interpreters.mlir.lower_fun(scale, multiple_results=False))
    assert jax.jit(primitive.bind)(2) == 2 * size
