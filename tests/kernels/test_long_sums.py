"""A long sum's error stays within the documented bound, whatever its layout, where a serial sum's would not."""

import random

import numpy as np
import pytest
from tests.kernels.graph import Graph

import comp

ELEMENTS = 1 << 22
ROUNDINGS = {"reduce": 128, "scan": 128, "product": 256}  # of docs/guide/numerics.md, in units of 2^-24


def layouts(seed):
    """A long extent, at any place among short ones."""
    rng = random.Random(seed)
    shape = [rng.choice([1, 2, 3, 5]) for _ in range(rng.randrange(3))]
    length = ELEMENTS // int(np.prod(shape)) - rng.choice([0, 1, 37])
    shape.insert(dim := rng.randrange(len(shape) + 1), length)
    return shape, dim


@pytest.mark.parametrize("target", ["cpu", "vmla"])
@pytest.mark.parametrize("is_dynamic", [False, True])
@pytest.mark.parametrize(("kind", "seed"), [(kind, seed) for kind in ROUNDINGS for seed in range(4)])
def test_the_error_does_not_grow_with_the_length(kind, seed, is_dynamic, target):
    shape, dim = layouts(f"{kind}{seed}")
    is_dynamic &= kind != "scan"  # A window's size is static.
    g = Graph([shape[dim]] * is_dynamic)
    x = g.input(*shape)
    terms = np.full(shape, 1.1, "f")  # Equal terms round the same way each time.
    if kind == "product":
        letters = "abc"[: len(shape)]
        result = g.einsum(f"{letters},{letters[dim]}z->{letters.replace(letters[dim], '')}z", x, g.input(shape[dim], 4))
        inputs = terms, np.ones((shape[dim], 4), "f")
    else:
        result, inputs = g.reduce("add", x, dim) if kind == "reduce" else g.cumsum(x, dim), [terms]
    exact = terms.cumsum(dim, "d") if kind == "scan" else np.float64(terms.flat[0]) * shape[dim]
    actual = comp.compile(g.source([result]), target)["main"](*inputs)
    assert np.max(abs(actual - exact) / exact) <= ROUNDINGS[kind] * 2.0**-24
