"""JAX names a callback by its position in a list, which it hands over with each execution."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

callbacks: ContextVar[Sequence[Callable[..., Any]]] = ContextVar("callbacks", default=())
