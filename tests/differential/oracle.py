"""Runs a program in several ways, and says how they disagree."""

import math
import re
import traceback
from contextlib import nullcontext
from dataclasses import dataclass
from unittest.mock import patch

import ml_dtypes
import numpy as np

import comp
from comp.program import as_tuple
from comp_linalg.costs import CostModel

from .program import ANYTHING, DTYPE, epsilon, is_inexact

# Twice the error that either target's transcendentals may have, and some for rounding.
TRANSCENDENTAL_ULPS = 8

# With these, small programs take the paths that the cost model keeps for big ones.
_EAGER = {
    "least_contraction": 64,
    "least_prefetched_bytes": 1,
    "least_streamed_rows": 2,
    "least_chained_elements": 8,
    "least_skipping_panels": 1,
    "least_skipping_steps": 8,
    "most_live_sixteenths": 16,
    "l2_room": 2048,
}
LOW_THRESHOLDS = {
    1: _EAGER,
    2: _EAGER | {"least_narrowed_weights": 1, "least_packed_weights": 1, "most_narrowing_rows": 1000},
}


@dataclass(frozen=True)
class Options:
    target: str = "cpu"
    cpu: str | None = None
    guard_pages: bool = False
    donate: bool = False
    thresholds: int = 0  # a key of LOW_THRESHOLDS


@dataclass(frozen=True)
class Failure:
    kind: str  # alike for failures that may have one cause
    detail: str = ""


def same_bits(first, second):
    return all(a.tobytes() == b.tobytes() for a, b in zip(first, second, strict=True))


def run(program, target, donate=False, **settings):
    main = comp.compile(str(program), target, donate=donate and range(len(program.inputs)), **settings)["main"]
    calls = []
    for _ in range(1 if target == "vmla" else 2):
        inputs = [array.copy() for array in program.inputs]
        calls.append(as_tuple(main(*inputs)))
        assert donate or same_bits(inputs, program.inputs), "an argument changed"
    assert same_bits(calls[0], calls[-1]), "a second call gave other results"
    return calls[0]


def agreement(value, actual, expected):
    if not is_inexact(value.element):
        return actual == expected
    a, b = (x.astype(np.complex128 if x.dtype.kind == "c" else np.float64) for x in (actual, expected))
    if value.facts.error < math.inf:
        close = np.isclose(a, b, rtol=0, atol=value.facts.error, equal_nan=True)
        # A sum of one term may keep a -0, and in the types without a NaN a zero of either sign stands for one.
        signed = value.facts == ANYTHING and a.dtype.kind == "f" and not value.element.startswith(("f4", "f6"))
        return close & (np.isnan(a) | (np.signbit(a) == np.signbit(b))) if signed else close
    tiny = float(ml_dtypes.finfo(actual.dtype).smallest_subnormal)
    ulps = TRANSCENDENTAL_ULPS if actual.itemsize > 2 else 1
    return np.isclose(a, b, rtol=ulps * epsilon(value.element), atol=ulps * tiny, equal_nan=True)


def difference(program, actual, expected):
    for value, got, wanted in zip(program.results, actual, expected, strict=True):
        if (got.shape, got.dtype) != (value.shape, DTYPE[value.element]):
            return f"{value.name} is {got.dtype}{list(got.shape)}, not {value.element}{list(value.shape)}"
        with np.errstate(all="ignore"):
            right = np.asarray(agreement(value, got, wanted))
        if not right.all():
            at = tuple(map(int, np.argwhere(~right)[0]))
            return (
                f"{value.name}{list(at)} is {got[at]!s}, not {wanted[at]!s} ({(~right).sum()} of {right.size} differ)"
            )
    return None


def judge(program, options):
    lowered = LOW_THRESHOLDS.get(options.thresholds)
    with patch.multiple(CostModel, **lowered) if lowered else nullcontext():
        return _judge(program, options)


def _judge(program, options):
    """The first way of running `program` that fails, or that disagrees with `vmla`."""
    own = {
        "target": options.target,
        "cpu": options.cpu,
        "donate": options.donate,
        "target_pipeline": "cpu-guarded" if options.guard_pages else None,
    }
    ways = {"reference": {"target": "vmla"}, options.target: own}
    if not program.is_static:
        ways[f"refined {options.target}"] = own | {"shapes": [array.shape for array in program.inputs]}
    expected = None
    for name, way in ways.items():
        try:
            results = run(program, **way)
        except comp.Error as error:
            return Failure(f"{name} refuses: {re.sub(r'tensor<[^ ]*|-?[0-9]+', '_', error.message)[:60]}", str(error))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            return Failure(f"{name} raises {type(error).__name__} in {frame.name}", traceback.format_exc(-4))
        expected = expected or results
        if problem := difference(program, results, expected):
            return Failure(f"{name} is wrong", problem)
    return None
