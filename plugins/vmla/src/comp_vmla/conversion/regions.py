"""Regions of StableHLO ops become functions, which kernels call back."""

import re

from comp.conversion import ConversionBuilder
from comp.ir import Block, Builder, Op, Region, Value, enclosing_table
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std import func
from comp_vmla.ops import BODY, FUNCTION, Function, emit

PREFIX = "vmla.region"
COMBINERS = (hlo.Add, hlo.Multiply, hlo.Maximum, hlo.Minimum, hlo.And, hlo.Or, hlo.Xor)


def body_of(b: ConversionBuilder, region: Region) -> Value:
    """A `!vmla.body` that computes what the region does."""
    return _combiner(b, region.entry) or _outlined(b, region)


def _combiner(b: Builder, block: Block) -> Value | None:
    match block.ops:
        case [only, end] if isinstance(only, COMBINERS) and end.operands == only.results:
            if set(only.operands) == set(block.args):
                return emit(b, "combiner", op=only.op_name.partition(".")[2], type=BODY)
    return None


def _outlined(b: ConversionBuilder, region: Region) -> Value:
    block, table = region.entry, region.op and enclosing_table(region.op)
    assert table is not None
    inside = [inner for op in block for inner in op.walk()]
    own = {block, *(inner for op in inside for nested in op.regions for inner in nested.blocks)}
    captured = list(dict.fromkeys(value for op in inside for value in op.operands if value.block not in own))
    parameters, results = [*block.args, *captured], [value.type for value in block.terminator.operands]

    functions = b.at(table.regions[0].entry)
    name = _next_name(functions.block)
    function = func.Func.build(functions, name, [value.type for value in parameters], results, sym_visibility="private")
    mapping = dict(zip(parameters, function.entry.args, strict=True))
    copy = functions.at(function.entry)
    for op in block.ops[:-1]:
        copy.insert(op.clone(mapping))
    copy.create(func.Return, [mapping[value] for value in block.terminator.operands])

    operands = [b.emit(Function, callee=name, type=FUNCTION), *b.all_converted(captured)]
    if _is_elementwise(block):
        return emit(b, "whole_array_body", *operands, type=BODY)
    return emit(b, "scalar_body", *operands, dtypes=tuple(type.element for type in results), type=BODY)


def _is_elementwise(block: Block) -> bool:
    """Whether all that depends on the arguments is computed from scalars by elementwise ops."""
    varying = set(block.args)
    for op in block.ops[:-1]:
        if not op.is_effect_free:
            return False
        if varying.intersection(op.operands) or (op.regions and varying.intersection(op.captures())):
            if not isinstance(op, (hlo.Elementwise, hlo.BitcastConvert)) or op.results[0].type.rank:
                return False
            varying.update(op.results)
    return True


def _next_name(functions: Block) -> str:
    """Outlined functions go last and count up, so only the first needs a look at every name."""
    candidates = [functions.terminator] if _number(functions.terminator) else functions.ops
    return f"{PREFIX}{max(map(_number, candidates)) + 1}"


def _number(symbol: Op) -> int:
    found = re.fullmatch(rf"{re.escape(PREFIX)}([0-9]{{1,9}})", symbol.attrs.get("sym_name", ""))
    return int(found[1]) if found else 0
