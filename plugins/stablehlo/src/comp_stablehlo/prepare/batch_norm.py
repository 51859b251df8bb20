"""Batch normalisation, written out by the specification's formulas."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Builder, Value
from comp.rewrite import PatternSet
from comp_shape.extents import extents
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import building
from comp_stablehlo.prepare.building import cast, full_like

patterns = PatternSet()


class _Features:
    """Moves values between the operand's shape and one entry per feature."""

    def __init__(self, op: hlo.BatchNorm, b: Builder) -> None:
        self.op, self.b = op, b
        self.sizes = extents(op.operand, b)
        self.others = [d for d in range(len(self.sizes)) if d != op.feature_index]

    def apply(self, cls: type, whole: Value, vector: Value) -> Value:
        return self.b.emit(cls, whole, building.broadcast(self.b, vector, self.sizes, [self.op.feature_index]))

    def total(self, whole: Value) -> Value:
        return building.sum_over(self.b, whole, self.others)

    def share(self, total: Value) -> Value:
        """A total, divided by the number of its terms."""
        b = self.b
        count = building.scalar_tensor(b, building.multiply_extents(b, [self.sizes[d] for d in self.others]))
        divisor = building.broadcast(b, building.convert(b, count, total.type.element), extents(total, b))
        return b.emit(hlo.Divide, total, divisor)

    def deviation(self, variance: Value) -> Value:
        return self.b.emit(hlo.Sqrt, self.b.emit(hlo.Add, variance, full_like(self.b, self.op.epsilon, variance)))

    def normalize(self, centered: Value, variance: Value, offset: Value) -> Value:
        standard = self.apply(hlo.Divide, centered, self.deviation(variance))
        return self.apply(hlo.Add, self.apply(hlo.Multiply, standard, self.op.scale), offset)

    def results(self, *values: Value) -> Sequence[Value]:
        return [cast(self.b, value, result.type) for value, result in zip(values, self.op.results, strict=True)]


@patterns.pattern
def inference(op: hlo.BatchNormInference, b: Builder) -> Sequence[Value]:
    features = _Features(op, b)
    centered = features.apply(hlo.Subtract, op.operand, op.mean)
    return features.results(features.normalize(centered, op.variance, op.offset))


@patterns.pattern
def training(op: hlo.BatchNormTraining, b: Builder) -> Sequence[Value]:
    features = _Features(op, b)
    mean = features.share(features.total(op.operand))
    centered = features.apply(hlo.Subtract, op.operand, mean)
    variance = features.share(features.total(b.emit(hlo.Multiply, centered, centered)))
    return features.results(features.normalize(centered, variance, op.offset), mean, variance)


@patterns.pattern
def gradient(op: hlo.BatchNormGrad, b: Builder) -> Sequence[Value]:
    """With x the standardised operand and g the gradient: (g - mean(g) - x mean(g x)) scale / deviation."""
    features = _Features(op, b)
    deviation = features.deviation(op.variance)
    standard = features.apply(hlo.Divide, features.apply(hlo.Subtract, op.operand, op.mean), deviation)
    of_offset = features.total(op.grad_output)
    of_scale = features.total(b.emit(hlo.Multiply, op.grad_output, standard))
    centered = features.apply(hlo.Subtract, op.grad_output, features.share(of_offset))
    residual = b.emit(hlo.Subtract, centered, features.apply(hlo.Multiply, standard, features.share(of_scale)))
    of_operand = features.apply(hlo.Multiply, residual, b.emit(hlo.Divide, op.scale, deviation))
    return features.results(of_operand, of_scale, of_offset)
