"""ONNX input: a reader, a dialect, and its conversion to StableHLO."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from comp.errors import Error
from comp.hooks import DialectSpec, FormatSpec, PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("stablehlo",)

_LOCATION = b"\x0a\x08location\x12"


def require_package(what: str) -> None:
    if find_spec("onnx") is None:
        raise Error(f"{what}, which needs the package onnx", hint="pip install 'comp-compiler[onnx]'")


def _is_model(head: bytes) -> bool:
    """A protocol buffer has no magic number, but a model's starts with its IR version and then another field."""
    return re.match(rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]", head) is not None


def _read(data: bytes, registry: Any, filename: str) -> Any:
    require_package(f"{filename} is an ONNX model")
    from comp_onnx.reader.model import read

    return read(data, filename)


def _data_files(data: bytes, filename: str) -> set[Path]:
    """The values of the entries called `location`. A cached model is not parsed, so they are found in its bytes."""
    files, at = set(), 0
    while (at := data.find(_LOCATION, at) + len(_LOCATION)) >= len(_LOCATION):
        if size := re.match(rb"[\x80-\xff]?[\x01-\x7f]", data[at : at + 2]):
            length = sum((byte & 0x7F) << 7 * position for position, byte in enumerate(size[0]))
            files.add(Path(filename).parent / data[at + size.end() : at + size.end() + length].decode(errors="replace"))
    return files


@hookimpl
def comp_formats() -> list[FormatSpec]:
    return [FormatSpec("onnx", "An ONNX model.", matches=_is_model, read=_read, companions=_data_files)]


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("onnx", load="comp_onnx.dialect:onnx")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            "onnx-verify-supported",
            "Drop the nodes that no output needs, and list every operator and type that cannot be converted.",
            "comp_onnx.convert.support:run",
        ),
        PassSpec(
            "onnx-bind-defaults",
            "Make a constant of each input that has an initializer, unless `params` gives it.",
            "comp_onnx.convert.defaults:run",
        ),
        PassSpec(
            "onnx-to-stablehlo",
            "Convert ONNX operators to StableHLO, and their shape arithmetic to extents.",
            "comp_onnx.convert.function:run",
            after=("onnx-verify-supported", "stablehlo-export-functions"),
            removes=("onnx",),
        ),
    ]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
