"""The custom call that runs another library's XLA FFI handler. Its call frame is laid out once, at load."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from comp.errors import Error
from comp.program import ArraySpec, CustomCall
from comp_jax import _native, elements
from comp_jax._native import Words
from comp_jax.calls import handlers
from comp_vm.custom_calls import NativeCode
from comp_vm.signature import Signature

BUFFER = 1
ARRAY, DICTIONARY, SCALAR, STRING = 1, 2, 3, 4


class HandlerCall(NativeCode):
    def bind(self, call: CustomCall, signature: Signature) -> Any:
        config, name = call.config, call.config["target"]
        if name not in handlers.registered:
            raise Error(f"no handler named '{name}' is registered", hint="import the library that calls jax.ffi")
        site = _native.HandlerSite(
            handlers.addresses(name),
            _buffers(signature.arguments, config["arguments"]),
            _buffers(signature.results, config["results"]),
            _attributes(config["attributes"]),
            Words(*(position for pair in config["aliases"] for position in pair)),
        )
        return NativeCode(self.function, lambda *_: site.state).bind(CustomCall(name, {}, call.results), signature)


call_handler = HandlerCall(_native.CALL_HANDLER)


def _struct(*fields: Any) -> Words:
    """It starts with its size, and no extension."""
    return Words(8 * (2 + len(fields)), 0, *fields)


def _buffers(slots: Sequence[ArraySpec], shapes: Sequence[Sequence[int] | None]) -> Words:
    """A handler sees the shape that JAX gave, whatever the order of the elements. A token has none."""
    buffers = [
        _struct(elements.FFI_TOKEN, 0, 0, 0)
        if shape is None
        else _struct(elements.FFI_NUMBERS[slot.dtype], 0, len(shape), Words(*shape))
        for slot, shape in zip(slots, shapes, strict=True)
    ]
    return _struct(len(buffers), np.full(len(buffers), BUFFER, np.int32), Words(*buffers))


def _attributes(attributes: Mapping[str, Any]) -> Words:
    names = sorted(attributes, key=str.encode)
    values = [_attribute(attributes[name]) for name in names]
    kinds = np.array([kind for kind, _ in values], np.int32)
    return _struct(len(names), kinds, Words(*map(_span, names)), Words(*(value for _, value in values)))


def _attribute(value: Any) -> tuple[int, Words]:
    if isinstance(value, dict):
        return DICTIONARY, _attributes(value)
    if isinstance(value, str):
        return STRING, _span(value)
    array = np.array(value, order="C")
    number = elements.FFI_NUMBERS[array.dtype]
    return (ARRAY, Words(number, array.size, array)) if array.ndim else (SCALAR, Words(number, array))


def _span(text: str) -> Words:
    data = text.encode(errors="surrogateescape")
    return Words(data, len(data))
