"""The option `channel`."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from comp.errors import unknown
from comp.hooks import resolve
from comp.registry import Registry
from comp_hal.collectives.specs import ChannelSpec


def channel_named(name: str, registry: Registry) -> ChannelSpec:
    channels = registry.specs(ChannelSpec)
    if not isinstance(name, str) or name not in channels:
        raise unknown("channel", str(name), channels)
    return channels[name]


def join(name: str, registry: Registry) -> str:
    """Open a channel before anything else can fail: its other processes would wait for this one for ever."""
    resolve(channel_named(name, registry).open)()
    return name


def supervise(name: str, registry: Registry) -> AbstractContextManager[bool]:
    around = channel_named(name, registry).supervise
    return resolve(around)() if around else nullcontext(True)
