"""VHLO to StableHLO.

VHLO's types and attributes are read as their StableHLO twins, so what is left is to rename each op, regroup the
attributes that VHLO spells out flat, and drop those that only state a default.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import MISSING, fields
from typing import Any

from comp.context import Context
from comp.errors import Error
from comp.ir import DenseAttr, DictAttr, NoneType, Op, SymbolRef, codecs, verify
from comp.ir.fields import REQUIRED
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std import func

Attrs = dict[str, Any]


def _symbol(name: Any) -> SymbolRef:
    return SymbolRef(codecs.STRING.decode(name))


_SPELT_FLAT: dict[Any, dict[str, Any]] = {
    hlo.DotGeneral: {"dot_dimension_numbers": hlo.DotNumbers, "algorithm": hlo.DotAlgorithm},
    hlo.Convolution: {"dimension_numbers": hlo.ConvNumbers},
    hlo.DynamicConv: {"dimension_numbers": hlo.ConvNumbers},
    hlo.Gather: {"dimension_numbers": hlo.GatherNumbers},
    hlo.DynamicGather: {"dimension_numbers": hlo.GatherNumbers},
    hlo.Scatter: {"scatter_dimension_numbers": hlo.ScatterNumbers},
}
# Spelt as dictionaries: the structure for both operands, and that for one.
_PER_OPERAND: dict[str, Any] = {
    "block_scaling_config": (hlo.DotScaling, hlo.BlockScaling),
    "sparsity_config": (hlo.DotSparsity, hlo.Sparsity),
}
_FIELD_CODECS = {
    "int": codecs.I64,
    "int | None": codecs.I64,
    "Dims": codecs.I64_ARRAY,
    "bool": codecs.BOOL,
    "Type": codecs.ANY,
}
_RESPELT: dict[str, Callable[[Any], Any]] = {
    "callee": _symbol,
    "decomposition": _symbol,
    "called_computations": lambda names: tuple(map(_symbol, names)),
    "api_version": lambda version: hlo.ENUMS["api_version"].index(version.case),
}
# What VHLO writes for an optional attribute that is absent, beside the default that the op declares.
_ABSENT: tuple[Any, ...] = ((), "", DictAttr(), "NOTYPE", ("DEFAULT", "DEFAULT"), hlo.DEFAULT_ACCURACY)


def _is_vhlo(op: Op) -> bool:
    return op.dialect.name == "vhlo"


def refuse_mixed(module: Op, context: Context) -> None:
    ops = module.walk()
    dialects = {op.dialect.name for op in ops}
    if "vhlo" in dialects and "stablehlo" in dialects:
        versioned = next(op for op in ops if _is_vhlo(op))
        raise next(op for op in ops if op.dialect.name == "stablehlo").error(
            "is in a module that also holds VHLO",
            note=(versioned.loc, f"{versioned.op_name} is here"),
            hint="serialise the whole module to VHLO, or none of it",
        )


def run(module: Op, context: Context) -> None:
    if "vhlo" in {op.dialect.name for op in module.walk()}:
        upgrade(module)
        verify(module)


def upgrade(module: Op) -> None:
    for op in module.walk():
        if _is_vhlo(op):
            target = _target(op)
            regions = [region.take() for region in op.regions]
            new = target(
                op.operands, [result.type for result in op.results], _attributes(op, target), regions, loc=op.loc
            )
            op.block.insert(new, op)
            op.replace_with(new.results)


def _target(op: Op) -> Any:
    name = op.op_name.removeprefix("vhlo.").rpartition("_v")[0]
    if name in ("func", "call") or (name == "return" and isinstance(op.parent_op, func.Func)):
        return func.func.ops[name]
    return hlo.stablehlo.ops[name]


def _attributes(op: Op, target: type[Op]) -> Attrs:
    attrs = dict(op.attrs)
    try:
        _regroup(attrs, target)
        for key in attrs.keys() & _RESPELT.keys() & target.schema.attrs.keys():
            attrs[key] = _RESPELT[key](attrs[key])
    except (ValueError, TypeError, AttributeError):
        raise op.error("has an attribute that is missing or of the wrong kind") from None
    # A custom call with no operands has layouts for them too, though there are none.
    kept = ("operand_layouts", "result_layouts") if attrs.get("operand_layouts") or attrs.get("result_layouts") else ()
    for key, declared in target.schema.attrs.items():
        if key in attrs:
            try:
                value = attrs[key] = declared.codec.decode(attrs[key])
            except ValueError:
                raise Error(f"{op.op_name} needs {declared.codec.expected} as '{key}'", op.loc) from None
            empty = value in _ABSENT or (isinstance(value, DenseAttr) and not value.type.size)
            if declared.default is not REQUIRED and key not in kept and (empty or value == declared.default):
                del attrs[key]
    return attrs


def _struct(struct: Any, given: Attrs) -> Any:
    return struct(
        **{f.name: _FIELD_CODECS[str(f.type)].decode(given[f.name]) for f in fields(struct) if f.name in given}
    )


def _regroup(attrs: Attrs, target: type[Op]) -> None:
    for key, struct in _SPELT_FLAT.get(target, {}).items():
        given = {field.name: attrs.pop(field.name) for field in fields(struct) if field.name in attrs}
        optional = all(field.default is MISSING for field in fields(struct))
        if not optional or any(value is not NoneType() for value in given.values()):
            attrs[key] = _struct(struct, given)
    if "channel_id" in attrs:
        handle, kind = (codecs.I64.decode(attrs.pop(key, 0)) for key in ("channel_id", "channel_type"))
        if handle or issubclass(target, hlo.Transfer):
            attrs["channel_handle"] = hlo.ChannelHandle(handle, kind)
    for key, (both, one) in _PER_OPERAND.items() if target is hlo.DotGeneral else ():
        if isinstance(sides := attrs.pop(key, None), DictAttr) and sides:
            attrs[key] = both(**{side: _struct(one, given) for side, given in sides.items()})
    if target is hlo.DynamicConv:
        attrs.pop("padding", None)
    if attrs.get("result_tilings") == ():
        del attrs["result_tilings"]
