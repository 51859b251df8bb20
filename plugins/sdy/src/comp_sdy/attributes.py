"""Meshes and shardings. Inside sdy's own ops they are spelt without their `#sdy.name` prefix: that is `body`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from comp.ir import Dialect, DictAttr
from comp.text import Parser, format_string, format_symbol
from comp.text.scanner import token
from comp_stablehlo.collectives.mesh import Axis, DeviceMesh

sdy = Dialect("sdy", "Shardy: hints on how arrays are sharded, and code that runs once per device.")

_PRIORITY = token(r"p\d+")


class Attribute:
    keyword: ClassVar[str]

    @classmethod
    def parse(cls, p: Parser) -> Self:
        raise NotImplementedError

    def body(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"#sdy.{self.keyword}{self.body()}"


@sdy.attribute("mesh")
@dataclass(frozen=True)
class Mesh(Attribute):
    """`<["x"=2, "y"=2], device_ids=[3, 2, 1, 0]>`"""

    axes: tuple[tuple[str, int], ...]
    device_ids: tuple[int, ...] = ()
    keyword = "mesh"

    @classmethod
    def parse(cls, p: Parser) -> Self:
        def axis() -> tuple[str, int]:
            name = p.string()
            p.expect("=")
            return name, p.integer()

        p.expect("<")
        axes = p.delimited("[", axis, "]")
        ids = p.integers() if p.accept_all(",", "device_ids", "=") else ()
        p.expect(">")
        return cls(tuple(axes), ids)

    def body(self) -> str:
        axes = ", ".join(f"{format_string(name)}={size}" for name, size in self.axes)
        return f"<[{axes}]{f', device_ids={list(self.device_ids)}' if self.device_ids else ''}>"


@dataclass(frozen=True)
class Dimension:
    """`{"x", "y":(2)2, ?}p1`: the axes that split a dimension, major first. The rest only guides propagation."""

    axes: tuple[Axis, ...]
    is_open: bool = False
    priority: str = ""

    @classmethod
    def parse(cls, p: Parser) -> Self:
        items = p.delimited("{", lambda: None if p.accept("?") else _parse_axis(p), "}")
        return cls(tuple(item for item in items if item), None in items, p.take(_PRIORITY) or "")

    def __str__(self) -> str:
        return _braced([*map(_spell_axis, self.axes), *"?" * self.is_open]) + self.priority


@sdy.attribute("sharding")
@dataclass(frozen=True)
class Sharding(Attribute):
    """`<@mesh, [{"x"}, {}], replicated={"y"}>`. `others` holds such lists of axes by their keyword."""

    mesh: str | Mesh
    dimensions: tuple[Dimension, ...]
    others: tuple[tuple[str, tuple[Axis, ...]], ...] = ()
    keyword = "sharding"

    @classmethod
    def parse(cls, p: Parser) -> Self:
        p.expect("<")
        mesh = Mesh.parse(p) if p.accept("mesh") else p.symbol()
        p.expect(",")
        dimensions, others = p.delimited("[", lambda: Dimension.parse(p), "]"), []
        while p.accept(","):
            keyword = p.keyword("replicated", "unreduced")
            p.expect("=")
            others.append((keyword, tuple(p.delimited("{", lambda: _parse_axis(p), "}"))))
        p.expect(">")
        return cls(mesh, tuple(dimensions), tuple(others))

    @property
    def unreduced(self) -> tuple[Axis, ...]:
        """The array is the sum of the shards along these axes."""
        return dict(self.others).get("unreduced", ())

    def body(self) -> str:
        mesh = format_symbol(self.mesh) if isinstance(self.mesh, str) else f"mesh{self.mesh.body()}"
        others = "".join(f", {keyword}={_braced(map(_spell_axis, axes))}" for keyword, axes in self.others)
        return f"<{mesh}, [{', '.join(map(str, self.dimensions))}]{others}>"


@sdy.attribute("sharding_per_value")
@dataclass(frozen=True)
class Shardings(Attribute):
    """A sharding for each operand or result."""

    items: tuple[Sharding, ...]
    keyword = "sharding_per_value"

    @classmethod
    def parse(cls, p: Parser) -> Self:
        is_wrapped = p.accept("<")
        items = p.delimited("[", lambda: Sharding.parse(p), "]")
        if is_wrapped:
            p.expect(">")
        return cls(tuple(items))

    def body(self) -> str:
        return f"[{', '.join(item.body() for item in self.items)}]"

    def __str__(self) -> str:
        return f"#sdy.{self.keyword}<{self.body()}>"


@sdy.attribute("manual_axes")
@dataclass(frozen=True)
class ManualAxes(Attribute):
    """`{"x", "y"}`"""

    names: tuple[str, ...]

    @classmethod
    def parse(cls, p: Parser) -> Self:
        return cls(tuple(p.delimited("{", p.string, "}")))

    def body(self) -> str:
        return _braced(map(format_string, self.names))

    def __str__(self) -> str:
        return f"#sdy<manual_axes{self.body()}>"


def tiling_of(mesh: DeviceMesh, splits: Sequence[Sequence[Axis]], unreduced: Sequence[Axis]) -> DictAttr:
    """The fields of the HAL's `Tiling`: how many tiles each dimension has, and which tile and addend each device."""
    return DictAttr(
        counts=tuple(mesh.count(axes) for axes in splits),
        tiles=tuple(tuple(mesh.coordinates(axes)) for axes in splits),
        **addends_of(mesh, unreduced),
    )


def addends_of(mesh: DeviceMesh, unreduced: Sequence[Axis]) -> dict[str, tuple[int, ...]]:
    return {"addends": tuple(mesh.coordinates(unreduced))} if mesh.count(unreduced) > 1 else {}


def _parse_axis(p: Parser) -> Axis:
    name = p.string()
    if not p.accept_all(":", "("):
        return Axis(name)
    pre_size = p.integer()
    p.expect(")")
    return Axis(name, pre_size, p.integer())


def _spell_axis(axis: Axis) -> str:
    return format_string(axis.name) + ("" if axis.size is None else f":({axis.pre_size}){axis.size}")


def _braced(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"
