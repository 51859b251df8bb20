"""The run-time side of `stablehlo.rng`: a new key for each call, from one seed for the whole process."""

from __future__ import annotations

import hashlib
import itertools
import operator
import os
from typing import Any

import numpy as np

from comp.errors import Error
from comp.program import CustomCall

_seed: int | None = None
_calls = itertools.count()  # Its step is atomic, so no two threads get one key.


def restart(seed: int) -> None:
    global _seed, _calls
    try:
        _seed, _calls = operator.index(seed), itertools.count()
    except TypeError:
        raise Error(f"a seed must be an integer, got {seed!r}") from None


def next_key(call: CustomCall) -> Any:
    text = f"{_default_seed() if _seed is None else _seed} {next(_calls)}"
    return np.frombuffer(hashlib.blake2b(text.encode(), digest_size=8).digest(), np.uint64).reshape(())


def _default_seed() -> int:
    text = os.environ.get("COMP_SEED") or "0"
    try:
        return int(text)
    except ValueError:
        raise Error(f"COMP_SEED must be an integer, got '{text}'") from None
