"""Write StableHLO as NumPy-like formulas. Input dialects convert their ops through this builder.

    with building(b):
        x = Tensor(value)
        shifted = exp(x - reduce_max(x, -1, keepdims=True))
        result = (shifted / reduce_sum(shifted, -1, keepdims=True)).value

An extent is an integer or a `Symbolic`, so one formula serves static and dynamic shapes. What is built goes through
`stablehlo-prepare`, which proves or checks all that the ops require of their extents.
"""

from comp_stablehlo.dialects.stablehlo import BOOL, COMPLEX, FLOAT, INT, SIGNED
from comp_stablehlo.tensors.arranging import (
    arange,
    concatenate,
    iota,
    overwrite,
    pad,
    pad_along,
    repeat,
    row_at,
    split,
    stack,
    tile,
    vector,
)
from comp_stablehlo.tensors.control import (
    Body,
    as_extent,
    cond,
    for_loop,
    require,
    require_at_least,
    require_equal,
    scalar_region,
    unknown_like,
    while_loop,
)
from comp_stablehlo.tensors.einsum import einsum
from comp_stablehlo.tensors.extents import (
    Extent,
    Shape,
    Symbolic,
    as_index,
    ceil_divide,
    declared,
    depends_on_data,
    divide_toward_zero,
    from_index,
    is_static,
    larger,
    never_negative,
    product,
    smaller,
)
from comp_stablehlo.tensors.functions import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bessel_i1e,
    cbrt,
    ceil,
    clamp,
    conj,
    copy_sign,
    cos,
    cosh,
    digamma,
    erf,
    erf_inv,
    erfc,
    exp,
    exp2,
    expm1,
    floor,
    floor_divide,
    has_sign_bit,
    imag,
    is_finite,
    is_inf,
    is_nan,
    lgamma,
    log,
    log1p,
    log2,
    make_complex,
    maximum,
    minimum,
    modulo,
    next_after,
    polygamma,
    real,
    rint,
    round_away,
    rsqrt,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    trunc,
    value_range,
    where,
    zeta,
)
from comp_stablehlo.tensors.indexing import (
    Indices,
    gather,
    nonzero,
    scatter,
    scatter_along,
    take,
    take_along,
    take_runs,
    true_positions,
    unravel,
    wrap_negative,
)
from comp_stablehlo.tensors.products import contract, matmul
from comp_stablehlo.tensors.random import normal, uniform
from comp_stablehlo.tensors.reductions import (
    Axes,
    arg_extreme,
    argmax,
    argmin,
    count_of,
    cumprod,
    cumsum,
    cumulative,
    mean,
    reduce,
    reduce_all,
    reduce_any,
    reduce_max,
    reduce_min,
    reduce_prod,
    reduce_sum,
    running_extreme,
)
from comp_stablehlo.tensors.scope import builder, building, refuse, rehearsal
from comp_stablehlo.tensors.slicing import from_start, slice_range
from comp_stablehlo.tensors.sorting import search_sorted, sort, sort_by, top_k
from comp_stablehlo.tensors.spectral import fft, irfft, rfft
from comp_stablehlo.tensors.tensor import (
    Operand,
    Tensor,
    broadcast,
    broadcast_shapes,
    constant,
    elementwise,
    emit,
    full,
    scalar,
    shape_operand,
)

__all__ = [
    "Axes", "BOOL", "Body", "COMPLEX", "Extent", "FLOAT", "INT", "Indices", "Operand", "SIGNED", "Shape", "Symbolic",
    "Tensor", "acos", "acosh", "arange", "arg_extreme", "argmax", "argmin", "as_extent", "as_index", "asin", "asinh",
    "atan", "atan2", "atanh", "bessel_i1e", "broadcast", "broadcast_shapes", "builder", "building", "cbrt", "ceil",
    "ceil_divide", "clamp", "concatenate", "cond", "conj", "constant", "contract", "copy_sign", "cos", "cosh",
    "count_of", "cumprod", "cumsum", "cumulative", "declared", "depends_on_data", "digamma", "divide_toward_zero",
    "einsum", "elementwise", "emit", "erf", "erf_inv", "erfc", "exp", "exp2", "expm1", "fft", "floor", "floor_divide",
    "for_loop", "from_index", "from_start", "full", "gather", "has_sign_bit", "imag", "iota", "irfft", "is_finite",
    "is_inf", "is_nan", "is_static", "larger", "lgamma", "log", "log1p", "log2", "make_complex", "matmul", "maximum",
    "mean", "minimum", "modulo", "never_negative", "next_after", "nonzero", "normal", "overwrite", "pad", "pad_along",
    "polygamma", "product", "real", "reduce", "reduce_all", "reduce_any", "reduce_max", "reduce_min", "reduce_prod",
    "reduce_sum", "refuse", "rehearsal", "repeat", "require", "require_at_least", "require_equal", "rfft", "rint",
    "round_away", "row_at", "rsqrt", "running_extreme", "scalar", "scalar_region", "scatter", "scatter_along",
    "search_sorted", "shape_operand", "sigmoid", "sign", "sin", "sinh", "slice_range", "smaller", "sort", "sort_by",
    "split", "sqrt", "stack", "take", "take_along",
    "take_runs", "tan", "tanh", "tile", "top_k", "true_positions", "trunc",
    "uniform", "unknown_like", "unravel", "value_range", "vector", "where", "while_loop", "wrap_negative", "zeta",
]  # fmt: skip
