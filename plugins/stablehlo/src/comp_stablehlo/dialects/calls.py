"""Ops whose meaning lies elsewhere: in a function of the module, or in code outside it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from comp.ir import (
    Attr,
    Bodies,
    DictAttr,
    FunctionType,
    MemRefType,
    Op,
    Operands,
    Results,
    ShapedType,
    TupleType,
    Type,
    attr,
    codecs,
)
from comp_stablehlo.dialects.attributes import LAYOUTS, Dims, OutputOperandAlias, tuple_of
from comp_stablehlo.dialects.base import ANY_OR_PER_AXIS, HloOp, types_of
from comp_stablehlo.dialects.types import stablehlo

TYPED_FFI = 4  # the `api_version` whose configuration is a dictionary
# These make and unmake buffers, so theirs alias nothing: (kinds of operands, kind of result).
_BUFFER_CALLS = {"CreateBuffer": ([], "memref"), "Pin": (["tensor"], "memref"), "Unpin": (["memref"], "tensor")}


@stablehlo.op("composite")
class Composite(HloOp):
    """A named operation that does what the function `decomposition` does."""

    inputs: Operands[Any]
    name: Attr[str]
    composite_attributes: Attr[DictAttr] = attr(default=DictAttr())
    decomposition: Attr[str] = attr(codec=codecs.SYMBOL)
    version: Attr[int] = attr(default=0, codec=codecs.I32)
    bodies: Bodies
    outputs: Results[Any]
    syntax = "$name $inputs {{($bodies)}} $attrs : $signature"

    def verify(self) -> None:
        self.require(
            re.fullmatch(r"[A-Za-z]\w*(\.[\w$]+)+", self.name), "needs a name like 'space.op', got {!r}", self.name
        )

    def verify_symbols(self, symbols: Mapping[str, Op]) -> None:
        function = symbols.get(self.decomposition)
        found = function.attrs.get("function_type") if function else None
        self.require(found, "refers to @{}, which is not a function of the module", self.decomposition)
        wanted = FunctionType(types_of(self.inputs), types_of(self.results))
        self.require(found is wanted, "has the type {}, but @{} has {}", wanted, self.decomposition, found)


def _leaves(type: Type, path: Dims = ()) -> dict[Dims, Type]:
    if not isinstance(type, TupleType):
        return {path: type}
    return {key: leaf for i, part in enumerate(type.elements) for key, leaf in _leaves(part, (*path, i)).items()}


@stablehlo.op("custom_call")
class CustomCall(HloOp):
    """Runs code that the compiler or a plugin knows by the name `target`."""

    inputs: Operands[Any]
    target: Attr[str] = attr("call_target_name")
    has_side_effect: Attr[bool] = attr(default=False)
    backend_config: Attr[str | DictAttr | None]
    api_version: Attr[int] = attr(default=1, codec=codecs.I32)
    called_computations: Attr[tuple[str, ...]] = attr(default=(), codec=tuple_of(codecs.SYMBOL))
    operand_layouts: Attr[tuple[Dims, ...] | None] = attr(codec=LAYOUTS)
    result_layouts: Attr[tuple[Dims, ...] | None] = attr(codec=LAYOUTS)
    output_operand_aliases: Attr[tuple[OutputOperandAlias, ...]] = attr(
        default=(), codec=tuple_of(codecs.instance_of(OutputOperandAlias, "an output_operand_alias"))
    )
    outputs: Results[Any]
    kinds = ANY_OR_PER_AXIS
    memoized = False
    syntax = "symbol($target)($inputs) $attrs : $signature"

    @property
    def config(self) -> DictAttr | str:
        """Its options, wherever the exporter put them."""
        found: DictAttr | str = self.attrs.get("mhlo.backend_config", self.backend_config) or DictAttr()
        return found

    def check(self) -> None:
        if self.backend_config is not None:
            typed = self.api_version == TYPED_FFI
            fits = isinstance(self.backend_config, DictAttr) == typed
            wanted = "dictionary" if typed else "string"
            self.require(fits, "needs a {} as backend_config with api_version {}", wanted, self.api_version)
        inputs, outputs = types_of(self.inputs), types_of(self.outputs)
        output: Any = outputs[0] if len(outputs) == 1 else TupleType(outputs)
        if self.operand_layouts is not None or self.result_layouts is not None:
            self._check_layouts("operand", self.operand_layouts, inputs)
            self._check_layouts("result", self.result_layouts, getattr(output, "elements", outputs))
        self._check_aliases(TupleType(inputs), output)
        if self.target in _BUFFER_CALLS:
            sources, result = _BUFFER_CALLS[self.target]
            kinds = [getattr(type, "keyword", None) for type in (*inputs, output)]
            fits = kinds == [*sources, result] and all(
                (t.shape, t.element) == (output.shape, output.element) for t in inputs
            )
            self.require(
                fits, "@{} must take {} and give a like {}", self.target, " ".join(sources) or "nothing", result
            )

    def _check_layouts(self, name: str, layouts: tuple[Dims, ...] | None, types: Sequence[Type]) -> None:
        if layouts is None:
            raise self.error("needs layouts for both operands and results, or for neither")
        self.need_length(f"{name}_layouts", layouts, len(types))
        for layout, type in zip(layouts, types, strict=True):
            rank = type.rank if isinstance(type, ShapedType) else 0
            fits = sorted(layout) == list(range(rank)) and not isinstance(type, TupleType)
            self.require(fits, "cannot give {} the layout {}", type, layout)

    def _check_aliases(self, inputs: Type, output: Type) -> None:
        def part(type: Any, path: Dims) -> Any:
            for step in path:
                self.require(0 <= step < len(getattr(type, "elements", ())), "aliases {}, which does not exist", path)
                type = type.elements[step]
            return type

        buffers: list[tuple[Dims, Dims]] = []
        for alias in self.output_operand_aliases:
            paths = (alias.operand_index, *alias.operand_tuple_indices), alias.output_tuple_indices
            source, target = part(inputs, paths[0]), part(output, paths[1])
            self.require(source is target, "cannot alias an operand {} with a result {}", source, target)
            buffers += [paths] * isinstance(source, MemRefType)
        sources, targets = {pair[0] for pair in buffers}, {pair[1] for pair in buffers}
        self.require(len(sources) == len(targets) == len(buffers), "aliases a buffer more than once")
        if self.target not in _BUFFER_CALLS:
            for path, leaf in _leaves(output).items():
                self.require(path in targets or not isinstance(leaf, MemRefType), "must alias its result {}", leaf)
