"""A program with its weights by name: what the front doors of JAX and PyTorch export."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

import comp
from comp.files import replacing
from comp.files.arrays import write_arrays
from comp.ir import DictAttr, Module, Op, symbols
from comp.program import Program
from comp_stablehlo.prepare.exports import bind

ARGUMENT_NAME = "jax.arg_info"


def name_arguments(function: Op, names: Sequence[str | None]) -> None:
    """Give each argument the name that `params` binds it by. None leaves one as it is."""
    if any(names):
        described = function.attrs.get("arg_attrs") or [DictAttr()] * len(names)
        function.attrs["arg_attrs"] = tuple(
            DictAttr(attrs | {ARGUMENT_NAME: name}) if name else attrs
            for name, attrs in zip(names, described, strict=True)
        )


@dataclass(frozen=True)
class Export:
    """A module whose `main` takes the weights, by name, then the inputs, and then any `state`.

    The state is what a model changes from call to call. These arrays are its start, and `main` updates them in place.
    """

    module: Module
    weights: dict[str, np.ndarray[Any, Any]]
    state: dict[str, np.ndarray[Any, Any]] = field(default_factory=dict)

    @staticmethod
    def of(source: str | bytes, weights: dict[str, Any], inputs: Sequence[str | None]) -> Export:
        module = comp.parse(source)
        name_arguments(symbols(module)["main"], [*weights, *inputs])
        return Export(module, weights)

    def bound(self) -> Module:
        """A module that holds the weights as constants."""
        module = self.module.clone({})
        function: Any = symbols(module)["main"]
        bind(function, self.weights)
        return module

    def compile(self, target: str | None = None, **options: Any) -> Program:
        """`comp.compile` with the weights bound, so that `main` takes only the inputs."""
        return comp.compile(self.module, target, params=self.weights, **options)

    def save(self, path: str | PathLike[str]) -> None:
        """A `.comp` path gets the compiled program. Any other gets the text, with `.safetensors` beside it.

        Any state goes beside either, as `.state.npz`.
        """
        path = Path(path)
        if self.state:
            write_arrays(path.with_suffix(".state.npz"), self.state)
        if path.suffix == ".comp":
            self.compile().save(path)
            return
        import safetensors.numpy  # Every reader of bytecode imports this module.

        dense = {name: np.asarray(array, order="C") for name, array in self.weights.items()}
        weights = path.with_suffix(".safetensors")
        if weights == path:
            raise comp.Error(f"{path} would hold both the program and its weights", hint="name an .mlir or .comp file")
        # Neither file is replaced until both are written.
        with replacing(path) as text:
            text.write_text(f"{self.module}\n", encoding="utf-8")
            with replacing(weights) as tensors:
                try:
                    safetensors.numpy.save_file(dense, tensors)
                except safetensors.SafetensorError as cause:
                    raise comp.Error(f"cannot write {weights}: {cause}") from None
