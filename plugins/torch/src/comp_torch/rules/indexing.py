"""Reading and writing at indices that are data. An index out of range fails the call."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Operand, Tensor
from comp_torch.rules.promotion import computed_as
from comp_torch.rules.reductions import vector_norm
from comp_torch.rules.table import Out, at_least_1d, check, family, rule, widened

OUT_OF_RANGE = "is out of range"
_COMBINATIONS: dict[str, tuple[t.Body, Callable[[Any], Any]]] = {
    **dict.fromkeys(("sum", "add", "mean"), (operator.add, lambda element: 0)),
    **dict.fromkeys(("prod", "multiply"), (operator.mul, lambda element: 1)),
    "amax": (t.maximum, lambda element: t.value_range(element)[0]),
    "amin": (t.minimum, lambda element: t.value_range(element)[1]),
}


def checked(index: Tensor, extent: Extent, negative: bool = False) -> Tensor:
    """As positions from the start. Only some operators take `negative` ones."""
    index, least = index.to(i64), -extent if negative else 0
    known = index.known
    if known is None or not isinstance(extent, int) or not ((least <= known) & (known < extent)).all():
        low, high = t.reduce_min(index), t.reduce_max(index)
        complaint = f"has the index {{0}}, which {OUT_OF_RANGE} for an extent of {{1}}"
        check((low >= least) & (high < extent), complaint, t.where(low < least, low, high), extent)
    return t.wrap_negative(index, extent) if negative else index


def _is_mask(index: Tensor | None) -> bool:
    return index is not None and (index.is_a(t.BOOL) or not index.is_a(t.SIGNED))


def _positions(x: Tensor, indices: Sequence[Tensor | None], trusted: bool = False) -> list[Tensor | None]:
    """A mask stands for the indices of its true elements, along as many dimensions as it has."""
    found: list[Tensor | None] = []
    for index in indices:
        if index is None:
            found.append(None)
        elif _is_mask(index):
            found += t.nonzero(index)
        else:
            extent = x.shape[len(found)]
            found.append(t.wrap_negative(index, extent) if trusted else checked(index, extent, negative=True))
    return found


def _put(x: Tensor, indices: Sequence[Any], values: Tensor, accumulate: bool, trusted: bool = False) -> Tensor:
    *whole, last = indices
    if _is_mask(last) and all(index is None for index in whole) and values.size == 1:
        mask, value = last.differs(0)[(..., *[None] * (x.rank - len(whole) - last.rank))], values.reshape(())
        return t.where(mask, x + value.to(x.element) if accumulate else value.to(x.element), x)
    while values.shape[:1] == (1,):
        values = values.squeeze(0)
    element = computed_as(x.element) if accumulate else x.element
    return t.scatter(x.to(element), _positions(x, indices, trusted), values, operator.add if accumulate else None)


def _flat(x: Tensor) -> Tensor:
    return x.reshape([x.size])


def _along(x: Tensor, dim: int, index: Tensor) -> list[Tensor | None]:
    return [*[None] * x.axis(dim), checked(index, x.shape[dim])]


family(
    {
        "index.Tensor": lambda x, indices: t.gather(x, _positions(x, indices)),
        "_unsafe_index": lambda x, indices: t.gather(x, _positions(x, indices, trusted=True)),
        "index_put _index_put_impl": lambda x, at, values, accumulate=False, *_: _put(x, at, values, accumulate),
        "_unsafe_index_put": lambda x, at, values, accumulate=False: _put(x, at, values, accumulate, trusted=True),
        "embedding": lambda weight, index, *_: t.take(weight, checked(index, weight.shape[0])),
        "take": lambda x, index: t.take(_flat(x), checked(index, x.size, negative=True)),
        "put": lambda x, at, y, accumulate=False: _put(_flat(x), [_flat(at)], _flat(y), accumulate).reshape(x.shape),
    }
)
family(
    {
        "index_select": lambda x, dim, index: t.gather(x, _along(x, dim, index)),
        "index_copy": lambda x, dim, index, part: t.scatter(x, _along(x, dim, index), part),
        "gather": lambda x, dim, index, *, out: (
            t.take_along(x, checked(index, x.shape[dim]), dim) if index.size != 0 else t.full(out.shape, 0, x.element)
        ),
    },
    at_least_1d,
)


@rule("index_add", at_least_1d, widened)
def index_add(x: Tensor, dim: int, index: Tensor, part: Tensor, *, alpha: Operand = 1) -> Tensor:
    return t.scatter(x, _along(x, dim, index), part if alpha == 1 else part * alpha, operator.add)


def _reduced(write: Callable[..., Tensor], x: Tensor, part: Operand, how: str, include_self: bool) -> Tensor:
    """`write(target, updates, combine)` scatters."""
    combine, neutral = _COMBINATIONS[how]
    total = write(x if include_self else write(x, neutral(x.element), None), part, combine)
    if how != "mean":
        return total
    count = t.maximum(write(x.like(int(include_self)), 1, operator.add), 1)
    return t.floor_divide(total, count) if x.is_a(t.INT) else total / count


@rule("index_reduce", at_least_1d, widened)
def index_reduce(x: Tensor, dim: int, index: Tensor, part: Tensor, how: str, *, include_self: bool = True) -> Tensor:
    at = _along(x, dim, index)
    return _reduced(lambda y, updates, combine: t.scatter(y, at, updates, combine), x, part, how, include_self)


@rule("scatter scatter_reduce", at_least_1d, widened)
def scatter(x: Tensor, dim: int, index: Tensor, part: Any, reduce: str | None = None, include_self: bool = True) -> Any:
    if index.size == 0:
        return x
    at = checked(index, x.shape[dim])
    part = part.window([0] * part.rank, at.shape) if isinstance(part, Tensor) and part.size != 1 else part

    def write(y: Tensor, updates: Operand, combine: t.Body | None) -> Tensor:
        return t.scatter_along(y, at, updates, dim, combine)

    return write(x, part, None) if reduce is None else _reduced(write, x, part, reduce, include_self)


rule("scatter_add", at_least_1d, widened)(lambda x, dim, index, part: scatter(x, dim, index, part, "sum"))


@rule("nonzero")
def nonzero(x: Tensor) -> Tensor:
    found = t.true_positions(x)
    return t.stack(t.unravel(found, x.shape), 1) if x.rank else t.full([found.shape[0], 0], 0, i64)


@rule("nonzero_static")
def nonzero_static(x: Tensor, *, size: Extent, fill_value: int = -1) -> Tensor:
    if not x.rank:
        return t.full([size, 0], 0, i64)
    rows = t.stack(t.unravel(t.true_positions(x, size), x.shape), 1)
    return t.where(t.arange(size)[:, None] < t.reduce_sum(x.differs(0).to(i64)), rows, fill_value)


@rule("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = t.broadcast(x, mask)
    return t.take(_flat(x), t.true_positions(mask))


@rule("masked_scatter")
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    x, mask = t.broadcast(x, mask)
    ones = _flat(mask).to(i64)
    check(t.reduce_sum(ones) <= source.size, "needs {0} elements, got {1}", t.reduce_sum(ones), source.size)
    return t.where(mask, t.take(_flat(source), t.cumsum(ones, 0) - 1).reshape(x.shape), x)


@rule("masked_scatter_backward")
def masked_scatter_backward(grad: Tensor, mask: Tensor, shape: Sequence[Extent]) -> Tensor:
    chosen = _flat(mask.broadcast_to(grad.shape))
    places = t.where(chosen, t.cumsum(chosen.to(i64), 0) - 1, -1)
    return t.scatter(t.full([t.product(shape)], 0, grad.element), [places], _flat(grad)).reshape(shape)


@rule("repeat_interleave.Tensor")
def repeated_positions(repeats: Tensor, *, out: Out) -> Tensor:
    check(repeats >= 0, "needs counts that are not negative")
    repeats = repeats.to(i64)
    total = t.as_extent(t.reduce_sum(repeats))
    if out.shape[0] is not None:
        t.require_equal(total, out.shape[0], "the repeats add up to {0}, but output_size is {1}")
    return t.cumsum(t.scatter(t.full([total], 0, i64), [t.cumsum(repeats, 0)], 1, operator.add), 0)


@rule("_embedding_bag _embedding_bag_forward_only", widened)
def embedding_bag(
    weight: Tensor,
    index: Tensor,
    offsets: Tensor,
    scale_by_frequency: bool,
    mode: int,
    sparse: bool,
    factors: Tensor | None,
    include_last_offset: bool,
    padding_index: int,
    *,
    outs: list[Out],
) -> list[Tensor]:
    """The modes are sum, mean and maximum. Also gives each index's bag, the bags' sizes and where the maxima were."""
    shape, index = outs[0].shape, checked(index, weight.shape[0])
    bags = t.search_sorted(offsets.to(i64), t.arange(index.shape[0]), right=True) - 1
    counted = [t.where(index.equals(padding_index), -1, bags)]
    rows = t.take(weight, index) if factors is None else t.take(weight, index) * factors[:, None]
    sizes = t.scatter(t.full(shape[:1], 0, i64), counted, 1, operator.add)
    winners = sizes
    if mode == 2:
        best = t.scatter(t.full(shape, t.value_range(rows.element)[0], rows.element), counted, rows, t.maximum)
        turns = t.where(rows.equals(t.take(best, bags)), t.iota(rows.shape), index.shape[0])
        winners = t.take(index, t.scatter(t.full(shape, index.shape[0], i64), counted, turns, t.minimum))
        result = t.where(sizes[:, None] > 0, best, 0)
    else:
        result = t.scatter(t.full(shape, 0, rows.element), counted, rows, operator.add)
        result = result / t.maximum(sizes, 1).to(rows.element)[:, None] if mode == 1 else result
    return [result, *(_resized(x, out) for x, out in zip((bags, sizes, winners), outs[1:], strict=True))]


def _resized(x: Tensor, out: Out) -> Tensor:
    return t.pad(x, [0] * x.rank, [new - old for new, old in zip(out.shape, x.shape, strict=True)])


@rule("embedding_renorm", widened)
def embedding_renorm(weight: Tensor, index: Tensor, most: float, order: float) -> Tensor:
    at = checked(_flat(index), weight.shape[0], negative=True)
    rows = t.take(weight, at)
    norms = vector_norm(rows, order, [1], True)
    return t.scatter(weight, [at], t.where(norms > most, rows * (most / (norms + 1e-7)), rows))
