"""Recipes for ops that combine many elements: reductions, contractions, scatters, sorts and transforms."""

import math
from dataclasses import replace

import numpy as np

from .arithmetic import exact, has_known_bits, is_real, product_of, rounded, sum_of, tame
from .generator import array, can_be_whole, require
from .movement import RANKED, Access, derived, static
from .program import DTYPE, Facts, Unknown, Value, is_complex, is_float, is_inexact, is_integer

WIDER = {"bf16": "f32", "f16": "f32", "i8": "i32", "ui8": "ui32", "i16": "i32", "f32": "f64", "f8E4M3FN": "f32"}


def scalar_like(x):
    return Value("", (), x.element)


def applying(g, name, x):
    return g.region([scalar_like(x)] * 2, lambda a, b: g.emit(name, g.shuffled([a, b]), [a]))


def monoid(g, x, terms):
    """An associative op for `terms` elements of `x`: its region, its identity, and the facts of the result."""
    if x.element == "i1":
        name, identity = g.choice([("and", 1), ("or", 0), ("xor", 0)])
    elif is_integer(x.element):
        name, identity = g.choice([("add", 0), ("add", 0), ("multiply", 1), ("or", 0), ("xor", 0), ("maximum", None)])
    else:
        name, identity = g.choice([("add", 0), ("add", 0), ("maximum", None), ("minimum", None)])
    if identity is None:  # Repeating the initial value changes nothing, so any will do.
        require(is_real(x.element))
        init = g.find((), x.element)
        return applying(g, name, x), init, x.facts | init.facts
    require(tame(x) and can_be_whole(x.element))
    facts = x.facts
    if is_inexact(x.element):
        facts = rounded(x.element, terms * facts.bound, facts.whole, terms * facts.error, free=True)
    return applying(g, name, x), g.scalar(identity, x.element), facts


def reduce(g):
    x = g.pick(ranks=RANKED)
    dims = g.choice([[x.rank - 1], [g.randrange(x.rank)], g.shuffled(g.subset(range(x.rank)))])
    region, init, facts = monoid(g, x, math.prod(x.shape[d] for d in dims))
    kept = [d for d in range(x.rank) if d not in dims]
    total = g.op(
        "reduce", [x, init], x, f"dimensions = {array(dims)}", [region], shape=[x.shape[d] for d in kept], facts=facts
    )
    if x.element != "i1" and g.chance(0.5):  # as in softmax and the normalisations
        g.op("subtract", [x, g.broadcast(total, x.shape, kept)], x, facts=sum_of(x, total))


def argmax(g):
    x = g.pick(lambda value: exact(value) and tame(value), is_real, RANKED)
    d = g.randrange(x.rank)
    places = g.find(x.shape, "i32")

    def larger(a, i, b, j):
        tie = g.op("and", [g.compare("EQ", a, b), g.compare("LT", i, j)], Value("", (), "i1"))
        wins = g.op("or", [g.compare("GT", a, b), tie], tie)
        return g.op("maximum", [a, b], a), g.op("select", [wins, i, j], i)

    init = g.find((), x.element, lambda value: exact(value) and tame(value))
    region = g.region([scalar_like(x), scalar_like(places)] * 2, larger)
    shape = x.shape[:d] + x.shape[d + 1 :]
    like = [replace(x, shape=shape, facts=x.facts | init.facts), replace(places, shape=shape)]
    g.pool += g.emit("reduce", [x, places, init, g.scalar(0, "i32")], like, f"dimensions = {array([d])}", [region])


def pairs(padding):
    return f"dense<{[list(pair) for pair in padding] or ''}> : tensor<{len(padding)}x2xi64>"


