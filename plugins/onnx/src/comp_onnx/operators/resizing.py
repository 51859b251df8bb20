"""`Resize`, and the `Upsample` that it replaced."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

from comp.ir import f32, f64, i64
from comp_onnx.convert.known import Known
from comp_onnx.convert.table import Extents, Ints, as_tensor, choice, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn

Scale: TypeAlias = "float | Tensor"

_ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "floor": t.floor,
    "ceil": t.ceil,
    "round_prefer_floor": lambda at: t.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: t.floor(at + 0.5),
}
_ALIGNMENTS = {
    **dict.fromkeys(("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn"), "edges"),
    **dict.fromkeys(("align_corners", "tf_crop_and_resize"), "corners"),
    "asymmetric": "start",
}
# With these, enlarging by a whole factor repeats each element.
_REPEATING = {("asymmetric", "floor"), ("half_pixel", "round_prefer_floor"), ("half_pixel", "round_prefer_ceil")}


@lowering.op("Upsample", "Resize")
def upsample(x: Tensor, scales: Tensor | Sequence[float], *, mode: str = "nearest") -> Tensor:
    rules: Any = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return resize(x, None, as_tensor(scales, f32), mode=mode.removeprefix("bi"), **rules)


@lowering.op("Resize", since=11)
def resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Extents = (),
    *,
    axes: Ints = (),
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    keep_aspect_ratio_policy: str = "stretch",
    cubic_coeff_a: float = -0.75,
    antialias: int = 0,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
) -> Tensor:
    dims, transform = [x.axis(axis) for axis in axes or range(x.rank)], coordinate_transformation_mode
    filter = choice("mode", mode, {"nearest": None, "linear": nn.LINEAR, "cubic": nn.cubic(cubic_coeff_a)})
    y = x if filter is None else nn.widened(x) if x.is_a(t.FLOAT) else x.to(f32)
    crops = transform == "tf_crop_and_resize" and roi is not None and roi.size != 0
    targets = _targets([x.shape[d] for d in dims], scales, sizes, keep_aspect_ratio_policy)
    for i, (axis, (new, scale)) in enumerate(zip(dims, targets, strict=True)):
        old = x.shape[axis]
        if new == old and not crops and scale in (None, 1):
            continue
        factor = new // old if scale is None and old != 0 and new // old * old == new else scale
        if (
            not filter
            and (transform, nearest_mode) in _REPEATING
            and isinstance(factor, (int, float))
            and factor % 1 == 0
        ):
            y = t.repeat(y, int(factor), axis)
            continue
        at = _positions(old, new, scale, transform, (roi[i], roi[len(dims) + i]) if roi is not None and crops else None)
        if filter is None:
            y = t.take(y, t.clamp(choice("nearest_mode", nearest_mode, _ROUNDINGS)(at), 0, old - 1).to(i64), axis)
        else:
            y = nn.interpolate(
                y, axis, at, filter, _stretch(old, new, scale) if antialias else 1, bool(exclude_outside)
            )
        if crops:
            y = t.where(((at < 0) | (at > old - 1)).broadcast_to(y.shape, [axis]), extrapolation_value, y)
    return (y if y.element is x.element or x.is_a(t.FLOAT) else t.clamp(t.rint(y), *t.value_range(x.element))).to(
        x.element
    )


def _targets(old: Extents, scales: Tensor | None, sizes: Extents, policy: str) -> list[tuple[Extent, Scale | None]]:
    """Each new extent, and the scale if that is not just new / old."""
    if not sizes:
        if scales is None or scales.size == 0:
            raise t.refuse("needs scales or sizes")
        given: Any = [scales[i].to(f64) for i in range(len(old))] if scales.known is None else scales.known.tolist()
        return [(_scaled(n, scale), scale) for n, scale in zip(old, given, strict=True)]
    pick = choice(
        "keep_aspect_ratio_policy", policy, {"stretch": None, "not_larger": t.minimum, "not_smaller": t.maximum}
    )
    if pick is None:
        return [(new, None) for new in sizes]
    scale = reduce(pick, [t.scalar(new, f64) / n for new, n in zip(sizes, old, strict=True)])
    return [(t.as_extent(t.floor(scale * n + 0.5)), scale) for n in old]


def _scaled(extent: Extent, scale: Scale) -> Extent:
    """floor(extent * scale). The product is rounded as an f32 first, so that 10 * 0.7 is 7."""
    if isinstance(scale, float):
        if not 0 < scale < math.inf:
            raise t.refuse(f"needs positive scales, got {scale}")
        if isinstance(extent, int):
            return int(Known(extent * scale, f32).array)
        if (exact := Fraction(scale)).denominator <= 64:
            return extent * exact.numerator // exact.denominator
    return t.larger(t.as_extent(t.floor((t.scalar(extent, f64) * scale).to(f32))), 0)


def _positions(
    old: Extent, new: Extent, scale: Scale | None, transform: str, roi: tuple[Tensor, Tensor] | None
) -> Tensor:
    at = nn.source_positions(old, new, choice("coordinate_transformation_mode", transform, _ALIGNMENTS), scale)
    is_single = t.scalar(new).equals(1)
    if roi is not None:
        start, end = (each.to(f64) for each in roi)
        return t.where(is_single, (start + end) / 2 * (old - 1), start * (old - 1) + at * (end - start))
    if transform == "half_pixel_symmetric" and scale is not None:
        return at + (old - t.scalar(new, f64) / scale) / 2
    if transform == "pytorch_half_pixel":
        return t.where(is_single, 0, at)
    return at + 0.5 if transform == "tf_half_pixel_for_nn" else at


def _stretch(old: Extent, new: Extent, scale: Scale | None) -> Scale:
    if scale is None:
        scale = new / old if isinstance(old, int) and isinstance(new, int) else t.scalar(new, f64) / old
    return t.maximum(1 / scale, 1) if isinstance(scale, Tensor) else max(1 / scale, 1)
