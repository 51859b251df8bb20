"""The backend "comp" of `torch.compile`, for inference: its results carry no gradients."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.export.graph_signature import OutputKind

from comp_stablehlo.formats.named import Export
from comp_torch.lowering import lower
from comp_torch.tensors import to_array, to_tensor

Runner = Callable[[Sequence[Any]], list[Any]]


def compile_graph(graph: torch.fx.GraphModule, examples: Any, options: Mapping[str, Any] | None = None) -> Any:
    """`options` go to `comp.compile`, but for `freeze`: the parameters become constants, which are packed once.

    A frozen graph is compiled again when a parameter is replaced, or changed other than through `.data`.
    """
    settings = dict(options or {})
    freeze = settings.pop("freeze", False)
    compiled: dict[Any, tuple[Any, Runner]] = {}

    def call(*arguments: Any) -> list[Any]:
        # Dynamo hands over dynamic extents as integers. Each set of them gets a static program of its own.
        frozen = {i: a for i, a in enumerate(arguments) if freeze and isinstance(a, torch.nn.Parameter)}
        key = (
            *[(a.shape, a.dtype) if isinstance(a, torch.Tensor) else a for a in arguments],
            *map(id, frozen.values()),
        )
        versions = [(parameter.data_ptr(), parameter._version) for parameter in frozen.values()]
        if key not in compiled or compiled[key][0] != versions:
            compiled[key] = versions, _compile(graph, arguments, frozen, settings)
        return compiled[key][1](arguments)

    return call


def _compile(graph: Any, examples: Sequence[Any], frozen: dict[int, Any], settings: dict[str, Any]) -> Runner:
    # Copies, so that the trace sees no aliasing that a later call might lack.
    lowered = lower(graph, [a.detach().clone() if isinstance(a, torch.Tensor) else a for a in examples])
    tensors = [i for i, example in enumerate(examples) if isinstance(example, torch.Tensor)]
    positions = dict(zip(lowered.inputs, tensors, strict=True))
    weights = lowered.export.weights | {name: to_array(frozen[i]) for name, i in positions.items() if i in frozen}
    main = Export(lowered.export.module, weights).compile(**settings)["main"]

    def run(arguments: Sequence[Any]) -> list[Any]:
        given = main(*[to_array(arguments[i]) for i in tensors if i not in frozen])
        computed, results = map(to_tensor, given if isinstance(given, tuple) else [given]), []
        for position, spec in enumerate(lowered.outputs):
            value = lowered.constants[position] if position in lowered.constants else next(computed)
            if spec.kind is OutputKind.USER_OUTPUT:
                results.append(value)
            else:
                arguments[positions[spec.target]].detach().copy_(value)
        return results

    return run
