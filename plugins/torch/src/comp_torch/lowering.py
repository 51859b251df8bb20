"""From a module to StableHLO, through `torch.export` and torch-mlir, with the weights as arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export.graph_signature import InputKind
from torch_mlir import fx
from torch_mlir.compiler_utils import TorchMlirCompilerError

import comp
from comp_stablehlo.formats.named import Export
from comp_torch.decompositions import decompositions
from comp_torch.tensors import to_array


@dataclass(frozen=True)
class Lowered:
    """`outputs` has PyTorch's spec of each output, and `constants` the positions of those that are no tensor."""

    export: Export
    inputs: list[str]
    outputs: list[Any]
    constants: dict[int, Any]


def lower(module: torch.nn.Module, inputs: Sequence[Any], dynamic_shapes: Any = None) -> Lowered:
    with torch.no_grad():
        program = torch.export.export(module, tuple(inputs), dynamic_shapes=dynamic_shapes)
        program = program.run_decompositions(decompositions())
    graph, state = program.graph_module.graph, {**program.state_dict, **program.constants}

    weights, names = {}, []
    for node, spec in zip(graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True):
        if spec.kind is InputKind.USER_INPUT and isinstance(node.meta["val"], torch.Tensor):
            names.append(node.name)
        elif node.users:
            weights[spec.target] = to_array(state[spec.target])
        else:  # An unused or tied weight, or a Python value that the trace has fixed.
            graph.erase_node(node)
    end = graph.output_node()
    constants = {i: value for i, value in enumerate(end.args[0]) if not isinstance(value, torch.fx.Node)}
    end.args = (tuple(value for i, value in enumerate(end.args[0]) if i not in constants),)

    try:
        text = str(fx.stateless_fx_import(program.graph_module, output_type="stablehlo"))
    except (TorchMlirCompilerError, NotImplementedError) as error:
        lines = str(error).splitlines() or [type(error).__name__]
        cause = next((line.partition("error: ")[2] for line in lines if "error: " in line), lines[0])
        if cause.endswith(":"):  # MLIR has printed them itself.
            cause = "its diagnostics are above, on standard error"
        raise comp.Error(f"torch-mlir cannot turn this model into StableHLO: {cause[:300]}") from error
    return Lowered(Export.of(text, weights, names), names, list(program.graph_signature.output_specs), constants)
