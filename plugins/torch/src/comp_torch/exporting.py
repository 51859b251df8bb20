"""`export`: a PyTorch module and its weights, as a program that runs without PyTorch."""

from __future__ import annotations

from os import PathLike
from typing import Any

import torch
from torch.export.graph_signature import OutputKind

import comp
from comp_stablehlo.formats.named import Export
from comp_torch.lowering import lower


def export(
    model: torch.nn.Module, *inputs: Any, dynamic_shapes: Any = None, path: str | PathLike[str] | None = None
) -> Export:
    """Export `model(*inputs)`, and save it if there is a `path`.

    Weights keep their names in `state_dict`. `dynamic_shapes` is that of `torch.export.export`.
    `main` takes the tensors among the inputs, and gives those of the result.
    """
    lowered = lower(model, inputs, dynamic_shapes)
    if changed := [spec.target for spec in lowered.outputs if spec.kind is not OutputKind.USER_OUTPUT]:
        raise comp.Error(
            f"the model changes {changed[0]} in place", hint="call model.eval(), or return the new value instead"
        )
    if path is not None:
        lowered.export.save(path)
    return lowered.export
