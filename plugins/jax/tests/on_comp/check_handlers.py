import ctypes
import gc
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest

X = np.arange(6, dtype=np.float32).reshape(2, 3)
ATTRIBUTES = {"scale": np.float32(2), "offsets": np.arange(6, dtype=np.int32) * 10, "more": {"tag": np.uint8(7)}}


@pytest.fixture(scope="module", autouse=True)
def library(tmp_path_factory):
    source, built = Path(__file__).parents[1] / "data/handlers.cc", tmp_path_factory.mktemp("ffi") / "handlers.so"
    flags = ["-std=c++17", "-shared", "-fPIC", "-w", f"-I{jax.ffi.include_dir()}"]
    subprocess.run(["c++", *flags, source, "-o", built], check=True)
    loaded, capsule = ctypes.CDLL(built), jax.ffi.pycapsule
    number = ctypes.cast(ctypes.c_void_p.in_dll(loaded, "counter_id"), ctypes.CFUNCTYPE(None))
    jax.ffi.register_ffi_type("counter", {"type_id": capsule(number), "type_info": capsule(loaded.counter_info)})
    jax.ffi.register_ffi_target("affine", capsule(loaded.Affine))
    jax.ffi.register_ffi_target("later", capsule(loaded.Later))
    jax.ffi.register_ffi_target("count", {"instantiate": capsule(loaded.StartCount), "execute": capsule(loaded.Count)})
    return loaded


def test_attributes_keep_their_types():
    y = jax.ffi.ffi_call("affine", X)(X, mode="plain", **ATTRIBUTES)
    assert y.tolist() == [[0, 12, 24], [36, 48, 207]]


def test_a_column_major_layout_keeps_the_shape():
    y = jax.ffi.ffi_call("affine", X, input_layouts=[(1, 0)], output_layouts=(1, 0))(X, mode="plain", **ATTRIBUTES)
    assert y.tolist() == [[0, 22, 44], [16, 38, 207]]


def test_its_error_reaches_the_caller():
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"(?s)check_handlers\.py.*'affine' failed.*unknown mode odd"):
        jax.ffi.ffi_call("affine", X)(X, mode="odd", **ATTRIBUTES)


def test_an_alias_and_a_future():
    x = jax.numpy.asarray(X)
    assert jax.ffi.ffi_call("later", X, input_output_aliases={0: 0})(x).tolist() == [[-1, 1, 2], [3, 4, 5]]
    assert x[0, 0] == 0


def test_a_state_lives_as_long_as_its_executable(library):
    alive, scalar = ctypes.c_int.in_dll(library, "counters_alive"), jax.ShapeDtypeStruct((), np.float32)
    count = jax.jit(lambda: jax.ffi.ffi_call("count", scalar, has_side_effect=True)(start=np.float32(5)))
    assert [count(), count(), alive.value] == [5, 6, 1]
    del count
    jax.clear_caches()
    gc.collect()
    assert alive.value == 0


def test_a_handler_that_nobody_has_registered():
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"check_handlers\.py:\d+.*custom_call calls @absent"):
        jax.ffi.ffi_call("absent", X)(X)
