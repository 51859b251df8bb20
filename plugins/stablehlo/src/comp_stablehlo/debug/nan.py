"""The pass `stablehlo-check-nan`: a custom call looks at each float tensor as soon as it exists."""

from __future__ import annotations

from comp.context import Context
from comp.ir import Block, Builder, ComplexType, DictAttr, FloatType, Location, Op, TensorType, Value
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.dialects.calls import TYPED_FFI

# The regions of other ops, such as a sort's, run per element, and are checked through the op's results.
_CONTROL_FLOW = ("stablehlo.while", "stablehlo.if", "stablehlo.case")


def run(function: Op, context: Context) -> None:
    entry = function.regions[0].entry
    b = Builder(entry, entry.first, function.loc)
    for block in function.regions[0].blocks:
        _watch_block(block, set())
    if function.attrs.get("sym_visibility") != "private":
        for argument in entry.args:
            _watch(b, argument, f"argument {argument.index} holds", function.loc)


def _watch_block(block: Block, constants: set[Value]) -> None:
    """A NaN among constants is meant, such as what `where` selects for an index out of range."""
    for op in block.ops:
        if op.op_name in _CONTROL_FLOW:
            for region in op.regions:
                _watch_block(region.entry, constants)
        elif op.constant or (
            op.op_name in ("stablehlo.broadcast_in_dim", "stablehlo.convert") and op.operands[0] in constants
        ):
            constants.update(op.results)
        else:
            for result in op.results:
                _watch(Builder.after(op), result, f"{op.op_name} gives", op.loc)


def _watch(b: Builder, value: Value, subject: str, loc: Location) -> None:
    if isinstance(value.type, TensorType) and isinstance(value.type.element, (FloatType, ComplexType)):
        config = DictAttr(subject=subject, origin=str(loc.origin or ""))
        b.create(
            hlo.CustomCall,
            [value],
            types=(),
            target="debug.refuse_nan",
            has_side_effect=True,
            api_version=TYPED_FFI,
            backend_config=config,
        )
