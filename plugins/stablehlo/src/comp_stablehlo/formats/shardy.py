"""Shardy's ops and attributes, which JAX leaves beside VHLO in bytecode.

Hints change no result, and are dropped unless the reader is asked for them. What is kept is turned into text, for the
plugin that has the dialect to read.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from comp.ir import SymbolRef
from comp.text import format_string, format_symbol
from comp_stablehlo.formats.bytecode import Entry

HINTS = ("sdy.sharding_constraint", "sdy.reshard", "sdy.propagation_barrier", "sdy.sharding_group")
# The attributes of each op that is kept, in the order of its properties.
OPS = {
    "sdy.mesh": ("mesh", "sym_name"),
    "sdy.manual_computation": ("in_shardings", "manual_axes", "out_shardings"),
    "sdy.return": (),
}
CONSTRAINTS = {"sdy.sharding_constraint": ("sharding",), "sdy.reshard": ("sharding",)}


@dataclass(frozen=True)
class Spelt:
    """An attribute as text: `body`, as it stands inside another, and what goes around it when it stands alone."""

    body: str
    alone: str = "{}"

    def __str__(self) -> str:
        return self.alone.format(self.body)


def _bodies(e: Entry) -> str:
    return ", ".join(e.many(lambda: e.attribute(Spelt).body))


def _manual_axes(e: Entry) -> Spelt:
    names = e.many(lambda: format_string(e.attribute(str)))
    return Spelt(f"{{{', '.join(names)}}}", "#sdy<manual_axes{}>")


def _mesh(e: Entry) -> Spelt:
    axes, ids = _bodies(e), e.integers()
    return Spelt(f"<[{axes}]{f', device_ids={list(ids)}' if ids else ''}>", "#sdy.mesh{}")


def _dimension(e: Entry) -> Spelt:
    """Without its priority."""
    axes, is_closed = _bodies(e), e.byte()
    return Spelt(f"{{{', '.join(filter(None, [axes, '' if is_closed else '?']))}}}")


def _sharding(e: Entry, *lists: str) -> Spelt:
    mesh = e.attribute(SymbolRef | Spelt)
    parts = [format_symbol(mesh.name) if isinstance(mesh, SymbolRef) else f"mesh{mesh.body}", f"[{_bodies(e)}]"]
    parts += [f"{name}={{{axes}}}" for name in lists if (axes := _bodies(e))]
    return Spelt(f"<{', '.join(parts)}>", "#sdy.sharding{}")


def _per_value(e: Entry) -> Spelt:
    return Spelt(f"[{_bodies(e)}]", "#sdy.sharding_per_value<{}>")


_DECODERS: dict[int, Callable[[Entry], Spelt]] = {
    0: _manual_axes,
    1: lambda e: Spelt(f"{format_string(e.string())}={e.signed()}"),
    2: _mesh,
    3: lambda e: Spelt(f":({e.signed()}){e.signed()}"),
    4: lambda e: Spelt(f"{format_string(e.string())}{e.optional_attribute() or ''}"),
    5: _dimension,
    6: lambda e: _sharding(e, "replicated"),
    7: _per_value,
    15: lambda e: _sharding(e, "replicated", "unreduced"),
    16: _per_value,
}


def decode(e: Entry) -> Spelt:
    """Any other attribute is one that only hints hold, and would not parse anywhere else."""
    decoder = _DECODERS.get(e.varint())
    return decoder(e) if decoder else Spelt("?")
