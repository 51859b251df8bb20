"""The backend "comp" of `torch.compile`. AOTAutograd gives it functional graphs, forward and backward."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node

from comp.errors import unknown
from comp_torch.compiling.partition import partitioned
from comp_torch.compiling.segments import Settings
from comp_torch.fx.decompositions import decompositions

MODES = ("default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs", "lite")
"""They tune Inductor. comp has one way to compile, which serves them all."""


def compile_graph(
    graph: GraphModule, examples: Sequence[Any], options: Mapping[str, Any] | None = None, mode: str = "default"
) -> Any:
    """`options` go to `comp.compile`, but for `freeze`: in inference the weights become constants, packed once.

    A frozen graph is compiled again when a weight is replaced, or changed in a way that a `Snapshot` sees.
    """
    if mode not in MODES:
        raise unknown("mode", mode, MODES)
    settings = dict(options or {})
    freeze = settings.pop("freeze", False)

    def for_training(module: GraphModule, examples: Any) -> Any:
        return make_boxed_func(partitioned(module, Settings(settings)).forward)

    def for_inference(module: GraphModule, examples: Any) -> Any:
        return make_boxed_func(partitioned(module, Settings(settings, _weights(module) if freeze else ())).forward)

    backend = aot_autograd(
        fw_compiler=for_training,
        inference_compiler=for_inference,
        decompositions=dict(decompositions()),
        partition_fn=min_cut_rematerialization_partition,
        keep_inference_input_mutations=True,
    )
    return backend(graph, examples)


def _weights(module: GraphModule) -> set[Node]:
    """The parameters and buffers that the graph does not change."""
    places = module.graph.find_nodes(op="placeholder")
    changed = {
        node.args[0] for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
    }
    return {places[i] for i in torch._guards.TracingContext.get().fw_metadata.static_input_indices} - changed
