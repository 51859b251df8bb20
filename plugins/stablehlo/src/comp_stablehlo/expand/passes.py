"""The passes of this package. Each is one walk: no expansion makes an op that the same pass expands."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from comp.ir import Block, Builder, ComplexType, FloatType, Op, Region, Value, f32, f64, i32
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand import accuracy, complex, draws, matrices, random, real
from comp_stablehlo.expand.complex import Pair
from comp_stablehlo.expand.terms import Term
from comp_stablehlo.prepare import building

Expansion = Callable[[Any, Builder], "Value | Sequence[Value] | None"]


def _expand(root: Op, expansions: Mapping[type, Expansion], keep: Collection[str] = ()) -> None:
    for op in root.walk()[1:]:
        if type(op) in expansions and op.op_name not in keep:
            b = Builder.before(op)
            made = expansions[type(op)](op, b)
            if made is not None:
                pairs = zip([made] if isinstance(made, Value) else made, op.results, strict=True)
                op.replace_with([building.cast(b, value, result.type) for value, result in pairs])


def _real_function(op: Op, b: Builder) -> Value:
    kind, element = type(op), op.operands[0].type.element
    if isinstance(element, ComplexType):
        return _complex_function(op, b)  # type: ignore[return-value]
    wide = f64 if kind in real.IN_F64 else f32 if kind in real.IN_F32_OR_WIDER and element.width < 32 else element
    result = _REAL[kind](*(Term(b, operand).to(wide) for operand in op.operands))
    return result.to(op.results[0].type.element).value  # type: ignore[no-any-return]


def _complex_function(op: Any, b: Builder) -> Value | None:
    element = op.operands[0].type.element
    if not isinstance(element, ComplexType):
        return None
    wide = f64 if type(op) in complex.IN_F64 else element.element
    terms = [Term(b, operand) for operand in op.operands]
    shape = max((term.shape for term in terms), key=len)
    terms = [term if len(term.shape) == len(shape) else term.broadcast(shape) for term in terms]
    pairs = [Pair(*(z.apply(part, element=element.element).to(wide) for part in (hlo.Real, hlo.Imag))) for z in terms]
    result = (complex.COMPARISONS[op.direction] if type(op) is hlo.Compare else _COMPLEX[type(op)])(*pairs)
    if isinstance(result, Term):
        return result.to(op.result.type.element).value
    return result.re.to(element.element).apply(hlo.Complex, result.im.to(element.element), element=element).value  # type: ignore[no-any-return]


def _top_k(op: chlo.TopK, b: Builder) -> list[Value]:
    operand = Term(b, op.operand)
    order = b.at(Block([hlo.scalar(element) for element in (operand.element, i32) for _ in range(2)]))
    total = "TOTALORDER" if isinstance(operand.element, FloatType) else None
    order.create(hlo.Return, [order.emit(hlo.Compare, *order.block.args[:2], direction="GT", compare_type=total)])
    inputs = [operand.value, operand.iota(-1, i32).value]
    types, regions = [value.type for value in inputs], [Region([order.block])]
    sort = b.create(hlo.Sort, inputs, types=types, regions=regions, dimension=len(operand.shape) - 1, is_stable=True)
    return [Term(b, result, operand.shape).slice(-1, 0, op.k).value for result in sort.results]


_REAL = real.IN_OWN_TYPE | real.IN_F32_OR_WIDER | real.IN_F64
_COMPLEX = complex.IN_OWN_TYPE | complex.IN_F64
_CHLO_EXPANSIONS: dict[type, Expansion] = {**dict.fromkeys(_REAL, _real_function), chlo.TopK: _top_k}
_COMPLEX_EXPANSIONS: dict[type, Expansion] = dict.fromkeys((*_COMPLEX, hlo.Compare), _complex_function)
_ALGORITHMS: dict[type, Expansion] = {
    hlo.RngBitGenerator: random.bit_generator,
    hlo.TriangularSolve: matrices.triangular_solve,
    hlo.Cholesky: matrices.cholesky,
    chlo.RaggedDot: matrices.ragged_dot,
    **dict.fromkeys(accuracy.PROMISES, accuracy.meet),
}


def expand_chlo(root: Op, context: Any = None, keep: Collection[str] = ()) -> None:
    _expand(root, _CHLO_EXPANSIONS, keep)


def expand_complex(root: Op, context: Any = None, keep: Collection[str] = ()) -> None:
    _expand(root, _COMPLEX_EXPANSIONS, keep)


def expand_algorithms(root: Op, context: Any = None, keep: Collection[str] = ()) -> None:
    if hlo.Rng.op_name not in keep:
        draws.expand(root, context)
    _expand(root, _ALGORITHMS, keep)
