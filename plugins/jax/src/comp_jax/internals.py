"""Every use of a name that is private to JAX, and the versions in which they are known to hold."""

from __future__ import annotations

import ctypes
import inspect
import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
from jax._src import compiler, core, xla_bridge
from jax._src.interpreters import mlir
from jax._src.lib import _jax, xla_client

OLDEST, NEWEST = (0, 10, 2), (0, 12)
_USES_OF_A_CONTEXT = 10  # It holds the constants of all its programs until the last is gone.


def check_version() -> None:
    oldest, newest = (".".join(map(str, version)) for version in (OLDEST, NEWEST))
    supported = f"comp supports jax {oldest} to {newest}, and this is jax {jax.__version__}"
    if jax.__version_info__ < OLDEST:
        raise RuntimeError(f"{supported}: upgrade jax")
    if jax.__version_info__[:2] > NEWEST:
        warnings.warn(f"{supported}: if anything fails, upgrade comp or install 'jax=={newest}.*'", stacklevel=2)


def offer_backend(name: str, make_client: Callable[[], Any]) -> None:
    """It never displaces another backend, and its failure matters only to those who name it."""
    xla_bridge.register_backend_factory(name, make_client, priority=-100, fail_quietly=True)


def connect(name: str, api: Callable[[], Any], options: dict[str, Any]) -> Any:
    """A client of the plugin whose table of functions is the capsule `api()`."""
    if not xla_client.pjrt_plugin_loaded(name):
        xla_client.load_pjrt_plugin_with_c_api(name, api())
        xla_client.initialize_pjrt_plugin(name)
    return xla_client.make_c_api_client(name, options)


def is_one_of_many_processes() -> bool:
    return bool(jax.distributed.is_initialized() and xla_bridge.distributed.global_state.num_processes > 1)


def stand_in_for_cpu(client: Any) -> None:
    """JAX looks for the backend `cpu` by name, for callbacks among other things. Call this while backends start."""
    from jax._src import custom_partitioning

    xla_bridge._backends["cpu"] = client
    mlir.register_lowering(custom_partitioning.custom_partitioning_p, _lower_unpartitioned, platform="cpu")


def _lower_unpartitioned(context: Any, *values: Any, call: Any, **rules: Any) -> Any:
    """JAX would leave the function out of the program, for XLA's partitioner to fetch. comp runs it on whole arrays."""
    return mlir.lower_fun(core.jaxpr_as_fun(call), multiple_results=True)(context, *values)


def watch_registrations(on_handler: Callable[[str, Any, int], None], on_type: Callable[[Any], None]) -> None:
    """Be told of what libraries register for the CPU, and have so far. XLA still gets it all, and first."""

    def register_handler(name: str, code: Any, platform: str, api_version: int = 0, traits: int = 0) -> None:
        _jax.register_custom_call_target(name, code, platform, api_version, traits)
        on_handler(name, code, api_version)

    def register_type(name: str, description: Any) -> None:
        _jax.register_custom_type(name, description)
        on_type(description)

    for watchers, register, watcher in (
        (xla_client._custom_callback_handler, xla_client.register_custom_call_handler, register_handler),
        (xla_client._custom_type_id_handler, xla_client.register_custom_type_handler, register_type),
    ):
        watchers.pop("Host", None)  # The first to ask would otherwise keep the place.
        register("cpu", watcher)


@cache
def reuse_mlir_contexts() -> None:
    """Making a context is half of JAX's own work for a new eager op. Later versions keep each for a few programs."""
    if jax.__version_info__ >= (0, 11, 1):
        return
    make_context, local = mlir.make_ir_context, threading.local()

    def next_context() -> Any:
        if mlir.ir.Context.current is not None:  # An eager op inside a lowering rule would be built into its program.
            return make_context()
        if not getattr(local, "uses", None):
            local.uses = [make_context()] * _USES_OF_A_CONTEXT
        return local.uses.pop()

    mlir.make_ir_context = next_context


def executing_stage() -> Any:
    return _jax.ffi.ExecutionStage.EXECUTE


def report_sharding(callback: str, sharding: bytes) -> None:
    """Give an `OpSharding` to `inspect_array_sharding`. JAX has put a C function and its data into the program."""
    function, data = (ctypes.c_size_t * 2).from_buffer_copy(callback.encode(errors="surrogateescape"))
    arguments = (ctypes.c_char_p * 5)(sharding, ctypes.c_char_p(len(sharding)))  # An error goes after these.
    ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_void_p)(function)(data, arguments)
    if arguments[2]:
        raise RuntimeError(f"the callback of inspect_array_sharding failed: {arguments[2].decode(errors='replace')}")


def intercept_compiles(substitute: Callable[[Any, Any, list[Any]], tuple[Any, list[Any]] | None]) -> None:
    """`substitute(backend, module, callbacks)` may give another module and callbacks for JAX to compile instead."""
    original = compiler.compile_or_get_cached
    signature = inspect.signature(original)

    def compile_or_get_cached(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        if other := substitute(given["backend"], given["computation"], list(given["host_callbacks"])):
            given["computation"], given["host_callbacks"] = other
        return original(**given)

    compiler.compile_or_get_cached = compile_or_get_cached


def portable_artifact(module: Any, version: tuple[int, ...]) -> bytes:
    """The module as a plugin gets it: VHLO of that version at most, with Shardy's ops beside it."""
    newest = _jax.mlir.serialize_portable_artifact
    return bytes(newest(module, ".".join(map(str, min(version, _own_stablehlo()))), True))


def _own_stablehlo() -> tuple[int, ...]:
    from jax.extend.mlir.dialects import stablehlo

    return tuple(map(int, stablehlo.get_current_version().split(".")))