def window_count(extent, size, stride, padding, base_dilation=1, window_dilation=1):
    padded = sum(padding) + (extent and (extent - 1) * base_dilation + 1)
    span = (size - 1) * window_dilation + 1
    require(padded >= 0)
    return derived((padded - span) // stride + 1 if padded >= span else 0, extent)


def window(g):
    """Size, stride, padding, base dilation and window dilation, along one dimension."""
    padding = (g.choice([0, 0, 1, 1, 2, -1]), g.choice([0, 0, 1, 1, 2, -1]))
    return g.choice([1, 2, 3, 3, 5]), g.choice([1, 1, 2, 3]), padding, g.choice([1] * 5 + [2]), g.choice([1] * 5 + [2])


NO_WINDOW = (1, 1, (0, 0), 1, 1)


def reduce_window(g):
    x = g.pick(ranks=RANKED)
    windows = [window(g) if g.chance(0.6) else NO_WINDOW for _ in x.shape]
    if g.chance(0.35):  # a cumulative one
        windows, d = [NO_WINDOW] * x.rank, g.randrange(x.rank)
        require(x.shape[d] and not isinstance(x.shape[d], Unknown))
        windows[d] = (x.shape[d], 1, g.shuffled([x.shape[d] - 1, 0]), 1, 1)
    sizes, strides, padding, base, dilations = zip(*windows, strict=True)
    region, init, facts = monoid(g, x, math.prod(sizes))
    attributes = (
        f"window_dimensions = {array(sizes)}, window_strides = {array(strides)}, padding = {pairs(padding)}, "
        f"base_dilations = {array(base)}, window_dilations = {array(dilations)}"
    )
    shape = [window_count(n, *along) for n, along in zip(x.shape, windows, strict=True)]
    g.op("reduce_window", [x, init], x, attributes, [region], shape=shape, facts=facts)


def select_and_scatter(g):
    x = g.pick(lambda value: exact(value) and tame(value), is_real, RANKED)
    windows = [window(g)[:3] if g.chance(0.6) else NO_WINDOW[:3] for _ in x.shape]
    sizes, strides, padding = zip(*windows, strict=True)
    require(all(0 <= side < size for size, pair in zip(sizes, padding, strict=True) for side in pair))
    source = g.find([window_count(n, *along) for n, along in zip(x.shape, windows, strict=True)], x.element, tame)
    select = g.region([scalar_like(x)] * 2, lambda a, b: [g.compare(g.choice(["GE", "LE"]), a, b)])
    scatter, init, facts = monoid(g, source, math.prod(sizes))
    attributes = f"window_dimensions = {array(sizes)}, window_strides = {array(strides)}, padding = {pairs(padding)}"
    g.op("select_and_scatter", [x, source, init], x, attributes, [select, scatter], facts=facts)


def scatter(g):
    x = g.pick(ranks=RANKED)
    access = Access(g, x)
    updates = g.find(access.shape, x.element)
    if g.chance(0.3):  # Which of several updates wins is open, so they are all equal.
        updates = g.broadcast(g.find((), x.element), access.shape, [])
        region, facts = g.region([scalar_like(x)] * 2, lambda _, new: [new]), x.facts | updates.facts
    else:
        region, _, facts = monoid(g, replace(x, facts=x.facts | updates.facts), access.indices.size + 1)
    keys = ("update_window_dims", "inserted_window_dims", "input_batching_dims", "scatter_indices_batching_dims")
    attributes = f"scatter_dimension_numbers = {access.numbers('scatter', *keys, 'scatter_dims_to_operand_dims')}"
    g.op("scatter", [x, access.indices, updates], x, attributes, [region], facts=facts)


def sort(g):
    x = g.pick(lambda value: has_known_bits(g, value) and value.size < 20_000, is_real, RANKED)
    inputs = [x, *(g.find(x.shape, g.element()) for _ in range(g.randint(0, 2)))]
    direction, total = g.choice(["LT", "GT"]), is_float(x.element) and (not tame(x) or g.chance(0.5))
    region = g.region(
        [scalar_like(v) for v in inputs for _ in "ab"], lambda a, b, *_: [g.compare(direction, a, b, total)]
    )
    g.pool += g.emit("sort", inputs, inputs, f"dimension = {g.randrange(x.rank)} : i64, is_stable = true", [region])


def top_k(g):
    x = g.pick(
        lambda value: exact(value) and tame(value) and 0 < value.size < 20_000, lambda e: e in ("f32", "i32"), RANKED
    )
    k = g.randint(1, min(x.shape[-1], 9))
    shape = (*x.shape[:-1], k)
    g.pool += g.emit("chlo.top_k", [x], [replace(x, shape=shape), Value("", shape, "i32")], f"k = {k} : i64")


def accumulator(g, x):
    return WIDER.get(x.element, x.element) if g.chance(0.1 if x.element == "f32" else 0.7) else x.element


def dot_general(g):
    x = g.pick(tame, can_be_whole, (1, 2, 2, 2, 3, 3, 4))
    dims = g.shuffled(range(x.rank)) if g.chance(0.4) else list(reversed(range(x.rank)))
    summed = dims[: g.choice([1, 1, 1, 1, 2, 0])]
    batch = g.subset(dims[len(summed) + 1 :])
    axes = [(d, x.shape[d]) for d in batch + summed] + [(None, g.extent()) for _ in range(g.choice([1, 1, 1, 0, 2]))]
    axes = g.shuffled(axes) if g.chance(0.5) else axes
    y = g.find([n for _, n in axes], x.element, tame)
    owners = [d for d, _ in axes]
    sides = [
        (x, batch, summed, [n for d, n in enumerate(x.shape) if d not in batch + summed]),
        (y, [owners.index(d) for d in batch], [owners.index(d) for d in summed], [n for d, n in axes if d is None]),
    ]
    operands, batches, sums, free = zip(*(sides[::-1] if g.chance(0.25) else sides), strict=True)
    fields = [
        f"{side}_{kind}_dimensions = {lists[i]}"
        for kind, lists in (("batching", batches), ("contracting", sums))
        for i, side in enumerate(("lhs", "rhs"))
        if lists[i]
    ]
    element, terms = accumulator(g, x), math.prod(x.shape[d] for d in summed)
    shape = [x.shape[d] for d in batch] + free[0] + free[1]
    require(terms * math.prod(shape) < 4e7 and len(shape) <= 5)
    attributes = f"dot_dimension_numbers = #stablehlo.dot<{', '.join(fields)}>"
    g.op("dot_general", operands, x, attributes, shape=shape, element=element, facts=product_of(x, y, element, terms))


def convolution(g):
    x = g.pick(tame, lambda element: can_be_whole(element) and element != "i1", (3, 4, 4))
    spatial = list(range(x.rank - 2))

    def layout(first, second):
        return g.choice([[first, *spatial, second], [first, second, *spatial], g.shuffled([first, second, *spatial])])

    layouts = layout("b", "f"), g.choice([[*spatial, "i", "o"], layout("o", "i")]), layout("b", "f")
    given = dict(zip(layouts[0], x.shape, strict=True))
    require(given["f"] and not isinstance(given["f"], Unknown))
    groups = g.choice([1, 1, given["f"], g.choice([n for n in range(1, 9) if given["f"] % n == 0])])
    batch_groups = 2 if groups == 1 and x.is_static and given["b"] % 2 == 0 and g.chance(0.15) else 1
    features = groups * batch_groups * (g.choice([1, 1, 2, 3]) if groups > 4 else max(1, g.extent() + 0))
    windows = [window(g) for _ in spatial]
    sizes, strides, padding, base, dilations = zip(*windows, strict=True)
    kernel = {"i": given["f"] // groups, "o": features + 0, **dict(enumerate(sizes))}
    y = g.find([kernel[label] for label in layouts[1]], x.element, tame)
    result = {"b": derived(given["b"] // batch_groups, given["b"]), "f": features + 0}
    result |= {d: window_count(given[d], *windows[d]) for d in spatial}
    spelt = [f"[{', '.join(map(str, labels))}]" for labels in layouts]
    flips = ", ".join(g.choice(["false"] * 4 + ["true"]) for _ in spatial)
    attributes = (
        f"dimension_numbers = #stablehlo.conv<{spelt[0]}x{spelt[1]}->{spelt[2]}>, window_strides = {array(strides)}, "
        f"padding = {pairs(padding)}, lhs_dilation = {array(base)}, rhs_dilation = {array(dilations)}, "
        f"window_reversal = array<i1: {flips}>, feature_group_count = {groups} : i64, "
        f"batch_group_count = {batch_groups} : i64"
    )
    element, terms = accumulator(g, x), kernel["i"] * math.prod(sizes)
    require(terms * math.prod(result.values()) < 4e7)
    shape = [result[label] for label in layouts[2]]
    g.op("convolution", [x, y], x, attributes, shape=shape, element=element, facts=product_of(x, y, element, terms))


def fft(g):
    x = g.pick(lambda value: static(value) and tame(value) and value.size, lambda e: "f32" in e or "f64" in e, RANKED)
    lengths = list(x.shape[-g.randint(1, min(x.rank, 3)) :])
    kind = g.choice(["FFT", "IFFT", "IRFFT"]) if is_complex(x.element) else "RFFT"
    shape, element = list(x.shape), x.element
    if kind == "RFFT":
        shape[-1], element = shape[-1] // 2 + 1, f"complex<{element}>"
    elif kind == "IRFFT":
        shape[-1] = lengths[-1] = max(1, 2 * shape[-1] - g.randint(1, 2))
        element = element[8:-1]
    terms = math.prod(lengths)
    facts = rounded(element, 2 * terms * x.facts.bound, False, 2 * terms * x.facts.error, free=True)
    attributes = f"fft_type = #stablehlo<fft_type {kind}>, fft_length = {array(lengths)}"
    g.op("fft", [x], x, attributes, shape=shape, element=element, facts=facts)


def triangular_solve(g):
    b = g.pick(lambda value: static(value) and tame(value), lambda e: "f32" in e or "f64" in e, (2, 3))
    left = g.chance(0.5)
    n = b.shape[-2 if left else -1]
    require(0 < n <= 130)
    # Close to the identity, so that errors do not grow.
    a = g.given(np.eye(n) + g.numbers.uniform(-1, 1, (*b.shape[:-2], n, n)) / (4 * n), b.element)
    flags = {"left_side": left, "lower": g.chance(0.5), "unit_diagonal": g.chance(0.3)}
    attributes = ", ".join(f"{key} = {str(value).lower()}" for key, value in flags.items())
    attributes += f", transpose_a = #stablehlo<transpose {g.choice(['NO_TRANSPOSE', 'TRANSPOSE', 'ADJOINT'])}>"
    error = 2 * b.facts.error + 32 * b.facts.bound * np.finfo(DTYPE[b.element]).eps
    g.op("triangular_solve", [a, b], b, attributes, facts=Facts(2 * b.facts.bound, False, float(error)))


RECIPES = {
    reduce: 8,
    argmax: 1,
    reduce_window: 3,
    select_and_scatter: 1,
    scatter: 3,
    sort: 1,
    top_k: 0.4,
    dot_general: 8,
    convolution: 5,
    fft: 0.4,
    triangular_solve: 0.4,
}
