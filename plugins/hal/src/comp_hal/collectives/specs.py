"""What this package contributes to the plugin."""

from dataclasses import dataclass

from comp.hooks import CompileOptionSpec, CustomCallSpec, HookSpec, Ref


@dataclass(frozen=True)
class ChannelSpec:
    """A way for the devices of a sharded program to talk, chosen by `--channel`. `open()` returns a
    `comp_hal.collectives.channel.World`.

    `supervise()`, if given, is a context manager around the whole of a command that names the channel. It yields
    whether this process is the one that prints and writes the results.
    """

    name: str
    summary: str
    open: Ref
    supervise: Ref = None


DEFAULT_CHANNEL = "threads"

_CALLS = {
    "operations": "replica_id partition_id all_gather all_reduce all_to_all reduce_scatter broadcast reduce permute",
    "launches": "launch launch_local run_parallel",
}

CHANNELS_HOOK = HookSpec("comp_channels", "Channels for collectives.", ChannelSpec)
CHANNEL_OPTION = CompileOptionSpec(
    "channel",
    str,
    None,
    "How the devices of a sharded program talk.",
    check="comp_hal.collectives.choice:join",
    metavar="NAME",
    at_load=True,
    supervise="comp_hal.collectives.choice:supervise",
)
CHANNELS = [
    ChannelSpec(DEFAULT_CHANNEL, "Each device is a thread of this process.", "comp_hal.collectives.threads:Threads")
]
CUSTOM_CALLS = [
    CustomCallSpec(f"hal.{name}", f"comp_hal.collectives.{module}:{name}")
    for module, names in _CALLS.items()
    for name in names.split()
]
