"""The few protocol buffers of XLA's that the plugin reads or writes, by the numbers of their fields."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

OPTION_PREFIX = "comp_"
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def decode(data: bytes) -> dict[int, list[Any]]:
    """The values of each field: integers, or else bytes."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        key, at = _read_varint(data, at)
        value: Any
        if key & 7 == 0:
            value, at = _read_varint(data, at)
        else:
            size, at = (_FIXED_SIZES[key & 7], at) if key & 7 in _FIXED_SIZES else _read_varint(data, at)
            value, at = data[at : at + size], at + size
        fields[key >> 3].append(value)
    return fields


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def encode(*fields: tuple[int, int | bytes | Sequence[int]]) -> bytes:
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        else:
            data = value if isinstance(value, bytes) else b"".join(map(_varint, value))
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


@dataclass(frozen=True)
class CompileOptions:
    """What matters here of a `CompileOptionsProto`."""

    message: bytes
    replicas: int
    devices: list[int]  # of the first replica
    own: dict[str, Any]  # `compiler_options` such as `comp_cpu`, as keywords of `comp.compile`

    @classmethod
    def read(cls, message: bytes) -> CompileOptions:
        options = decode(message)
        build = decode(b"".join(options[3]))
        computations = decode(b"".join(build[9]))[3]
        devices = [_read_varint(decode(computation)[1][0], 0)[0] for computation in computations]
        overrides = {entry[1][0].decode(): entry[2][0] for entry in map(decode, options[7])}
        own = {k.removeprefix(OPTION_PREFIX): _option(v) for k, v in overrides.items() if k.startswith(OPTION_PREFIX)}
        return cls(message, sum(build[4]) or 1, devices or list(range(sum(build[5]) or 1)), own)

    @property
    def device_assignment(self) -> bytes:
        return encode((1, 1), (2, len(self.devices)), *((3, encode((1, [device]))) for device in self.devices))


def _option(message: bytes) -> Any:
    ((kind, (value,)),) = decode(message).items()
    readers: Any = {1: bytes.decode, 2: bool, 3: int, 4: lambda data: struct.unpack("<d", data)[0]}
    return readers[kind](value)


_TILED, _REPLICATED, _UNREDUCED = 3, 0, 6
REPLICATED, MANUAL = b"", encode((1, 4))


def op_sharding(counts: Sequence[int], tiles: Sequence[Sequence[int]], addends: Sequence[int] = ()) -> bytes:
    """The `OpSharding` of a `Tiling`: a grid of devices, with an axis for addends and one for copies if it has any."""
    places = list(zip(*tiles, *[addends] * bool(addends), strict=True))
    if len(set(places)) <= 1:
        return REPLICATED
    groups = {_UNREDUCED: max(addends, default=0) + 1, _REPLICATED: len(places) // len(set(places))}
    groups = {kind: size for kind, size in groups.items() if size > 1}
    devices = sorted(range(len(places)), key=places.__getitem__)
    last_axes = (6, 1) if list(groups) == [_REPLICATED] else (8, list(groups))
    return encode((1, _TILED), (3, [*counts, *groups.values()]), (4, devices), last_axes)
