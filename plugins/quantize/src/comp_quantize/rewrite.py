"""Narrows a module's weights. It knows no architecture: weights are whatever constants a product or gather reads."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from comp.ir import Builder, FloatType, Op, Value, f32, f64, with_element
from comp.rewrite import erase_dead
from comp_quantize.exceptions import kinds_by_name
from comp_quantize.formulas import GROUP, LEAST_GROUP, narrowed, rounded_to_bytes
from comp_quantize.tracing import Weights, arrives_narrow, moved, weights_of
from comp_stablehlo import tensors as t
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std.func import WEIGHT_NAME

_INTEGERS = "int8", "int4"


class Use(NamedTuple):
    """An op that reads weights at `position`, or with none a value that was quantized already."""

    op: Any
    position: int
    weights: list[Weights]


def quantize(module: Op, kind: str, keep_wide: tuple[str, ...]) -> None:
    uses = [use for op in module.walk() for use in _uses(op)]
    if not uses:
        advice = "bind those that are arguments with params, or freeze the model"
        warnings.warn(f"quantize finds no constant weights in this program; {advice}", stacklevel=1)
    rewriter = _Rewriter(_kinds(uses, kind, keep_wide))
    for use in sorted(uses, key=lambda use: type(use.op) is hlo.Gather):  # A product decides how groups run.
        rewriter.narrow(use.weights)
    for use in uses:
        if type(use.op) is not hlo.Gather:
            rewriter.multiply(use, rounds=kind in _INTEGERS)
    rewriter.replace_other_uses()
    erase_dead(module)


def _summed_pairs(op: hlo.DotGeneral) -> list[tuple[int, int]]:
    """The contracting dimensions of both operands. The last are those that hold the longest groups."""

    def group(pair: tuple[int, int]) -> tuple[int, int]:
        extent = max(op.lhs.type.shape[pair[0]], op.rhs.type.shape[pair[1]])
        return (math.gcd(extent, GROUP), 0) if extent % LEAST_GROUP == 0 else (0, extent)

    pairs = zip(op.numbers.lhs_contracting_dimensions, op.numbers.rhs_contracting_dimensions, strict=True)
    return sorted(pairs, key=group)


def _summed_dims(op: Any) -> tuple[int, int] | None:
    """The dimension of each operand that a product's groups run along."""
    if type(op) is hlo.DotGeneral and op.numbers.lhs_contracting_dimensions:
        return _summed_pairs(op)[-1]
    if type(op) in (hlo.Convolution, hlo.DynamicConv):
        return op.numbers.input_feature_dimension, op.numbers.kernel_input_feature_dimension
    return None


def _uses(op: Any) -> Iterator[Use]:
    if type(op) is hlo.Gather and (weights := weights_of(op.operand, op.operand.type.rank - 1)):
        yield Use(op, 0, weights)
    elif (dims := _summed_dims(op)) and isinstance(op.results[0].type.element, FloatType):
        for position in (1, 0):
            operand = op.operands[position]
            if (weights := weights_of(operand, dims[position])) or arrives_narrow(operand):
                yield Use(op, position, weights)
                return


def _kinds(uses: list[Use], kind: str, keep_wide: tuple[str, ...]) -> dict[Op, str | None]:
    kinds: dict[Op, str | None] = {constant: kind for use in uses for constant, _ in use.weights}
    if kind == "int4":  # No sum averages away the error of a row that is looked up.
        tables = [constant for use in uses if type(use.op) is hlo.Gather for constant, _ in use.weights]
        kinds |= {table: "int8" for table in tables if table.result.type.rank == 2}
    names = {constant: constant.attrs[WEIGHT_NAME] for constant in kinds if WEIGHT_NAME in constant.attrs}
    chosen = kinds_by_name(keep_wide, list(names.values()))
    return kinds | {constant: chosen[name] for constant, name in names.items() if name in chosen}


class _Rewriter:
    def __init__(self, kinds: dict[Op, str | None]) -> None:
        self.kinds = kinds
        self.narrowed: dict[Op, Value | None] = {}
        self.rounded: dict[tuple[Value, int, Any], Value] = {}

    def narrow(self, weights: list[Weights]) -> None:
        for constant, dim in weights:
            if constant not in self.narrowed:
                with t.building(Builder.after(constant)):
                    kind = self.kinds[constant]
                    values = narrowed(constant.value.array, dim, kind) if kind else None
                    self.narrowed[constant] = None if values is None else values.value

    def multiply(self, use: Use, rounds: bool) -> None:
        """In f32, so that the weights are not rounded again to the program's own narrow type."""
        op, position, weights = use
        old, dims = op.results[0], _summed_dims(op)
        if old.type.element is f64 or not dims or not all(self.narrowed[constant] for constant, _ in weights):
            return
        b, operands = Builder.before(op), list(op.operands)
        x, dim = operands[1 - position], dims[1 - position]
        rounds = all(self.kinds[constant] in _INTEGERS for constant, _ in weights) if weights else rounds
        rounds &= type(op) is hlo.DotGeneral and x.type.shape[dim] > 0 and x.type.shape[dim] % GROUP == 0
        with t.building(b):
            operands[position] = self._wide(b, operands[position]) if weights else _as(b, operands[position], f32)
            if not rounds:
                operands[1 - position] = _as(b, x, f32)
            elif (key := (x, dim, op.block)) in self.rounded:
                operands[1 - position] = self.rounded[key]
            else:
                operands[1 - position] = self.rounded[key] = rounded_to_bytes(t.Tensor(x).to(f32), dim).value
        op.attrs.pop("algorithm", None)
        if type(op) is hlo.DotGeneral:  # A kernel looks for the groups in the last loop of the sum.
            left, right = zip(*_summed_pairs(op), strict=True)
            numbers = replace(op.numbers, lhs_contracting_dimensions=left, rhs_contracting_dimensions=right)
            op.attrs["dot_dimension_numbers"] = numbers
        op.replace_with([_as(b, _in_f32(b, op, operands), old.type.element)])

    def _wide(self, b: Builder, value: Value) -> Value:
        op: Any = value.owner
        if type(op) is hlo.Constant:
            return self.narrowed[op]  # type: ignore[return-value]
        sources = [self._wide(b, operand) for operand in moved(op)]
        return sources[0] if type(op) is hlo.Convert else _in_f32(b, op, [*sources, *op.operands[len(sources) :]])

    def replace_other_uses(self) -> None:
        """So tied weights are stored once."""
        for constant, values in self.narrowed.items():
            if values is not None:
                old = constant.results[0]
                old.replace_uses(_as(Builder.after(values.owner), values, old.type.element))  # type: ignore[arg-type]


def _as(b: Builder, value: Value, element: Any) -> Value:
    return (
        value if value.type.element is element else b.emit(hlo.Convert, value, type=with_element(value.type, element))
    )


def _in_f32(b: Builder, op: Op, operands: list[Value]) -> Value:
    types = [with_element(op.results[0].type, f32)]
    return b.insert(type(op)(operands, types, dict(op.attrs), loc=op.loc)).results[0]
