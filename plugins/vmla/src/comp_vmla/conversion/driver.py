"""Converts each executable or, where there is none, the module itself: tensors become buffers, and ops VMLA ops."""

from comp.context import Context
from comp.conversion import ConversionTarget, TypeConverter, convert
from comp.ir import DTYPES, Op, TensorType, symbols
from comp_hal import ops as hal
from comp_shape import shapex
from comp_shape.folds import folds
from comp_std import func
from comp_vmla.conversion import bindings, stablehlo, standard
from comp_vmla.ops import BUFFER

TYPES = TypeConverter(lambda type: BUFFER if isinstance(type, TensorType) and type.element in DTYPES else None)
TARGET = ConversionTarget(
    "the VMLA dialect",
    legal=["vmla"],
    illegal=[
        *("stablehlo", "chlo", "hal", "tensor"),
        *(shapex.RankedDim, shapex.RankedDims, shapex.FromExtentTensor, shapex.RankedBroadcastInDim),
    ],
    legal_if={
        **dict.fromkeys(("func", "arith", "math", "scf", "cf"), TYPES.is_legal_op),
        shapex.TieShape: lambda op: op.operand.type is BUFFER,
    },
)
PATTERNS = stablehlo.patterns | standard.patterns | bindings.patterns | folds


def run(module: Op, context: Context) -> None:
    patterns = PATTERNS | context.registry.patterns("vmla-conversion")
    executables: list[Op] = [op for op in module.regions[0].entry if isinstance(op, hal.Executable)]
    for root in executables or [module]:
        for function in symbols(root).values():
            if isinstance(function, func.Func) and function.is_public and not function.is_declaration:
                bindings.add_interface(function)
        standard.flatten_custom_calls(root)
        convert(root, TARGET, patterns, TYPES)
