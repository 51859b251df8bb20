"""Random chains of layers, with their dimensions split, moved and merged between them, as vision models do."""

import math
import random
from itertools import pairwise

import pytest
from tests.kernels.graph import Graph

import comp

MOST_ELEMENTS = 400_000


def merged(draw, extents, rank):
    cuts = [0, *sorted(draw.sample(range(1, len(extents)), rank - 1)), len(extents)]
    return [math.prod(extents[start:end]) for start, end in pairwise(cuts)]


def rearranged(g, draw, x):
    extents = []
    for extent in x.shape:
        factor = draw.choice([1, *(k for k in (2, 3, 4, 7, 8, 16) if extent % k == 0)])
        extents += draw.sample([factor, extent // factor], 2)
    order = list(range(len(extents)))
    for _ in range(2):
        order.insert(draw.randrange(len(order)), order.pop(draw.randrange(len(order))))
    x = g.transpose(g.reshape(x, *extents), *order)
    return g.reshape(x, *merged(draw, x.shape, draw.choice([3, 4])))


def linear(g, draw, x, dim):
    letters, shape = "abcd"[: x.ndim], (x.shape[dim], draw.choice([24, 32, 50, 96]))
    weights = g.constant(g.rng.integers(-2, 3, shape).astype("f")) if draw.random() < 0.4 else g.input(*shape)
    return g.einsum(f"{letters},{letters[dim]}z->{letters.replace(letters[dim], 'z')}", x, weights)


def normalised(g, draw, x, dim):
    totals = g.reduce(draw.choice(["add", "maximum"]), x, dim)
    return g.add(x, g.reshape(totals, *x.shape[:dim], 1, *x.shape[dim + 1 :]))


def moved(g, draw, x, dim):
    return draw.choice([lambda: g.reverse(x, dim), lambda: g.every(x, 2), lambda: g.concatenate(dim, x, g.clamp(x))])()


@pytest.mark.parametrize("seed", range(12))
def test_a_chain_agrees_with_numpy(seed):
    g, draw = Graph(), random.Random(seed)
    extents = [draw.choice(each) for each in ([1, 2, 3], [2, 3, 4], [2, 5, 7], [2, 4, 7], [2], [4, 6, 16], [3, 8, 12])]
    x = g.input(*merged(draw, extents, 3))
    for layer in draw.choices([linear, normalised, moved], [3, 2, 1], k=5):
        if x.size < MOST_ELEMENTS:
            x = rearranged(g, draw, x) if draw.random() < 0.7 else x
            x = g.clamp(layer(g, draw, x, draw.choice([x.ndim - 1, draw.randrange(x.ndim)])))
    g.check([x], comp.compile(g.source([x])))
