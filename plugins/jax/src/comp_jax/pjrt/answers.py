"""Answers for `Handle.answer`, in the forms that PJRT's functions have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from comp_jax._native import RELEASE_NOTHING, Words

_INT64_LIST, _FLOAT = 2, 3
_NAMED_VALUE_BYTES = 56


def text(value: str) -> tuple[bytes, int]:
    data = value.encode()
    return data, len(data)


def listed(items: Sequence[Any]) -> tuple[Words, int]:
    return Words(*items), len(items)


def strings(items: Sequence[bytes]) -> tuple[int, Words, Words]:
    return len(items), Words(*items), Words(*map(len, items))


def message(data: bytes) -> tuple[bytes, int, int, int]:
    """A protocol buffer, with its owner and deleter. The handle keeps it, so there is nothing to delete."""
    return data, len(data), 0, RELEASE_NOTHING


def named_values(values: Mapping[str, float | tuple[int, ...]]) -> tuple[int, Words]:
    """An array of `PJRT_NamedValue`."""
    words: list[Any] = []
    for name, value in values.items():
        typed = (_INT64_LIST, *listed(value)) if isinstance(value, tuple) else (_FLOAT, _float_bits(value), 1)
        words += [_NAMED_VALUE_BYTES, 0, *text(name), *typed]
    return len(values), Words(*words)


def _float_bits(value: float) -> int:
    return int(np.float32(value).view(np.uint32))
