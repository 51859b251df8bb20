"""Stacks of recurrent layers, each as one loop."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn
from comp_torch.rules.table import family

Layer = Callable[..., list[Tensor]]


def _lstm(x: Tensor, weights: Tensor, bias: Any, projection: Any, state: list[Tensor], reverse: bool) -> list[Tensor]:
    return nn.lstm(x + bias, weights, *state, projection=projection, reverse=reverse)


def _gru(x: Tensor, weights: Tensor, bias: Any, projection: Any, state: list[Tensor], reverse: bool) -> list[Tensor]:
    return nn.gru(x, weights, *state, bias=bias if isinstance(bias, Tensor) else None, reverse=reverse)


def _plain(activation: Callable[[Tensor], Tensor]) -> Layer:
    return lambda x, weights, bias, _, state, reverse: nn.rnn(
        x + bias, weights, *state, activations=[activation], reverse=reverse
    )


def _stack(layer: Layer, x: Tensor, initial: Any, parameters: list[Tensor], *options: Any) -> list[Tensor]:
    """Each direction of each layer has two matrices, then perhaps two biases, then perhaps a projection."""
    has_biases, depth, dropout, training, bidirectional, batch_first = options
    if dropout and training and depth > 1:
        raise t.refuse("takes no dropout between its layers")
    initial, directions = [initial] if isinstance(initial, Tensor) else initial, 1 + bidirectional
    count, finals = len(parameters) // (depth * directions), []
    x = nn.widened(x.move_axis(0, 1) if batch_first else x)
    for level in range(depth):
        outputs = []
        for number in range(level * directions, (level + 1) * directions):
            inward, recurrent, *rest = map(nn.widened, parameters[number * count : (number + 1) * count])
            biases, projection = rest[:2] if has_biases else (0, 0), rest[-1] if count % 2 else None
            state, reverse = [nn.widened(each[number]) for each in initial], number % directions == 1
            output, *final = layer(x @ inward.mT + biases[0], recurrent, biases[1], projection, state, reverse)
            outputs.append(output)
            finals.append(final)
        x = t.concatenate(outputs, -1)
    return [x.move_axis(0, 1) if batch_first else x, *map(t.stack, zip(*finals, strict=True))]


_LAYERS = {"lstm": _lstm, "gru": _gru, "rnn_tanh": _plain(t.tanh), "rnn_relu": _plain(lambda x: t.maximum(x, 0))}
family({f"{name}.input": partial(_stack, layer) for name, layer in _LAYERS.items()})
