"""The pass `stablehlo-legalize-custom-calls`: custom calls and composites that stand for known ops become those ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from comp.context import Context
from comp.ir import (
    DYNAMIC,
    Block,
    Builder,
    NumberAttr,
    Op,
    Region,
    TensorType,
    Value,
    enclosing_table,
    i1,
    i32,
    symbols,
)
from comp_shape.extents import Extent, extents
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.dialects.attributes import RNG_ALGORITHM
from comp_stablehlo.expand import random
from comp_stablehlo.prepare import windows
from comp_stablehlo.prepare.building import cast, element_at, iota, prefix
from comp_stablehlo.prepare.top_k import is_top_k
from comp_std import cf, func, tensor

_HINTS = ("Sharding", "LayoutConstraint", "annotate_device_placement", "xla.sdy.FuncResultSharding")


def run(root: Op, context: Context) -> None:
    for op in [op for op in root.walk() if type(op) is hlo.CustomCall or type(op) is hlo.Composite]:
        b = Builder.before(op)
        is_tensor_op = all(isinstance(value.type, TensorType) for value in op.operands + op.results)
        if not is_tensor_op and op.attrs.get("call_target_name") not in _HINTS:
            continue
        if isinstance(op, hlo.Composite):
            values = _top_k(op, b)
        elif op.target in _LOWERINGS:
            values = _LOWERINGS[op.target](op, b)
        else:
            values = _chlo_op(op, b, op.target, op.attrs.get("mhlo.attributes", {}))
        if values is not None:
            _expect(op, len(values) == len(op.results), f"must have {len(values)} results")
            _expect(op, all(map(hlo.compatible, hlo.types_of(values), hlo.types_of(op.results))), "has wrong results")
            op.replace_with([cast(b, value, result.type) for value, result in zip(values, op.results, strict=True)])


def _expect(op: Any, holds: object, complaint: str) -> None:
    if not holds:
        raise op.error(f"@{op.attrs.get('call_target_name') or op.name} {complaint}")


def _expect_integers(op: Op, values: Sequence[Value], shape: tuple[int, ...]) -> None:
    for value in values:
        fits = getattr(value.type, "shape", None) == shape and hlo.kind_of(value.type.element) & hlo.INT
        _expect(op, fits, f"needs integers of the shape {list(shape)}, got {value.type}")


def _number(attribute: Any) -> Any:
    return attribute.value if isinstance(attribute, NumberAttr) else attribute


def _top_k(op: hlo.Composite, b: Builder) -> Sequence[Value] | None:
    """A composite means its decomposition, whatever its name. One that sorts only to find the largest need not sort."""
    table = enclosing_table(op)
    function = symbols(table).get(op.decomposition) if table and len(op.operands) + 1 == len(op.results) == 2 else None
    if not isinstance(function, func.Func) or len(function.body.blocks) != 1 or not is_top_k(function.entry):
        return None
    return b.create(chlo.TopK, *op.operands, k=op.results[0].type.shape[-1], types=hlo.types_of(op.results)).results


def _chlo_op(op: Op, b: Builder, name: str, attrs: Any) -> Sequence[Value] | None:
    """Portable artifacts cannot hold CHLO, so older exporters wrap it in a call of its own name."""
    space, _, short = name.partition(".")
    cls = chlo.chlo.ops.get("top_k" if short == "topk" else short) if space in ("chlo", "mhlo") else None
    made: Op
    if cls is chlo.TopK and len(op.operands) == 1 and attrs.get("largest", True) and "k" in attrs:
        made = b.create(cls, *op.operands, k=_number(attrs["k"]), types=hlo.types_of(op.results))
    elif (
        cls
        and issubclass(cls, hlo.Elementwise)
        and (len(op.operands), len(op.results)) == (len(cls.schema.operands), 1)
    ):
        made = b.create(cls, *op.operands, types=hlo.types_of(op.results))
    else:
        return None
    made.verify()
    return made.results


def _function(cls: Any, op: hlo.CustomCall, b: Builder) -> Sequence[Value]:
    """A second operand only repeats a dynamic shape."""
    _expect(op, op.operands and hlo.kind_of(op.operands[0].type.element) is hlo.FLOAT, "needs a tensor of floats")
    return [b.emit(cls, op.operands[0])]


def _assertion(op: hlo.CustomCall, b: Builder) -> Sequence[Value]:
    _expect(op, op.operands and op.operands[0].type is hlo.scalar(i1), "needs a tensor<i1> as its first operand")
    condition, *shown = op.operands
    _expect_integers(op, shown, ())
    message = str(op.attrs.get("error_message", "a shape assertion fails"))
    b.create(cf.Assert, b.emit(tensor.Extract, condition, []), [element_at(b, v) for v in shown], message=message)
    return ()


def _computation(op: hlo.CustomCall, arguments: int) -> Region:
    """The one called computation, as a StableHLO region."""
    table = enclosing_table(op)
    function = symbols(table).get(op.called_computations[0]) if table and len(op.called_computations) == 1 else None
    if not isinstance(function, func.Func) or len(function.entry.args if function.body.blocks else ()) != arguments:
        raise op.error(f"@{op.target} needs one called computation with {arguments} arguments")
    b = Builder(Block(function.function_type.inputs), loc=op.loc)
    call = b.create(func.Call, b.block.args, callee=function.sym_name, types=function.function_type.results)
    b.create(hlo.Return, call.results)
    return Region([b.block])


def _sorted_prefix(b: Builder, inputs: Sequence[Value], dim: int, count: Extent, order: Region) -> list[Value]:
    ordered = b.create(hlo.Sort, inputs, dimension=dim, is_stable=True, regions=[order])
    ordered.verify()
    return [prefix(b, value, dim, count) for value in ordered.results]


def _dynamic_top_k(op: hlo.CustomCall, b: Builder) -> Sequence[Value]:
    _expect(op, len(op.operands) == 2 and getattr(op.operands[0].type, "rank", 0), "needs a tensor and a count")
    operand, k = op.operands
    _expect_integers(op, [k], ())
    order = b.at(Block([hlo.scalar(element) for element in (operand.type.element, i32) for _ in range(2)]))
    total = "TOTALORDER" if hlo.kind_of(operand.type.element) is hlo.FLOAT else None
    order.create(hlo.Return, [order.emit(hlo.Compare, *order.block.args[:2], direction="GT", compare_type=total)])
    last = operand.type.rank - 1
    positions = iota(b, extents(operand, b), last, i32)
    return _sorted_prefix(b, [operand, positions], last, element_at(b, k), Region([order.block]))


def _approximate_top_k(op: hlo.CustomCall, b: Builder) -> Sequence[Value]:
    """The exact answer is a valid approximation. Operands are the inputs, their initial values, and perhaps k."""
    count, config = len(op.results), op.config
    takes_k = op.target != "ApproxTopK"
    _expect(op, isinstance(config, dict) and len(op.operands) >= 2 * count + takes_k, "has wrong operands")
    dim = _number(dict(config).get("reduction_dim", 0))  # type: ignore[arg-type]
    _expect(op, count and 0 <= dim < op.results[0].type.rank, f"cannot reduce dimension {dim}")
    k: Extent = op.results[0].type.shape[dim]
    if takes_k:
        _expect_integers(op, [op.operands[2 * count]], ())
        k = element_at(b, op.operands[2 * count])
    elif k == DYNAMIC:  # It was asked not to aggregate, so any number of candidates will do.
        k = extents(op.operands[0], b)[dim]
    return _sorted_prefix(b, op.operands[:count], dim, k, _computation(op, 2 * count))


def _dynamic_reduce_window(op: hlo.CustomCall, b: Builder) -> Sequence[Value]:
    count = len(op.results)
    _expect(op, count and len(op.operands) == 2 * count + 5, f"needs {2 * count + 5} operands")
    rank = op.operands[0].type.rank
    _expect_integers(op, op.operands[-5:-1], (rank,))
    _expect_integers(op, op.operands[-1:], (rank, 2))
    inputs, initial, geometry = op.operands[:count], op.operands[count:-5], op.operands[-5:]
    body, types = _computation(op, 2 * count), hlo.types_of(op.results)
    return b.create(windows.DynamicReduceWindow, inputs, initial, *geometry, types=types, regions=[body]).results


def _dynamic_random_bits(op: hlo.CustomCall, b: Builder) -> Sequence[Value]:
    _expect(op, len(op.operands) == len(op.results) == 2, "needs a state and a shape, and gives a state and bits")
    (state, shape), bits = op.operands, op.results[1].type
    _expect_integers(op, [shape], (bits.rank,))
    try:
        algorithm = RNG_ALGORITHM.decode(op.attrs.get("rng_algorithm"))
    except ValueError:
        raise op.error(f"@{op.target} needs an rng_algorithm") from None
    sizes = [element_at(b, shape, d) if n == DYNAMIC else n for d, n in enumerate(bits.shape)]
    return random.generate(op, b, state, algorithm, sizes, bits.element)


_LOWERINGS: dict[str, Callable[[Any, Builder], Sequence[Value]]] = {
    "shape_assertion": _assertion,
    "stablehlo.dynamic_top_k": _dynamic_top_k,
    "stablehlo.dynamic_reduce_window": _dynamic_reduce_window,
    "stablehlo.dynamic_approx_top_k": _approximate_top_k,
    "stablehlo.dynamic_rng_bit_generator": _dynamic_random_bits,
    "cpu_lgamma_ffi": partial(_function, chlo.Lgamma),
    "cpu_digamma_ffi": partial(_function, chlo.Digamma),
    "ApproxTopK": _approximate_top_k,
    **dict.fromkeys(_HINTS, lambda op, b: op.operands),
}
