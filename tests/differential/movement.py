"""Recipes for ops that move elements."""

import math

import numpy as np

from .generator import array, can_be_whole, require
from .program import DTYPE, Facts, Unknown, Value, is_complex, is_inexact

INDEX_TYPES = ["i32", "i32", "i32", "i64", "ui32", "ui64", "i8", "ui8"]
RANKED = (1, 2, 2, 3, 4)


def static(value):
    return value.is_static


def derived(extent, *sources):
    """An extent that is unknown if any that it comes from is."""
    return Unknown(extent) if any(isinstance(source, Unknown) for source in sources) else extent


def indices(g, shape, extent, element=None):
    """Mostly within `extent`, often just outside it, and now and then as far as the type goes."""
    element = element or g.choice(INDEX_TYPES)
    require(math.prod(shape) <= g.most_elements)
    if g.chance(0.2):
        return g.find(shape, element)
    limits = np.iinfo(DTYPE[element])
    near = g.numbers.integers(max(-2, limits.min), min(extent + 2, limits.max), shape).astype(limits.dtype)
    far = g.numbers.choice(np.array([limits.min, limits.max], limits.dtype), shape)
    data = np.where(g.numbers.random(shape) < 0.05, far, near)
    return g.given(data, element, shape=shape, constant=data.size < 1000 and g.chance(0.15))


def transpose(g):
    x = g.pick(ranks=(2, 3, 4))
    dims = g.shuffled(range(x.rank))
    g.op("transpose", [x], x, f"permutation = {array(dims)}", shape=[x.shape[d] for d in dims])


def reverse(g):
    x = g.pick(ranks=RANKED)
    g.op("reverse", [x], x, f"dimensions = {array(g.subset(range(x.rank)))}")


def broadcast(g):
    x = g.pick(ranks=(0, 1, 2, 3))
    shape = [g.extent() for _ in range(x.rank + g.randint(0, 2))]
    dims = g.sample(range(len(shape)), x.rank)
    dims = sorted(dims) if g.chance(0.8) else dims
    for d, extent in zip(dims, x.shape, strict=True):
        shape[d] = shape[d] if extent == 1 and not isinstance(extent, Unknown) else extent
    g.broadcast(x, shape, dims)


