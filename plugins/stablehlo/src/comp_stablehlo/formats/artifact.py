"""Portable artifacts: MLIR bytecode that holds VHLO, read as StableHLO."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from comp.errors import Error
from comp.ir import UNKNOWN, Location, Module, Op, OpaqueAttr, UnrealizedCast, Value
from comp.text import parse_attribute
from comp_stablehlo.formats import shardy, versions
from comp_stablehlo.formats.bytecode import NEWEST, Bytecode, Entry
from comp_stablehlo.formats.cursor import Damaged
from comp_stablehlo.formats.encodings import DECODERS, NamedLocation
from comp_stablehlo.formats.named import name_arguments
from comp_stablehlo.formats.upgrade import upgrade
from comp_stablehlo.formats.vhlo import vhlo
from comp_std.func import Func

if TYPE_CHECKING:
    from comp.registry import Registry

_HOW_TO_EXPORT = (
    "save the module as text, or as a portable artifact: `jax.export.export(...).serialize()`,"
    " or `stablehlo-translate --serialize --target={}.{}.0`".format(*versions.NEWEST)
)
_HOW_TO_DOWNGRADE = "serialise it for an older version: `stablehlo-translate --serialize --target={}.{}.0`".format(
    *versions.NEWEST
)
_IDENTITIES = ("builtin.unrealized_conversion_cast", *shardy.HINTS)
# What a decoder raises when it meets a code, a size or a kind that no writer gives.
_MISREAD = (ValueError, TypeError, IndexError, KeyError, OverflowError, RecursionError)


class Artifact(Bytecode):
    def __init__(self, data: bytes, registry: Registry, hints: bool) -> None:
        super().__init__(data)
        self.registry = registry
        self.sharded_ops = shardy.OPS | shardy.CONSTRAINTS if hints else shardy.OPS
        self.hints = hints
        self.argument_names: dict[Value, str] = {}

    def too_new(self, what: str) -> Error:
        written = re.fullmatch(r"StableHLO_v(\d+\.\d+\.\d+)", self.producer)
        return Error(
            f"the file holds {what}, which is newer than StableHLO {'.'.join(map(str, versions.NEWEST))}"
            + (f": it was written for {written[1]}" if written else ""),
            hint=_HOW_TO_DOWNGRADE,
        )

    def check_ops(self) -> None:
        for name in self.op_names:
            if name.startswith("vhlo.") and name.removeprefix("vhlo.") not in versions.ATTRIBUTES:
                raise self.too_new(f"the op {name}")
        known = ("builtin.module", *_IDENTITIES, *shardy.OPS)
        if foreign := [name for name in self.op_names if not name.startswith("vhlo.") and name not in known]:
            names = ", ".join(sorted({name.partition(".")[0] for name in foreign}))
            raise Error(f"the file is plain MLIR bytecode of {names}, which has no stable format", hint=_HOW_TO_EXPORT)

    def decode(self, kind: str, dialect: str, entry: Entry, as_text: bool) -> Any:
        if dialect == "sdy":
            return shardy.Spelt(entry.terminated()) if as_text else shardy.decode(entry)
        if as_text:
            return _from_text(entry.terminated())
        if (dialect, kind) not in DECODERS:
            raise Error(f"the file holds a {dialect} {kind}, which has no stable format", hint=_HOW_TO_EXPORT)
        code = entry.varint()
        if code not in DECODERS[dialect, kind]:
            raise self.too_new(f"the {dialect} {kind} of code {code}")
        return DECODERS[dialect, kind][code](entry)

    def create(self, name: str, properties: Entry | None, **parts: Any) -> Op:
        attrs = parts["attrs"]
        is_idle_mesh = name == "sdy.mesh" and not self.hints and "sdy.manual_computation" not in self.op_names
        if name in self.sharded_ops and not is_idle_mesh:
            return self._create_sharded(name, properties, **parts)
        if name in _IDENTITIES or is_idle_mesh:
            return UnrealizedCast(**parts)
        if name == "builtin.module":
            if properties and (symbol := properties.optional_attribute()):
                attrs["sym_name"] = symbol
            return _decoded(Module(**parts))
        name = name.removeprefix("vhlo.")
        if properties:
            attrs.update((key, properties.attribute()) for key in versions.ATTRIBUTES[name])
        return vhlo.ops[name](**parts)

    def _create_sharded(self, name: str, properties: Entry | None, **parts: Any) -> Op:
        dialect = self.registry.dialect("sdy")
        if dialect is None:
            raise Error(f"the file holds {name}, but no installed plugin has that dialect", hint="install comp-sdy")
        cls = dialect.ops[name.removeprefix("sdy.")]
        for key in self.sharded_ops[name] if properties else ():
            value = properties.attribute()  # type: ignore[union-attr]
            is_text = isinstance(value, shardy.Spelt)
            parts["attrs"][key] = parse_attribute(str(value), self.registry) if is_text else value
        return _decoded(cls(**parts))

    def hint(self, key: str, value: shardy.Spelt) -> Any:
        """The attribute, if it is one that is kept."""
        return parse_attribute(str(value), self.registry) if self.hints and key == "sdy.sharding" else None

    def name_argument(self, argument: Value, location: Location) -> None:
        if isinstance(location, NamedLocation):
            self.argument_names[argument] = location.name


def _decoded(op: Op) -> Op:
    for key in op.attrs.keys() & op.schema.attrs.keys():
        op.attrs[key] = op.schema.attrs[key].codec.decode(op.attrs[key])
    return op


def _from_text(text: str) -> Any:
    """A writer spells out what it has no encoding for. Of those, only locations matter."""
    return UNKNOWN if text.startswith("loc(") else OpaqueAttr(text)


def read(data: bytes, registry: Registry, filename: str, hints: bool = False) -> Module:
    """With `hints`, Shardy's constraints are kept, and so are the shardings of arguments and results."""
    whole_file = Location(origin=filename)
    try:
        return _read(Artifact(bytes(data), registry, hints))
    except Error as error:
        if error.loc:  # It is a line of the author's program, which does not name this file.
            error.notes.append((whole_file, "in this file"))
        error.loc = error.loc or whole_file
        raise
    except Damaged as damage:
        raise Error(f"the file is damaged: {damage}", whole_file) from None
    except _MISREAD:
        raise Error("the file is damaged: it holds an entry that makes no sense", whole_file) from None


def _read(file: Artifact) -> Module:
    if file.version > NEWEST:
        raise file.too_new(f"bytecode of version {file.version}")
    file.read_tables()
    file.check_ops()
    module, *others = file.read_ops()
    if others or not isinstance(module, Module) or [len(region.blocks) for region in module.regions] != [1]:
        raise Damaged("it does not hold exactly one module")
    for op in module.walk():
        if isinstance(op, UnrealizedCast):
            op.replace_with(op.operands[: len(op.results)])
    upgrade(module)
    for function in module.body.entry.ops:
        if isinstance(function, Func) and function.is_public and not function.is_declaration:
            name_arguments(function, [file.argument_names.get(argument) for argument in function.entry.args])
    return module
