"""Operators that only move elements. A view and its copy are the same value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import IntegerType, i1
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Operand, Tensor, nn
from comp_torch.rules.table import Out, at_least_1d, check, family, rule


def _and_copies(names: str) -> str:
    """`select.int` and `select_copy.int`."""
    copies = (
        f"{operator}_copy{dot}{overload}" for operator, dot, overload in (n.partition(".") for n in names.split())
    )
    return " ".join([names, *copies])


def _swapped(x: Tensor, first: int, second: int) -> Tensor:
    first, second = x.axis(first), x.axis(second)
    return x.transpose([{first: second, second: first}.get(d, d) for d in range(x.rank)])


_SAME = f"{_and_copies('alias detach lift_fresh')} clone _lazy_clone prims.view_of prims.clone prims.device_put"
_RESHAPES = f"{_and_copies('view squeeze unsqueeze _reshape_alias')} _unsafe_view prims.reshape prims.squeeze"
family(
    {
        _SAME: lambda x, *_: x,
        f"{_RESHAPES} prims.collapse_view prims.split_dim": lambda x, *_, out: x.reshape(out.shape),
        _and_copies("expand"): lambda x, *_, out: x.broadcast_to(out.shape),
        "prims.broadcast_in_dim": lambda x, shape, dims, *, out: x.broadcast_to(out.shape, dims),
        f"{_and_copies('permute')} prims.transpose": Tensor.transpose,
        _and_copies("t"): lambda x: x.transpose(reversed(range(x.rank))),
        _and_copies("view_as_real"): lambda x: t.stack([t.real(x), t.imag(x)], -1),
        _and_copies("view_as_complex"): lambda x: t.make_complex(x[..., 0], x[..., 1]),
        "repeat": lambda x, repeats: t.tile(x.unsqueeze(*range(len(repeats) - x.rank)), repeats),
        "stack": lambda parts, dim=0, *, out: t.stack([part.to(out.element) for part in parts], dim),
    }
)
family({_and_copies("transpose"): _swapped, "flip prims.rev": lambda x, dims: x.flip(*dims)}, at_least_1d)


@rule("sized")
def sized(x: Tensor, *, out: Out) -> Tensor:
    for dim, (given, wanted) in enumerate(zip(x.shape, out.shape, strict=True)):
        t.require_equal(given, wanted, f"dimension {dim} of an input is {{0}}, but the others make it {{1}}")
    return x


@rule(_and_copies("view.dtype"))
def view_as_type(x: Tensor, _: Any, *, out: Out) -> Tensor:
    byte = IntegerType(8)
    x = t.stack([t.real(x), t.imag(x)], -1) if x.is_a(t.COMPLEX) else x.to(byte) if x.element is i1 else x
    element = getattr(out.element, "element", byte if out.element is i1 else out.element)
    if element.width > x.element.width:
        x = x.reshape([-1, element.width // x.element.width])
    x = x.bitcast(element)
    if hasattr(out.element, "element"):
        x = x.reshape([*out.shape, 2])
        return t.make_complex(x[..., 0], x[..., 1])
    return x.reshape(out.shape)


def _first(start: Extent | None, extent: Extent) -> Extent:
    return t.slice_range(slice(start, None), extent)[0]


def _position(index: Extent, extent: Extent) -> Extent:
    if not (t.never_negative(extent + index) and t.never_negative(extent - 1 - index)):
        inside = (t.scalar(index) >= -extent) & (t.scalar(index) < extent)
        check(inside, "has the index {0}, which is out of range for an extent of {1}", index, extent)
    return t.from_start(index, extent)


@rule(_and_copies("slice"))
def slice_(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: Extent = 1, *, out: Out) -> Tensor:
    if out.shape[dim] is None:
        return x.narrow(dim, *t.slice_range(slice(start, end, step), x.shape[dim]))
    return x.narrow(dim, _first(start, x.shape[dim]), out.shape[dim], step)


@rule(_and_copies("select"))
def select(x: Tensor, dim: int, index: Extent) -> Tensor:
    return x.narrow(dim, _position(index, x.shape[dim]), 1).squeeze(dim)


@rule("narrow_copy")
def narrow(x: Tensor, dim: int, start: Extent, length: Extent) -> Tensor:
    return x.narrow(dim, t.from_start(start, x.shape[dim]), length)


@rule(f"{_and_copies('split.Tensor split_with_sizes')} unsafe_split unsafe_split_with_sizes")
def split(x: Tensor, sizes: Any, dim: int = 0, *, outs: list[Out]) -> list[Tensor]:
    return t.split(x, [out.shape[dim] for out in outs], dim)


@rule(_and_copies("unbind"))
def unbind(x: Tensor, dim: int = 0, *, outs: list[Out]) -> list[Tensor]:
    return [x.narrow(dim, i, 1).squeeze(dim) for i in range(len(outs))]


@rule("cat prims.cat")
def cat(parts: list[Tensor], dim: int = 0, *, out: Out) -> Tensor:
    """A part of the shape [0] may stand among any others."""
    return t.concatenate([part.to(out.element) for part in parts if part.shape != (0,)] or parts[:1], dim)


@rule("slice_backward")
def slice_backward(part: Tensor, shape: Sequence[Extent], dim: int, start: Any, end: Any, step: Extent) -> Tensor:
    first = _first(start, shape[dim])
    span = part.shape[dim] if step == 1 else t.larger((part.shape[dim] - 1) * step + 1, 0)
    return t.pad_along(part, dim, first, shape[dim] - first - span, 0, step - 1)


@rule("select_backward")
def select_backward(part: Tensor, shape: Sequence[Extent], dim: int, index: Extent) -> Tensor:
    return slice_backward(part.unsqueeze(dim), shape, dim, index, None, 1)


@rule("slice_scatter")
def slice_scatter(x: Tensor, part: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1) -> Tensor:
    part = part.to(x.element)
    if step == 1:
        return t.overwrite(x, part, [_first(start, x.shape[dim]) if d == x.axis(dim) else 0 for d in range(x.rank)])
    covered, spread = (slice_backward(y, x.shape, dim, start, end, step) for y in (part.like(True, i1), part))
    return t.where(covered, spread, x)


@rule("select_scatter")
def select_scatter(x: Tensor, part: Tensor, dim: int, index: Extent) -> Tensor:
    return slice_scatter(x, part.unsqueeze(dim), dim, _position(index, x.shape[dim]))


def _diagonal(x: Tensor, offset: int, first: int, second: int, length: Extent) -> tuple[list[int], list[Any]]:
    """An order of dimensions that ends with the two, and the indices of the diagonal in it."""
    pair, along = [x.axis(first), x.axis(second)], t.arange(length)
    order = [d for d in range(x.rank) if d not in pair] + pair
    return order, [*[None] * (x.rank - 2), along + max(-offset, 0), along + max(offset, 0)]


@rule(_and_copies("diagonal"))
def diagonal(x: Tensor, offset: int = 0, first: int = 0, second: int = 1, *, out: Out) -> Tensor:
    order, indices = _diagonal(x, offset, first, second, out.shape[-1])
    return t.gather(x.transpose(order), indices)


@rule("diagonal_scatter")
def diagonal_scatter(x: Tensor, part: Tensor, offset: int = 0, first: int = 0, second: int = 1) -> Tensor:
    order, indices = _diagonal(x, offset, first, second, part.shape[-1])
    return t.scatter(x.transpose(order), indices, part, unique=True).transpose(map(order.index, range(x.rank)))


@rule(_and_copies("unfold"), at_least_1d)
def unfold(x: Tensor, dim: int, size: Extent, step: Extent, *, out: Out) -> Tensor:
    dim = x.axis(dim)
    shape = [out.shape[dim] if len(out.shape) > 1 else 1, size]
    return t.take(x, t.iota(shape, 0) * step + t.iota(shape, 1), dim).move_axis(dim + 1, -1).reshape(out.shape)


def _addresses(shape: Sequence[Extent], strides: Sequence[Extent], offset: Extent) -> Tensor:
    return sum((t.iota(shape, d) * stride for d, stride in enumerate(strides)), t.full(shape, offset))


def _check_span(storage: Tensor, shape: Sequence[Extent], strides: Sequence[Extent], offset: Extent) -> None:
    last = offset + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
    inside = t.scalar(t.product(shape)).equals(0) | ((t.scalar(offset) >= 0) & (t.scalar(last) < storage.size))
    check(inside, "reaches element {0} of a tensor that has {1}", last, storage.size)


@rule(_and_copies("as_strided"))
def as_strided(storage: Tensor, shape: Sequence[Extent], strides: Sequence[Extent], offset: Extent = 0) -> Tensor:
    """The storage is the tensor's elements in row-major order."""
    _check_span(storage, shape, strides, offset)
    flat = storage.reshape([storage.size])
    if shape and strides[-1] == 1:
        return t.take_runs(flat, _addresses(shape[:-1], strides[:-1], offset), shape[-1])
    return t.take(flat, _addresses(shape, strides, offset))


