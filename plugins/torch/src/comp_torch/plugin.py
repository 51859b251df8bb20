"""PyTorch as an input: the dialect `aten`, its pipelines, and the files of `torch.export.save`."""

from __future__ import annotations

from pathlib import Path

from comp.hooks import DialectSpec, FormatSpec, PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("stablehlo",)


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("aten", "comp_torch.aten.dialect:aten")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    summary = "Convert PyTorch's operators to StableHLO."
    return [PassSpec("aten-to-stablehlo", summary, run="comp_torch.aten.to_stablehlo:run", removes=("aten",))]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]


@hookimpl
def comp_formats() -> list[FormatSpec]:
    summary = "What torch.export.save writes. Loading one can run code."
    return [FormatSpec("pt2", summary, "comp_torch.pt2:matches", "comp_torch.pt2:read")]
