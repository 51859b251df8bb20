"""Devices laid out along named axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from comp.ir import Op

MAX_DEVICES = 4096


@dataclass(frozen=True)
class Axis:
    """A mesh axis, or the factor `size` of it that follows the factor `pre_size`."""

    name: str
    pre_size: int = 1
    size: int | None = None


class DeviceMesh:
    """`device_ids` lists the devices in row-major order; by default, they count up. Errors point at `user`."""

    def __init__(self, axes: Sequence[tuple[str, int]], device_ids: Sequence[int], user: Op) -> None:
        self.user = user
        self.sizes = dict(axes)
        self.size = math.prod(self.sizes.values())
        if len(self.sizes) != len(axes) or min(self.sizes.values(), default=1) < 1:
            raise user.error("needs a mesh whose axes have distinct names and positive sizes")
        if self.size > MAX_DEVICES:
            raise user.error(f"has a mesh of {self.size} devices, above the limit of {MAX_DEVICES}")
        ids = device_ids if axes and device_ids else range(self.size)
        if sorted(ids) != list(range(self.size)):
            raise user.error(f"needs a mesh that names each of its {self.size} devices once")
        self.positions = sorted(range(self.size), key=ids.__getitem__)  # by device

    def _stride_and_size(self, axis: Axis) -> tuple[int, int]:
        if axis.name not in self.sizes:
            raise self.user.error(f'names the axis "{axis.name}", which its mesh lacks')
        whole = self.sizes[axis.name]
        size = whole if axis.size is None else axis.size
        if min(size, axis.pre_size) < 1 or whole % (axis.pre_size * size):
            raise self.user.error(f'cannot take ({axis.pre_size}){size} from the axis "{axis.name}" of size {whole}')
        after = list(self.sizes.values())[list(self.sizes).index(axis.name) + 1 :]
        return math.prod(after) * whole // (axis.pre_size * size), size

    def count(self, axes: Sequence[Axis]) -> int:
        return math.prod(self._stride_and_size(axis)[1] for axis in axes)

    def coordinates(self, axes: Sequence[Axis]) -> list[int]:
        """Each device's row-major index along `axes`."""
        found = [0] * self.size
        for stride, size in map(self._stride_and_size, axes):
            found = [major * size + at // stride % size for major, at in zip(found, self.positions, strict=True)]
        return found

    def groups(self, axes: Sequence[Axis]) -> tuple[tuple[int, ...], ...]:
        """The sets of devices that differ along `axes` alone, each in the order of its coordinates."""
        steps, coordinates = list(map(self._stride_and_size, axes)), self.coordinates(axes)
        groups: dict[int, list[int]] = {}
        for device in sorted(range(self.size), key=coordinates.__getitem__):
            at = self.positions[device]
            groups.setdefault(at - sum(at // stride % size * stride for stride, size in steps), []).append(device)
        return tuple(map(tuple, groups.values()))
