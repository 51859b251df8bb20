"""Recipes for what is known while compiling: tables of integers, and rows that are picked by them."""

import numpy as np

from . import folds, movement
from .folds import applying, scalar_like
from .generator import array, require


def table(g):
    """An op on nothing but constants."""
    pool, share = g.pool, g.share_of_constants
    g.pool, g.share_of_constants = [], 1
    try:
        g.fresh([g.randint(1, 6) for _ in range(g.randint(1, 3))], g.choice(["i32", "i64", "ui8"]))
        g.choice([movement.gather, folds.scatter, folds.sort, folds.reduce, folds.reduce_window])(g)
    finally:
        pool += g.pool
        g.pool, g.share_of_constants = pool, share


def rows(g):
    """A gather of whole rows at constant places, and a scatter back to them."""
    x = g.pick(lambda value: value.is_static and value.size, lambda element: element in ("i32", "i64"), (1, 2, 3))
    d = g.randrange(x.rank)
    extent = x.shape[d]
    count, step = g.randint(1, min(extent, 9)), g.choice([1, 1, 2, -1, 0, None, None])
    picks = g.sample(range(extent), count) if step is None else g.randint(-1, extent) + step * np.arange(count)
    indices = g.given(np.reshape(picks, (count, 1)), "i32", constant=True)
    shape, listed = [n for other, n in enumerate(x.shape) if other != d], g.randrange(x.rank)
    shape.insert(listed, count)
    require(np.prod(shape) <= g.most_elements)
    window, sizes = [other for other in range(x.rank) if other != listed], [*x.shape[:d], 1, *x.shape[d + 1 :]]
    numbers = f"offset_dims = {window}, collapsed_slice_dims = [{d}], start_index_map = [{d}], index_vector_dim = 1"
    attributes = f"dimension_numbers = #stablehlo.gather<{numbers}>, slice_sizes = {array(sizes)}"
    taken = g.op("gather", [x, indices], x, attributes, shape=shape)
    overwrites = step != 0 and g.chance(0.5)
    region = g.region([scalar_like(x)] * 2, lambda _, new: [new]) if overwrites else applying(g, "add", x)
    numbers = f"update_window_dims = {window}, inserted_window_dims = [{d}], scatter_dims_to_operand_dims = [{d}]"
    attributes = f"scatter_dimension_numbers = #stablehlo.scatter<{numbers}, index_vector_dim = 1>"
    g.op("scatter", [x, indices, g.op("not", [taken], taken)], x, attributes, [region])


RECIPES = {table: 1.5, rows: 1}
