"""What the hal plugin contributes."""

from comp.hooks import CompileOptionSpec, CustomCallSpec, DialectSpec, HookSpec, PassSpec, hookimpl
from comp_hal.collectives.specs import CHANNEL_OPTION, CHANNELS, CHANNELS_HOOK, CUSTOM_CALLS, ChannelSpec

HOOK_VERSION = 1
REQUIRES = ("std", "shape", "vm")


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("hal", load="comp_hal.ops:hal")]


@hookimpl
def comp_hooks() -> list[HookSpec]:
    return [CHANNELS_HOOK]


@hookimpl
def comp_compile_options() -> list[CompileOptionSpec]:
    return [CHANNEL_OPTION]


@hookimpl
def comp_channels() -> list[ChannelSpec]:
    return CHANNELS


@hookimpl
def comp_custom_calls() -> list[CustomCallSpec]:
    return CUSTOM_CALLS


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            "hal-outline-buffers",
            "Turn each function on memrefs into a kernel that runs in place.",
            run="comp_hal.passes.outline_buffers:run",
        ),
        PassSpec(
            "hal-hoist-invariants",
            "Move dispatches that every iteration would repeat in front of their loop.",
            run="comp_hal.passes.hoist_invariants:run",
            needs=("scf",),
        ),
        PassSpec(
            "hal-hoist-constants",
            "Run dispatches that depend on constants alone once, when the program loads.",
            run="comp_hal.passes.hoist_constants:run",
        ),
        PassSpec(
            "hal-order-updates",
            "Delay in-place updates until the other readers of their buffers have run.",
            run="comp_hal.passes.order_updates:run",
        ),
        PassSpec(
            "hal-flatten-shapes",
            "Pass dynamic extents through calls as scalars, and resolve questions about shapes.",
            run="comp_hal.passes.flatten_shapes:run",
        ),
        PassSpec(
            "hal-plan-memory",
            "Place the results of dispatches in one arena, reused by lifetime.",
            run="comp_hal.passes.plan_memory:run",
        ),
        PassSpec(
            "convert-hal-to-vm",
            "Turn tensors into refs, and dispatches into calls of the device.",
            run="comp_hal.passes.to_vm:run",
            after=("hal-flatten-shapes",),
            removes=("hal", "tensor", "shapex"),
        ),
    ]