def reshape(g):
    x = g.pick()
    shape = list(x.shape)
    for _ in range(g.randint(1, 3)):
        d = g.randrange(len(shape) + 1)
        if d + 1 < len(shape) and g.chance(0.6):
            shape[d : d + 2] = [derived(shape[d] * shape[d + 1], *shape[d : d + 2])]
        elif d < len(shape) and not isinstance(shape[d], Unknown):
            factor = g.choice([n for n in range(1, 66) if shape[d] % n == 0])
            shape[d : d + 1] = g.shuffled([factor, shape[d] // factor])
        else:
            shape.insert(d, 1)
    require(len(shape) <= 5)
    if x.is_static:
        g.op("reshape", [x], x, shape=g.shuffled(shape) if g.chance(0.2) else shape)
    else:
        g.op("dynamic_reshape", [x, g.extents_of(shape)], x, shape=shape)


def slice_(g):
    x = g.pick(ranks=RANKED)
    spans = [
        (0, n, 1)
        if isinstance(n, Unknown) or g.chance(0.4)
        else (*sorted(g.randint(0, n) for _ in "ab"), g.choice([1, 1, 2, 3]))
        for n in x.shape
    ]
    starts, limits, strides = zip(*spans, strict=True)
    shape = [derived(len(range(*span)), span[1]) for span in spans]
    if x.is_static:
        attributes = f"start_indices = {array(starts)}, limit_indices = {array(limits)}, strides = {array(strides)}"
        g.op("slice", [x], x, attributes, shape=shape)
    else:
        g.op("real_dynamic_slice", [x, *map(g.extents_of, (starts, limits, strides))], x, shape=shape)


def pad(g):
    x = g.pick(ranks=RANKED)
    value = g.find((), x.element)
    low, high = ([g.choice([0, 0, 0, 1, 1, 2, 5, -1, -3]) for _ in x.shape] for _ in "ab")
    interior = [g.choice([0, 0, 0, 0, 1, 2]) for _ in x.shape]
    edges = zip(x.shape, low, high, interior, strict=True)
    shape = [derived(a + n + max(n - 1, 0) * between + b, n) for n, a, b, between in edges]
    require(min(shape) >= 0)
    attributes = (
        f"edge_padding_low = {array(low)}, edge_padding_high = {array(high)}, interior_padding = {array(interior)}"
    )
    g.op("pad", [x, value], x, attributes, shape=shape, facts=x.facts | value.facts)


def concatenate(g):
    x = g.pick(ranks=RANKED)
    d = g.randrange(x.rank)
    extents = [g.choice([x.shape[d], g.extent()]) for _ in range(g.randint(1, 3))]
    parts = g.shuffled([x, *(g.find((*x.shape[:d], n, *x.shape[d + 1 :]), x.element) for n in extents)])
    facts = x.facts
    for part in parts:
        facts |= part.facts
    total = derived(x.shape[d] + sum(extents), x.shape[d], *extents)
    g.op("concatenate", parts, x, f"dimension = {d} : i64", shape=(*x.shape[:d], total, *x.shape[d + 1 :]), facts=facts)


def iota(g):
    shape = g.pick(ranks=RANKED).shape
    element = g.element(lambda element: element != "i1" and can_be_whole(element) and not is_complex(element))
    d = g.randrange(len(shape))
    like = Value("", shape, element, Facts(shape[d] * 1.25, whole=True))
    require(not is_inexact(element) or DTYPE[element].itemsize > 1 or shape[d] < 4)
    name, operands = ("iota", []) if like.is_static else ("dynamic_iota", [g.extents_of(shape)])
    g.op(name, operands, like, f"iota_dimension = {d} : i64")


def window_of(g, x):
    """The sizes of a window of `x`, and where it starts."""
    element = g.choice(INDEX_TYPES)
    counters = [value for value in g.pool if value.type == f"tensor<{element}>"]
    starts = [counters[-1] if counters and g.chance(0.6) else indices(g, (), n, element) for n in x.shape]
    return [g.choice([int(n), int(n), min(n, 1), g.randint(0, n)]) + 0 for n in x.shape], starts


def dynamic_slice(g):
    x = g.pick(ranks=RANKED)
    sizes, starts = window_of(g, x)
    g.op("dynamic_slice", [x, *starts], x, f"slice_sizes = {array(sizes)}", shape=sizes)


def dynamic_update_slice(g, x=None):
    x = x or g.pick(ranks=RANKED)
    sizes, starts = window_of(g, x)
    update = g.find(sizes, x.element)
    return g.op("dynamic_update_slice", [x, update, *starts], x, facts=x.facts | update.facts)


class Access:
    """The dimension numbers, indices and window that a gather from `x` and a scatter into it have in common."""

    def __init__(self, g, x):
        roles = [g.choice(["window"] * 3 + ["dropped"] * 3 + ["batching"]) if n else "window" for n in x.shape]
        self.dropped, self.batching = (
            [d for d, r in enumerate(roles) if r == role] for role in ("dropped", "batching")
        )
        self.index_map = g.shuffled([d for d, role in enumerate(roles) if role != "batching" and g.chance(0.7)])
        require(self.index_map)
        self.sizes = [
            g.choice([n + 0, n + 0, g.randint(0, n)]) if role == "window" else 1
            for n, role in zip(x.shape, roles, strict=True)
        ]
        batch = g.shuffled(
            [(d, x.shape[d]) for d in self.batching] + [(None, g.extent()) for _ in range(g.randint(0, 2))]
        )
        self.vector_dim = len(batch) if g.chance(0.6) else g.randint(0, len(batch))
        axes = list(batch)
        if len(self.index_map) > 1 or self.vector_dim < len(batch) or g.chance(0.7):
            axes.insert(self.vector_dim, (None, len(self.index_map)))
        self.indices_batching = [[owner for owner, _ in axes].index(d) for d in self.batching]
        self.indices = indices(g, [n for _, n in axes], max(x.shape[d] for d in self.index_map))
        window = [self.sizes[d] for d, role in enumerate(roles) if role == "window"]
        rank = len(batch) + len(window)
        self.window_dims = (
            sorted(g.sample(range(rank), len(window))) if g.chance(0.4) else list(range(len(batch), rank))
        )
        self.shape = [window.pop(0) if d in self.window_dims else batch.pop(0)[1] for d in range(rank)]

    def numbers(self, kind, *keys):
        lists = (self.window_dims, self.dropped, self.batching, self.indices_batching, self.index_map)
        fields = [f"{key} = {dims}" for key, dims in zip(keys, lists, strict=True) if dims]
        return f"#stablehlo.{kind}<{', '.join(fields)}, index_vector_dim = {self.vector_dim}>"


def gather(g):
    x = g.pick(ranks=RANKED)
    access = Access(g, x)
    keys = (
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
    )
    attributes = f"dimension_numbers = {access.numbers('gather', *keys)}, slice_sizes = {array(access.sizes)}"
    g.op("gather", [x, access.indices], x, attributes, shape=access.shape)


def barrier(g):
    x = g.pick()
    g.op("optimization_barrier", [x], x)


RECIPES = {
    transpose: 4,
    reverse: 1.5,
    broadcast: 2,
    reshape: 4,
    slice_: 3,
    pad: 3,
    concatenate: 3,
    iota: 1,
    dynamic_slice: 1.5,
    dynamic_update_slice: 2,
    gather: 3,
    barrier: 0.2,
}
