"""`export`: a PyTorch module and its weights, as a program that runs without PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike
from typing import Any

import torch
from torch.export import ExportedProgram

from comp.errors import Error
from comp.rewrite import erase_dead
from comp_stablehlo.formats.named import Export
from comp_torch.aten import to_stablehlo
from comp_torch.fx.exported import read_exported
from comp_torch.fx.objects import seeing_through


def export(
    model: torch.nn.Module | ExportedProgram,
    *inputs: Any,
    dynamic_shapes: Any = None,
    path: str | PathLike[str] | None = None,
    **keywords: Any,
) -> Export:
    """Export `model(*inputs, **keywords)`, or a program that `torch.export` has made, and save it if there is a `path`.

    Weights keep their names in `state_dict`. `dynamic_shapes` is that of `torch.export.export`.
    `main` takes the tensors among the inputs and then the `state`, and gives the tensors of the result. It changes in
    place what the model does.
    """
    if not isinstance(model, ExportedProgram):
        module = model if isinstance(model, torch.nn.Module) else _Function(model)
        with torch.no_grad(), seeing_through(module, (inputs, keywords)):
            model = torch.export.export(module, inputs, keywords, dynamic_shapes=dynamic_shapes, strict=False)
            exported = read_exported(model)
    elif inputs or keywords or dynamic_shapes is not None:
        raise Error("an ExportedProgram has its inputs and their shapes already")
    else:
        exported = read_exported(model)
    to_stablehlo.run(exported.module)
    erase_dead(exported.module)
    if path is not None:
        exported.save(path)
    return exported


class _Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.forward = function