@rule("as_strided_scatter")
def as_strided_scatter(storage: Tensor, part: Tensor, shape: Any, strides: Any, offset: Extent = 0) -> Tensor:
    _check_span(storage, shape, strides, offset)
    flat = storage.reshape([storage.size])
    return t.scatter(flat, [_addresses(shape, strides, offset)], part).reshape(storage.shape)


def _sides(x: Tensor, amounts: Sequence[Extent]) -> tuple[list[Extent], list[Extent]]:
    """PyTorch lists pairs of amounts, from the last dimension backward."""
    unpadded = [0] * (x.rank - len(amounts) // 2)
    return [*unpadded, *amounts[-2::-2]], [*unpadded, *amounts[::-2]]


@rule("constant_pad_nd")
def constant_pad(x: Tensor, amounts: Sequence[Extent], value: Operand = 0) -> Tensor:
    return t.pad(x, *_sides(x, amounts), value)


def _padding(name: str, mode: str) -> None:
    def backward(grad: Tensor, x: Tensor, amounts: Sequence[Extent]) -> Tensor:
        for axis, (before, after) in enumerate(zip(*_sides(x, amounts), strict=True)):
            if (before, after) != (0, 0):
                sources = nn.fold_inside(t.arange(grad.shape[axis]) - before, x.shape[axis], mode)
                zeros = t.full(grad.shape_with(axis, x.shape[axis]), 0, grad.element)
                grad = t.scatter(zeros, [*[None] * axis, sources], grad, Tensor.__add__)
        return grad

    for rank in (1, 2, 3):
        rule(f"{name}_pad{rank}d")(lambda x, amounts: nn.pad_with(x, *_sides(x, amounts), mode))
        rule(f"{name}_pad{rank}d_backward")(backward)


_padding("reflection", "reflect")
_padding("replication", "edge")
