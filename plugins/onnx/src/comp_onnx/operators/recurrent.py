"""`RNN`, `GRU` and `LSTM`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from comp_onnx.convert.table import choice, lowering
from comp_onnx.operators.activations import BY_NAME
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn

Layer = Callable[..., list[Tensor]]
"""Gets a direction's number, its initial states, and the keywords that all of `nn`'s recurrent layers have."""

_REVERSED = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


def run_directions(
    layer: Layer,
    x: Tensor,
    size: t.Extent,
    lengths: Tensor | None,
    initial: Sequence[Tensor | None],
    usual: Sequence[str],
    *,
    direction: str = "forward",
    layout: int = 0,
    hidden_size: int | None = None,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
) -> tuple[Tensor, ...]:
    reverses = choice("direction", direction, _REVERSED)
    t.require_equal(hidden_size or size, size, "has a hidden_size of {0}, but weights for {1}")
    x = x.move_axis(1, 0) if layout else x
    functions = list(_activations(activations or [*usual] * len(reverses), activation_alpha, activation_beta, clip))
    results = []
    for d, reverse in enumerate(reverses):
        states = [
            t.full([x.shape[1], size], 0, x.element) if s is None else s[:, d] if layout else s[d] for s in initial
        ]
        own = functions[d * len(usual) : (d + 1) * len(usual)]
        results.append(layer(d, x, *states, activations=own, lengths=lengths, reverse=reverse))
    outputs, *finals = zip(*results, strict=True)
    y = t.stack(outputs, 1)
    return y.move_axis(2, 0) if layout else y, *(t.stack(states, layout) for states in finals)


def _activations(
    names: Sequence[str], alphas: Sequence[float], betas: Sequence[float], clip: float | None
) -> Iterator[Callable[[Tensor], Tensor]]:
    """Each function that has an alpha or a beta takes the next of its list."""
    lists = [list(alphas), list(betas)]
    for name in names:
        function, parameters = choice("activations", name.lower(), BY_NAME)
        bound = partial(function, **{key: given.pop(0) for key, given in zip(parameters, lists) if given})
        yield bound if clip is None else partial(lambda f, x: f(t.clamp(x, -clip, clip)), bound)


def _halves(bias: Tensor) -> list[Tensor]:
    return t.split(bias, [bias.shape[0] // 2] * 2)


def with_biases(projected: Tensor, b: Tensor | None, d: int) -> Tensor:
    """With the input's bias and the recurrence's."""
    return projected if b is None else projected + t.reduce_sum(b[d].reshape([2, b.shape[1] // 2]), 0)


@lowering.op("RNN")
def rnn(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    **how: Any,
) -> tuple[Tensor, ...]:
    def layer(d: int, x: Tensor, h: Tensor, **shared: Any) -> list[Tensor]:
        return nn.rnn(with_biases(x @ w[d].mT, b, d), r[d], h, **shared)

    return run_directions(layer, x, r.shape[2], lengths, [h], ["Tanh"], **how)


@lowering.op("GRU")
def gru(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    *,
    linear_before_reset: int = 0,
    **how: Any,
) -> tuple[Tensor, ...]:
    def layer(d: int, x: Tensor, h: Tensor, **shared: Any) -> list[Tensor]:
        given, own = (None, None) if b is None else _halves(b[d])
        inputs = x @ w[d].mT if given is None else x @ w[d].mT + given
        return nn.gru(inputs, r[d], h, bias=own, order="zrn", reset_first=not linear_before_reset, **shared)

    return run_directions(layer, x, r.shape[2], lengths, [h], ["Sigmoid", "Tanh"], **how)


@lowering.op("LSTM")
def lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    c: Tensor | None = None,
    p: Tensor | None = None,
    *,
    input_forget: int = 0,
    **how: Any,
) -> tuple[Tensor, ...]:
    def layer(d: int, x: Tensor, h: Tensor, c: Tensor, **shared: Any) -> list[Tensor]:
        inputs, peepholes = with_biases(x @ w[d].mT, b, d), None if p is None else p[d]
        return nn.lstm(inputs, r[d], h, c, order="iofg", peepholes=peepholes, coupled=bool(input_forget), **shared)

    return run_directions(layer, x, r.shape[2], lengths, [h, c], ["Sigmoid", "Tanh", "Tanh"], **how)
