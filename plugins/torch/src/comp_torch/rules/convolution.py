"""Convolution and its gradients."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from comp_stablehlo import tensors as t
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors import Extent, Tensor, nn
from comp_torch.rules.promotion import computed_as
from comp_torch.rules.table import Out, rule


def window_of(rank: int, sizes: Any, strides: Any, padding: Any, dilations: Any = (1,)) -> nn.Window:
    """One number serves all dimensions."""
    sizes, strides, padding, dilations = (
        list(each) * rank if len(each) == 1 else each for each in (sizes, strides, padding, dilations)
    )
    return nn.Window.of(sizes, strides, dilations, padding)


def reaching(window: nn.Window, places: Sequence[Extent], image: Sequence[Extent]) -> nn.Window:
    """With the padding at the end that makes these places cover exactly this image."""
    geometry = zip(places, window.strides, window.spans, window.low, image, strict=True)
    return replace(window, high=tuple((count - 1) * step + span - low - n for count, step, span, low, n in geometry))


def _transposed(x: Tensor, kernel: Tensor, window: nn.Window, groups: int, image: Sequence[Extent]) -> Tensor:
    return nn.convolve_transposed(x, kernel, reaching(window, x.shape[2:], image), groups, computed_as(x.element))


@rule("convolution")
def convolution(x: Tensor, kernel: Tensor, bias: Tensor | None, *geometry: Any, out: Out) -> Tensor:
    strides, padding, dilations, transposed, _, groups = geometry
    window = window_of(x.rank - 2, kernel.shape[2:], strides, padding, dilations)
    if transposed:
        y = _transposed(x, kernel, window, groups, out.shape[2:])
    else:
        y = nn.convolve(x, kernel, window, groups, computed_as(x.element))
    return y if bias is None else y + nn.per_channel(bias, y)


def _kernel_gradient(x: Tensor, grad: Tensor, window: nn.Window, groups: int) -> Tensor:
    """A convolution of the input with the gradient, in which batch and channels change places."""
    window, spatial = reaching(window, grad.shape[2:], x.shape[2:]), tuple(range(2, x.rank))
    if not t.is_static(window.low + window.high):
        x, window = window.pad(x), window.unpadded
    return t.emit(
        hlo.Convolution,
        x,
        grad,
        shape=[grad.shape[1], x.shape[1] // groups, *window.sizes],
        element=computed_as(x.element),
        numbers=hlo.ConvNumbers(1, 0, spatial, 0, 1, spatial, 1, 0, spatial),
        feature_group_count=1,
        batch_group_count=groups,
        given_strides=window.dilations,
        given_rhs_dilation=window.strides,
        given_padding=tuple(zip(window.low, window.high, strict=True)),
    )


@rule("convolution_backward")
def convolution_backward(grad: Tensor, x: Tensor, kernel: Tensor, _: Any, *geometry: Any, outs: list[Out]) -> list[Any]:
    strides, padding, dilations, transposed, _, groups, wanted = geometry
    window = window_of(x.rank - 2, kernel.shape[2:], strides, padding, dilations)
    if transposed:
        of_x = nn.convolve(grad, kernel, reaching(window, x.shape[2:], grad.shape[2:]), groups, computed_as(x.element))
        of_kernel = _kernel_gradient(grad, x, window, groups)
    else:
        of_x, of_kernel = (
            _transposed(grad, kernel, window, groups, x.shape[2:]),
            _kernel_gradient(x, grad, window, groups),
        )
    gradients = [of_x, of_kernel, t.reduce_sum(nn.widened(grad), [0, *range(2, x.rank)])]
    # Some versions of PyTorch give the kernel's gradient whenever the bias's is wanted, and the other way round.
    given = wanted if sum(wanted) == len(outs) else [wanted[0], True, True]
    return [gradient for gradient, is_given in zip(gradients, given, strict=True) if is_given]
