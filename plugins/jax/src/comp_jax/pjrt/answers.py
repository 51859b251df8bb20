"""Answers for `Handle.answer`, in the forms that PJRT's functions have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp_jax._native import RELEASE_NOTHING, Words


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
