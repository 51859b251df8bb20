import numpy as np

from comp import Context
from comp.ir import Builder, DenseAttr, Op, Value, f32, f64
from comp.rewrite import PatternSet, apply_patterns
from comp_stablehlo.dialects.stablehlo import Constant, Divide, Multiply


def run(module: Op, context: Context) -> None:
    patterns = PatternSet()

    @patterns.pattern
    def multiply_by_reciprocal(op: Divide, b: Builder) -> Value | None:
        """x / c -> x * (1 / c), which is exact if c is a power of two"""
        match op.rhs.owner:
            case Constant(value=divisor) if divisor.type.element in (f32, f64):
                with np.errstate(all="ignore"):
                    reciprocal = np.reciprocal(divisor.data)
                is_exact = np.all(np.abs(np.frexp(divisor.data)[0]) == 0.5)
                if np.all(np.isfinite(reciprocal)) and (is_exact or context.settings.division == "fast"):
                    return b.emit(Multiply, op.lhs, b.emit(Constant, value=DenseAttr(divisor.type, reciprocal)))
        return None

    apply_patterns(module, patterns)
