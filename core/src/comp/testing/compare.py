"""Runs one program on several targets, so that each checks the others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from comp.compare.mismatch import first_mismatch
from comp.driver.api import Source, compile
from comp.files.arguments import RANDOM, read_arguments
from comp.program import as_tuple


def assert_close(actual: Any, expected: Any, rtol: float | None = None, atol: float | None = None) -> None:
    """Equal shapes, types and integers; floats within a tolerance that by default follows their precision."""
    actual, expected = as_tuple(actual), as_tuple(expected)
    assert len(actual) == len(expected), f"{len(actual)} results against {len(expected)}"
    for position, pair in enumerate(zip(actual, expected, strict=True)):
        if mismatch := first_mismatch(*pair, rtol, atol):
            raise AssertionError(f"result {position} differs: {mismatch}")


def compare_targets(
    source: Source,
    arguments: Sequence[Any] | None = None,
    *,
    targets: Sequence[str] = ("cpu", "vmla"),
    function: str = "main",
    rtol: float | None = None,
    atol: float | None = None,
    **options: Any,
) -> Any:
    """Assert that all targets agree with the first, and return its results.

    Without `arguments`, they are random. `options` go to `comp.compile`.
    """
    functions = [compile(source, target, **options)[function] for target in targets]
    if arguments is None:
        arguments = read_arguments([RANDOM], functions[0].parameters)
    first, *others = (entry(*map(np.array, arguments)) for entry in functions)
    for target, results in zip(targets[1:], others, strict=True):
        try:
            assert_close(first, results, rtol, atol)
        except AssertionError as failure:
            raise AssertionError(f"{targets[0]} against {target}: {failure}") from None
    return first
