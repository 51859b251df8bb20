"""The part of ONNX Runtime's Python interface that programs use to run a model."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from comp.errors import Error, unknown
from comp_onnx.model import Model

_PROVIDER = "CPUExecutionProvider"

GraphOptimizationLevel = IntEnum(
    "GraphOptimizationLevel",
    {
        "ORT_DISABLE_ALL": 0,
        "ORT_ENABLE_BASIC": 1,
        "ORT_ENABLE_EXTENDED": 2,
        "ORT_ENABLE_LAYOUT": 3,
        "ORT_ENABLE_ALL": 99,
    },
)
ExecutionMode = IntEnum("ExecutionMode", {"ORT_SEQUENTIAL": 0, "ORT_PARALLEL": 1})


class SessionOptions:
    """Takes any setting, and none has an effect. `COMP_THREADS` sets the number of threads."""

    def add_session_config_entry(self, key: str, value: str) -> None:
        pass


class RunOptions:
    """Takes any setting, and none has an effect."""


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. An extent of `shape` is a number, a name, or None."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def get_available_providers() -> list[str]:
    return [_PROVIDER]


class InferenceSession:
    """A compiled model. ONNX Runtime's own arguments are accepted, and other keywords go to `comp.compile`."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        disabled_optimizers: Any = None,
        enable_fallback: Any = None,
        read_config_from_model: Any = None,
        **options: Any,
    ) -> None:
        if not isinstance(path_or_bytes, (str, bytes, os.PathLike)):
            raise Error(f"a model must be a path or bytes, got {type(path_or_bytes).__name__}")
        self._options = sess_options or SessionOptions()
        self._model = Model(path_or_bytes if isinstance(path_or_bytes, bytes) else Path(path_or_bytes), **options)
        self._types = {each.name: each.type for each in (*self.get_inputs(), *self.get_overridable_initializers())}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Any]:
        """The outputs of these names, or all of them."""
        names = self._model.outputs
        for name in set(output_names or ()).difference(names):
            raise unknown("output", name, names)
        results = self._model.run({name: self._array(name, value) for name, value in input_feed.items()})
        return [results[names.index(name)] for name in output_names] if output_names else results

    def _array(self, name: str, value: Any) -> Any:
        """A list has no type of its own, so it takes its input's."""
        if not isinstance(value, (list, tuple)) or name not in self._types:
            return value
        element = self._types[name].rstrip(")").rpartition("(")[2]
        try:
            return np.array(value, "float32" if element == "float" else element)
        except (TypeError, ValueError, OverflowError) as cause:
            raise Error(f"the input '{name}' must be a {self._types[name]}: {cause}") from None

    def get_inputs(self) -> list[NodeArg]:
        return self._described("inputs")

    def get_outputs(self) -> list[NodeArg]:
        return self._described("outputs")

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._described("defaults")

    def _described(self, group: str) -> list[NodeArg]:
        return [NodeArg(each["name"], each["type"], list(each["shape"])) for each in self._model.description[group]]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._model.description["metadata"])

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def get_session_options(self) -> Any:
        return self._options
