"""The passes that make a program's checks run on a target."""

from comp.context import Context
from comp.ir import Builder, DictAttr, Op, TensorType
from comp_stablehlo.check.ops import Check
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.dialects.calls import TYPED_FFI

# The regions of these run on scalars, inside a kernel. Their constants are part of the op that is checked.
_SCALAR_REGIONS = (hlo.Reduce, hlo.ReduceWindow, hlo.Scatter, hlo.SelectAndScatter, hlo.Sort, hlo.Map)


def to_custom_calls(root: Op, context: Context) -> None:
    for op in root.walk():
        if isinstance(op, Check):
            b, operands = Builder.before(op), list(op.operands)
            if "value" in op.attrs:
                operands.append(b.emit(hlo.Constant, value=op.attrs["value"]))
            limits = {
                key: field.codec.encode(getattr(op, field.name))
                for key, field in op.schema.attrs.items()
                if key != "value"
            }
            b.create(
                hlo.CustomCall,
                operands,
                types=(),
                target=op.op_name.removesuffix("_const"),
                has_side_effect=True,
                backend_config=DictAttr(limits),
                api_version=TYPED_FFI,
            )
            op.erase()


def shield_constants(root: Op, context: Context) -> None:
    for op in root.walk():
        if op.constant and isinstance(op.results[0].type, TensorType) and not _runs_on_scalars(op):
            (constant,) = op.results
            users = list(constant.uses)
            barrier = Builder.after(op).create(hlo.OptimizationBarrier, [constant], types=[constant.type])
            constant.replace_uses(barrier.results[0], users)


def _runs_on_scalars(op: Op) -> bool:
    parent = op.parent_op
    while parent is not None and not isinstance(parent, _SCALAR_REGIONS):
        parent = parent.parent_op
    return parent is not None
