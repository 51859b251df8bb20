"""What this package contributes to the plugin."""

from comp.hooks import ChannelSpec, CustomCallSpec

DEFAULT_CHANNEL = "threads"

_CALLS = {
    "operations": "replica_id partition_id all_gather all_reduce all_to_all reduce_scatter broadcast reduce permute",
    "launches": "launch launch_local run_parallel",
}

CHANNELS = [
    ChannelSpec(DEFAULT_CHANNEL, "Each device is a thread of this process.", "comp_hal.collectives.threads:Threads")
]
CUSTOM_CALLS = [
    CustomCallSpec(f"hal.{name}", f"comp_hal.collectives.{module}:{name}")
    for module, names in _CALLS.items()
    for name in names.split()
]
