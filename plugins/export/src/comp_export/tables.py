"""An image's functions, constants and imports, as the structs of `c/program.h`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from comp_export.c_text import array, braces, string
from comp_export.imports import Imports
from comp_export.weights import Weights
from comp_hal_cpu.device.features import ARM_FEATURES, X86_FEATURES
from comp_hal_cpu.device.sources import code_of
from comp_vm.bytecode.image import Export, Image, Import
from comp_vm.custom_calls import attributes_of
from comp_vm.native import type_code
from comp_vm.signature import Slot

_WORDS_OF_TENSOR = "sizeof(CompTensor) / sizeof(int64_t)"


def tables(image: Image, symbol: str, imports: Imports, weights: Weights) -> str:
    """C that defines the `Program` called `symbol`, and what the routines of `host/` refer to."""
    lines = ['#include "program.h"', f"extern char {weights.symbol}[];"]
    for i, routine in enumerate(image.routines):
        fields = braces([f"comp_code_{i}", routine.registers, len(routine.results)])
        lines += [f"int32_t comp_code_{i}(Fiber *, Register *);", f"const Routine comp_routine_{i} = {fields};"]
    for i, declared in enumerate(image.imports):
        if declared.signature is not None:
            lines += _custom_call(f"comp_import_{i}", declared, imports, weights)
        elif declared.name != "cpu.load":
            lines.append(f"Site comp_import_{i} = {_site(declared)};")
    globals = ["{0}" if entry.value is None else _constant(entry.value, weights) for entry in image.globals]
    lines.append(f"Register comp_globals[] = {braces([*globals, '{0}'])};")

    needed = code.features if (code := code_of(image)) else ()
    features = [braces([string(name), *(X86_FEATURES | ARM_FEATURES)[name]]) for name in needed]
    program = [
        array("const Feature", [*features, "{0}"]),
        array("const Routine *const", [*[f"&comp_routine_{i}" for i in image.initializers], 0]),
        array("const Function", map(_function, image.public)),
        "comp_globals",
        len(globals),
    ]
    return "\n".join([*lines, f"const Program {symbol} = {braces(program)};"])


def _constant(value: np.ndarray, weights: Weights) -> str:
    start = weights.add(value)
    return f"{{(int64_t)({start}), &(Owner){{2, {start}, {value.nbytes}, READ_ONLY}}}}"


def _extents(shape: Sequence[int | None], dynamic: str = "DYNAMIC") -> list[object]:
    return [dynamic if extent is None else extent for extent in shape]


def _port(slot: Slot) -> str:
    shape = array("int64_t", [0, *_extents(slot.shape)]) + " + 1"
    bounds = array("int64_t", _extents(slot.bounds or [None] * len(slot.shape), "INT64_MAX"))
    kind = "DONATED" if slot.donated else "MEMREF" if slot.written else "READ_ONLY"
    return braces([0, slot.dtype.itemsize, len(slot.shape), shape, bounds, int(slot.kind == "scalar"), kind])


def _function(export: Export) -> str:
    signature = export.signature
    labels = [f"argument {i}" + f" ({slot.name})" * bool(slot.name) for i, slot in enumerate(signature.arguments)]
    labels += [f"result {i}" for i in range(len(signature.returned))]
    updates = [*[-1] * len(labels), *signature.updated]
    labels += [f"the update of {labels[i]}" for i in signature.updated]
    parameters = [
        braces([_port(slot), string(label), string(slot.dtype.name), slot.dtype.alignment, updated])
        for slot, label, updated in zip(signature.arguments + signature.results, labels, updates, strict=True)
    ]
    routine, counts = f"&comp_routine_{export.routine}", (len(signature.arguments), len(signature.results))
    return braces([string(export.name), routine, *counts, array("const Parameter", parameters)])


def _site(declared: Import) -> str:
    """The host code sets its kernel."""
    offsets = array("const int64_t", declared.config["offsets"])
    return braces(["&comp_threads", 0, offsets, declared.config.get("element_bytes", 0)])


def _tensor(data: str, dtype: np.dtype, shape: Sequence[int | None]) -> str:
    extents = array("const int64_t", _extents(shape))
    return braces([data, extents, string(dtype.name), len(shape), type_code(dtype), dtype.itemsize])


def _custom_call(symbol: str, declared: Import, imports: Imports, weights: Weights) -> Iterator[str]:
    assert declared.signature is not None
    arguments, results = declared.signature.arguments, declared.signature.results
    slots = arguments + results
    firsts = [sum(s.registers for s in side[:i]) for side in (arguments, results) for i in range(len(side))]
    words = [f"{len(slots)} * {_WORDS_OF_TENSOR} + {n}" for n in accumulate([len(s.shape) for s in slots], initial=0)]
    passages = [
        braces([_port(slot), _tensor("0", slot.dtype, slot.shape), _static_bytes(slot), first, extents])
        for slot, first, extents in zip(slots, firsts, words)
    ]
    attributes = [
        braces([string(name), _tensor(weights.add(value), value.dtype, value.shape)])
        for name, value in attributes_of(declared.config)
    ]
    function, counts = imports.custom_call(declared), map(len, (arguments, results, attributes))
    call = braces([0, 0, array("const CompAttribute", attributes), *counts, f"{function}_state", 0, "&comp_threads"])
    yield f"int32_t {function}(const CompCustomCall *);\nextern char {function}_state[];"
    site = braces([function, call, array("Passage", passages), words[-1]])
    yield f"const CustomImport {symbol} = {braces([string(declared.name), site])};"


def _static_bytes(slot: Slot) -> int:
    return -1 if None in slot.shape else slot.dtype.itemsize * math.prod(slot.shape)  # type: ignore[arg-type]
