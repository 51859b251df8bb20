"""Declares how programs arrive from a running JAX, and the calls that they make back into it."""

from __future__ import annotations

from comp.hooks import CustomCallSpec, FormatSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("stablehlo", "sdy", "hal", "vm", "std")

MAGIC = b"\x89JAX"


@hookimpl
def comp_formats() -> list[FormatSpec]:
    return [
        FormatSpec(
            "jax-program",
            "What a running JAX hands to comp: a portable artifact, behind the number of its devices.",
            matches=lambda head: head.startswith(MAGIC),
            read="comp_jax.programs.reading:read",
        )
    ]


@hookimpl
def comp_custom_calls() -> list[CustomCallSpec]:
    return [
        CustomCallSpec("jax.callback", "comp_jax.calls.callbacks:callback"),
        CustomCallSpec("jax.buffer_callback", "comp_jax.calls.callbacks:buffer_callback"),
        CustomCallSpec("jax.ffi", "comp_jax.calls.ffi:call_handler", pure=True),
    ]
