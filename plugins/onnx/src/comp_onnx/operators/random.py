"""Random numbers. They follow the seed of the process, and not a node's `seed`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.ir import f32, i1
from comp_onnx.convert.table import Extents, lowering
from comp_onnx.operators.casts import element_of
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn


def _add_distribution(name: str, draw: Callable[..., Tensor]) -> None:
    @lowering.op(name, pure=False)
    def of_shape(*, shape: Extents, dtype: int = 1, seed: float = 0, **parameters: float) -> Tensor:
        return draw(shape, element_of(dtype), **parameters)

    @lowering.op(f"{name}Like", pure=False)
    def like(x: Tensor, *, dtype: int = 0, seed: float = 0, **parameters: float) -> Tensor:
        return draw(x.shape, element_of(dtype) if dtype else x.element, **parameters)


_add_distribution("RandomUniform", t.uniform)
_add_distribution("RandomNormal", lambda shape, element, mean=0, scale=1: t.normal(shape, element, mean, scale))


@lowering.op("Bernoulli", pure=False)
def bernoulli(p: Tensor, *, dtype: int = 0, seed: float = 0) -> Tensor:
    chance = nn.widened(p)
    return (t.uniform(p.shape, chance.element) < chance).to(element_of(dtype) if dtype else p.element)


@lowering.op("Multinomial", pure=False)
def multinomial(logits: Tensor, *, dtype: int = 6, sample_size: int = 1, seed: float = 0) -> Tensor:
    totals = t.cumsum(nn.softmax(nn.widened(logits)), 1)
    draws = t.uniform([logits.shape[0], sample_size], totals.element) * totals[:, -1:]
    return t.minimum(t.search_sorted(totals, draws, right=True), logits.shape[1] - 1).to(element_of(dtype))


@lowering.op("Dropout", pure=False)
def dropout(
    x: Tensor, ratio: Any = 0.5, training: Tensor | None = None, *, seed: int = 0, opset: int
) -> tuple[Tensor, Tensor]:
    if training is None or (training.known is not None and not training.known.any()):
        return x, x.like(1, i1 if opset >= 10 else x.element)
    lost = t.where(training.reshape([]), t.scalar(ratio, f32).reshape([]), 0)
    kept = t.uniform(x.shape, f32) >= lost
    return t.where(kept, x / (1 - lost).to(x.element), 0), kept
