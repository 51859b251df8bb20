"""Operators that keep every element, and change where it is."""

from __future__ import annotations

from comp.ir import i64
from comp_onnx.convert import known
from comp_onnx.convert.positions import Stacked
from comp_onnx.convert.table import Axes, Extents, Held, Ints, choice, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor


@lowering.op("Identity")
def identity(x: Held = None) -> Held:
    return x


@lowering.op("Reshape")
def reshape(x: Tensor, shape: Extents, *, allowzero: int = 0) -> Tensor:
    """0 copies an extent, and -1 is what is left. An entry that was computed from extents is taken as it is."""
    if any(t.depends_on_data(entry) and not t.never_negative(entry) for entry in shape):
        return x.reshape(_resolved_at_run_time(x, shape, allowzero))
    if shape.count(-1) > 1 or any(isinstance(entry, int) and entry < -1 for entry in shape):
        raise t.refuse(f"cannot reshape to {list(shape)}")
    return x.reshape([x.shape[d] if entry == 0 and not allowzero else entry for d, entry in enumerate(shape)])


def _resolved_at_run_time(x: Tensor, shape: Extents, allowzero: int) -> list[Extent]:
    def replaced(entry: Extent, special: int, by: Extent) -> Extent:
        if isinstance(entry, int) or not t.depends_on_data(entry):
            return by if entry == special else entry
        return t.as_extent(t.where(t.scalar(entry).equals(special), by, t.scalar(entry)))

    entries = [entry if allowzero or d >= x.rank else replaced(entry, 0, x.shape[d]) for d, entry in enumerate(shape)]
    rest = x.size // t.larger(t.product(replaced(entry, -1, 1) for entry in entries), 1)
    return [replaced(entry, -1, rest) for entry in entries]


@lowering.op("Flatten")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    at = axis if axis == x.rank else x.axis(axis)
    return x.reshape([t.product(x.shape[:at]), t.product(x.shape[at:])])


@lowering.op("Squeeze")
def squeeze(x: Tensor, axes: Axes = ()) -> Tensor:
    """Without axes, a dynamic extent stays, and a call checks that it is not 1."""
    for extent in () if axes else x.shape:
        if not isinstance(extent, int):
            t.require(t.scalar(extent).differs(1), "Squeeze without axes would give another rank for an extent of 1")
    for axis in axes:
        t.require_equal(x.shape[x.axis(axis)], 1, "cannot squeeze an extent of {0}")
    return x.squeeze(*axes or [d for d, extent in enumerate(x.shape) if extent == 1])


@lowering.op("Unsqueeze")
def unsqueeze(x: Tensor, axes: Axes) -> Tensor:
    return x.unsqueeze(*axes)


@lowering.op("Transpose")
def transpose(x: Tensor, *, perm: Ints | None = None) -> Tensor:
    return x.transpose(reversed(range(x.rank)) if perm is None else perm)


@lowering.op("Expand")
def expand(x: Tensor, shape: Extents) -> Tensor:
    return x.broadcast_to(t.broadcast_shapes(x.shape, shape))


@lowering.op("Tile")
def tile(x: Tensor, repeats: Extents) -> Tensor:
    return t.tile(x, repeats)


@lowering.op("Concat")
def concat(*parts: Tensor, axis: int) -> Tensor:
    """As in ONNX Runtime, a part that is empty need not fit the others."""
    first = parts[0]
    are_columns = first.rank > 1 and all(part.shape == first.shape_with(-1, 1) for part in parts)
    if are_columns and first.element is i64 and axis in (-1, first.rank - 1) and not known.all_small(*parts):
        return Stacked([part.squeeze(-1) for part in parts], first.rank - 1)
    return known.concatenate([part for part in parts if part.size != 0 or part.shape[axis] != 0] or parts, axis)


@lowering.op("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    (n, c, h, w), b = x.shape, blocksize
    layouts = {"DCR": ([b, b, c // b**2], [0, 3, 4, 1, 5, 2]), "CRD": ([c // b**2, b, b], [0, 1, 4, 2, 5, 3])}
    channels, order = choice("mode", mode, layouts)
    return x.reshape([n, *channels, h, w]).transpose(order).reshape([n, c // b**2, h * b, w * b])


@lowering.op("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    (n, c, h, w), b = x.shape, blocksize
    order = choice("mode", mode, {"DCR": [0, 3, 5, 1, 2, 4], "CRD": [0, 1, 3, 5, 2, 4]})
    return x.reshape([n, c, h // b, b, w // b, b]).transpose(order).reshape([n, c * b * b, h // b, w // b])
