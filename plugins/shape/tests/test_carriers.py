"""The folds that need an op, or a conversion, from another dialect."""

from typing import Any

import comp
from comp.conversion import ConversionTarget, TypeConverter, convert, retype
from comp.ir import Builder, Dialect, MemRefType, Op, Operand, Result, TensorType
from comp.rewrite import PatternSet, apply_patterns
from comp_shape.folds import folds
from comp_shape.shapex import TieShape
from comp_std import func

TIED = """
func.func @f(%x: tensor<?xf32>, %s: !shapex.ranked_shape<[?]>) -> tensor<?xf32> {
  %0 = shapex.tie_shape %x, %s : tensor<?xf32>, !shapex.ranked_shape<[?]>
  return %0 : tensor<?xf32>
}"""


@Dialect("test").op("carrier", carries_shapes=True)
class Carrier(Op):
    operand: Operand[Any]
    result: Result[Any]


def tied():
    module = comp.parse(TIED)
    return module, next(op for op in module.walk() if isinstance(op, TieShape))


def test_a_tie_of_a_carrier_is_its_operand():
    module, tie = tied()
    end = tie.next
    carried = Builder.before(tie).emit(Carrier, tie.operand)
    tie.set_operand(0, carried)
    apply_patterns(module, folds)
    assert end.operands == (carried,)


def test_only_carriers_bypass_a_tie():
    module, tie = tied()
    carrier = Builder.after(tie).create(Carrier, tie.result)
    apply_patterns(module, folds)
    assert carrier.operand is tie.operand
    assert carrier.next.operands == (tie.result,)


def test_a_tie_takes_its_operands_new_type():
    module, _ = tied()
    types = TypeConverter(lambda type: MemRefType(type.shape, type.element) if isinstance(type, TensorType) else None)
    patterns = PatternSet(folds)
    patterns.on(func.Func, func.Return)(retype)
    convert(module, ConversionTarget("buffers", legal_if={"func": types.is_legal_op}), patterns, types)
    assert "shapex.tie_shape %x, %s : memref<?xf32>" in str(module)
    assert "tensor" not in str(module)
