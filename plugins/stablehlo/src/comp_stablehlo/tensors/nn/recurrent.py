"""Recurrent layers, in one direction each.

`inputs` is [time, batch, gates * hidden], already multiplied by its weights and with its bias: that is one large
product, outside the loop. `weights` is the recurrence's [gates * hidden, hidden]. Each layer gives the hidden state at
every step, and then its final states. Past its entry of `lengths`, a sequence keeps its state and gives zeros.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from comp.ir import i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor

Activation = Callable[[Tensor], Tensor]


def _recur(
    cell: Callable[..., list[Tensor]], inputs: Tensor, state: Sequence[Tensor], lengths: Tensor | None, reverse: bool
) -> list[Tensor]:
    steps = inputs.shape[0]

    def step(turn: Tensor, outputs: Tensor, *old: Tensor) -> list[Tensor]:
        now = steps - 1 - turn if reverse else turn
        new = cell(t.row_at(inputs, now), *old)
        output = new[0]
        if lengths is not None:
            live = (now < lengths.to(i64))[:, None]
            output, new = t.where(live, output, 0), [t.where(live, *pair) for pair in zip(new, old, strict=True)]
        return [t.overwrite(outputs, output[None], [now, 0, 0]), *new]

    return t.for_loop(steps, step, [t.full([steps, *state[0].shape], 0, inputs.element), *state])


def _gates(x: Tensor, order: str) -> dict[str, Tensor]:
    return dict(zip(order, t.split(x, [x.shape[-1] // len(order)] * len(order), -1), strict=True))


def rnn(
    inputs: Tensor,
    weights: Tensor,
    hidden: Tensor,
    *,
    activations: Sequence[Activation] = (t.tanh,),
    lengths: Tensor | None = None,
    reverse: bool = False,
) -> list[Tensor]:
    (f,) = activations
    return _recur(lambda x, h: [f(x + h @ weights.mT)], inputs, [hidden], lengths, reverse)


def gru(
    inputs: Tensor,
    weights: Tensor,
    hidden: Tensor,
    *,
    bias: Tensor | None = None,
    order: str = "rzn",
    reset_first: bool = False,
    activations: Sequence[Activation] = (t.sigmoid, t.tanh),
    lengths: Tensor | None = None,
    reverse: bool = False,
) -> list[Tensor]:
    """The gates are r (reset), z (update) and n (new), which is last. `bias` is the recurrence's own.

    With `reset_first`, the state is reset before it is multiplied by the weights, and not after.
    """
    f, g = activations
    size = hidden.shape[-1]

    def recurrence(h: Tensor, rows: slice) -> Tensor:
        return h @ weights[rows].mT if bias is None else h @ weights[rows].mT + bias[rows]

    def cell(x: Tensor, h: Tensor) -> list[Tensor]:
        given, count = _gates(x, order), 2 if reset_first else 3
        own = _gates(recurrence(h, slice(count * size)), order[:count])
        r, z = f(given["r"] + own["r"]), f(given["z"] + own["z"])
        n = g(given["n"] + (recurrence(r * h, slice(2 * size, None)) if reset_first else r * own["n"]))
        return [(1 - z) * n + z * h]

    return _recur(cell, inputs, [hidden], lengths, reverse)


def lstm(
    inputs: Tensor,
    weights: Tensor | Activation,
    hidden: Tensor,
    memory: Tensor,
    *,
    order: str = "ifgo",
    peepholes: Tensor | None = None,
    coupled: bool = False,
    projection: Tensor | None = None,
    activations: Sequence[Activation] = (t.sigmoid, t.tanh, t.tanh),
    lengths: Tensor | None = None,
    reverse: bool = False,
) -> list[Tensor]:
    """The gates are i (input), f (forget), g (candidate) and o (output). `peepholes` has all but g, in that order.

    If they are `coupled`, f is 1 - i. `projection` is [outputs, hidden]. `weights` may be what multiplies by them.
    """
    gate, candidate, squash = activations
    peeps = {} if peepholes is None else _gates(peepholes, order.replace("g", ""))

    def cell(x: Tensor, h: Tensor, c: Tensor) -> list[Tensor]:
        sums = _gates(x + (h @ weights.mT if isinstance(weights, Tensor) else weights(h)), order)

        def opened(name: str, c: Tensor) -> Tensor:
            return gate(sums[name] + peeps[name] * c if peeps else sums[name])

        i = opened("i", c)
        c = (1 - i if coupled else opened("f", c)) * c + i * candidate(sums["g"])
        h = opened("o", c) * squash(c)
        return [h if projection is None else h @ projection.mT, c]

    return _recur(cell, inputs, [hidden, memory], lengths, reverse)
