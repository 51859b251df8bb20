from functools import reduce

from comp import Context
from comp.conversion import ConversionTarget, convert
from comp.ir import Builder, Op, Value
from comp.rewrite import PatternSet
from comp_grid.ops import Neighbours, Roll
from comp_linalg.build import Domain, view
from comp_std.arith import AddF

patterns = PatternSet()


@patterns.pattern
def lower_roll(op: Roll, b: Builder) -> Value:
    """A roll moves no data: it reads its source at other indices."""
    height, width = op.source.type.shape
    domain = Domain([height, width])
    i, j = domain.indices
    return view(b, op.source, domain, [(i + -op.rows % height) % height, (j + -op.columns % width) % width])


@patterns.pattern
def lower_neighbours(op: Neighbours, b: Builder) -> Value:
    """A pattern may build ops that are still illegal. They are converted next."""
    rolls = [b.emit(Roll, op.source, rows=i, columns=j) for i, j in ((1, 0), (-1, 0), (0, 1), (0, -1))]
    return reduce(lambda total, roll: b.emit(AddF, total, roll), rolls)


def run(module: Op, context: Context) -> None:
    convert(module, ConversionTarget("linalg", illegal=["grid"]), patterns)
