"""Kernels that treat each element by itself. Their operands broadcast, so that a region can run on whole arrays."""

import operator
from collections.abc import Callable

import numpy as np

from comp.ir import float_limits
from comp_vmla.kernels.elements import cast, from_bits, is_integer, kind_of, to_bits, widen, width_of
from comp_vmla.kernels.table import KERNELS, Array, DType, Kernel, kernel


def _exact(function: Kernel) -> Kernel:
    """Compute in the working type, and store the result in the operands' type."""

    def run(*operands: Array) -> Array:
        return np.asarray(function(*map(widen, operands))).astype(operands[0].dtype, copy=False)

    return run


def _rounded(function: Kernel) -> Kernel:
    """Compute in double precision and round once, so that narrower results are all but correctly rounded."""

    def run(*operands: Array) -> Array:
        dtype = operands[0].dtype
        wide = np.complex128 if dtype.kind == "c" else np.float64
        return cast(function(*(x.astype(wide, copy=False) for x in operands)), dtype)

    return run


def _divide(x: Array, y: Array) -> Array:
    if x.dtype.kind in "fc":
        return x / y
    # NumPy rounds down, so divide a numerator from which the remainder is gone.
    return np.where(y == 0, ~np.zeros((), x.dtype), (x - np.fmod(x, y)) // y)


def _remainder(x: Array, y: Array) -> Array:
    return np.fmod(x, y) if x.dtype.kind == "f" else np.where(y == 0, x, np.fmod(x, y))


def _extreme(choose: np.ufunc, merge_signs: np.ufunc, prefers: Callable[[Array, Array], Array]) -> Kernel:
    def run(x: Array, y: Array) -> Array:
        if x.dtype.kind == "c":
            return np.where(prefers(x, y), x, y)
        result = choose(x, y)
        if x.dtype.kind == "f" and (ties := x == y).any():
            # NumPy leaves the order of -0 and +0 open.
            return np.where(ties, from_bits(merge_signs(to_bits(x), to_bits(y)), x.dtype), result)
        return np.asarray(result)

    return run


def _sign(x: Array) -> Array:
    if x.dtype.kind == "c":
        wide = x.astype(np.complex128)
        return np.where(x == 0, x, complex_(wide.real / np.abs(wide), wide.imag / np.abs(wide)))
    return np.where(x == 0, x, np.sign(x))


def _round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _logistic(x: Array) -> Array:
    negative = x.real < 0
    small = np.exp(np.where(negative, x, -x))
    return np.asarray(np.where(negative, small, 1) / (1 + small))


def _cbrt(x: Array) -> Array:
    return np.asarray(x ** (1 / 3) if x.dtype.kind == "c" else np.cbrt(x))


def _atan2(y: Array, x: Array) -> Array:
    return np.asarray(-1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)) if x.dtype.kind == "c" else np.arctan2(y, x))


def _integer_power(base: Array, exponent: Array) -> Array:
    negative = exponent < 0
    # Only 1 and -1 have whole reciprocals, and for them the exponent's parity decides.
    result = np.power(base, np.where(negative, exponent & 1, exponent))
    return np.where(negative & (np.abs(base) != 1), 0, result)


EXACT: dict[str, Kernel] = {
    "add": np.add,
    "and": np.bitwise_and,
    "ceil": np.ceil,
    "divide": _divide,
    "floor": np.floor,
    "maximum": _extreme(np.maximum, np.bitwise_and, operator.gt),
    "minimum": _extreme(np.minimum, np.bitwise_or, operator.lt),
    "multiply": np.multiply,
    "negate": np.negative,
    "not": np.invert,
    "or": np.bitwise_or,
    "remainder": _remainder,
    "round_nearest_afz": _round_away,
    "round_nearest_even": np.rint,
    "sign": _sign,
    "subtract": np.subtract,
    "xor": np.bitwise_xor,
}
ROUNDED: dict[str, Kernel] = {
    "atan2": _atan2,
    "cbrt": _cbrt,
    "cosine": np.cos,
    "exp2": np.exp2,
    "exponential": np.exp,
    "exponential_minus_one": np.expm1,
    "log": np.log,
    "log2": np.log2,
    "log_plus_one": np.log1p,
    "logistic": _logistic,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sine": np.sin,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
}
KERNELS.update({name: _exact(function) for name, function in EXACT.items()})
KERNELS.update({name: _rounded(function) for name, function in ROUNDED.items()})


@kernel
def power(base: Array, exponent: Array) -> Array:
    if is_integer(base.dtype):
        return cast(_integer_power(widen(base), widen(exponent)), base.dtype)
    if base.dtype.kind == "c":
        return np.asarray(_rounded(np.power)(base, exponent))
    # Unlike np.power, this never swaps in a square root, which differs at -0 and -inf.
    return np.asarray(_rounded(np.float_power)(base, exponent))


@kernel
def abs_(x: Array) -> Array:
    return np.hypot(x.real, x.imag) if x.dtype.kind == "c" else np.asarray(np.abs(widen(x))).astype(x.dtype)


@kernel
def real(x: Array) -> Array:
    return x.real if x.dtype.kind == "c" else x


@kernel
def imag(x: Array) -> Array:
    return x.imag if x.dtype.kind == "c" else cast(np.zeros(x.shape, np.float32), x.dtype)


@kernel
def complex_(re: Array, im: Array) -> Array:
    # re + 1j * im would turn an infinite imaginary part into a NaN real one.
    result = np.empty(np.broadcast_shapes(re.shape, im.shape), np.result_type(re.dtype, np.complex64))
    result.real, result.imag = re, im
    return result


@kernel
def is_finite(x: Array) -> Array:
    return np.asarray(np.isfinite(widen(x)))


@kernel
def select(pred: Array, on_true: Array, on_false: Array) -> Array:
    return np.where(pred, on_true, on_false)


@kernel
def clamp(low: Array, x: Array, high: Array) -> Array:
    return np.asarray(KERNELS["minimum"](KERNELS["maximum"](x, low), high))


@kernel
def compare(x: Array, y: Array, *, direction: str, total_order: bool = False) -> Array:
    key = _total_order_key if total_order and kind_of(x.dtype) == "float" else widen
    return np.asarray(getattr(operator, direction.lower())(key(x), key(y)))


def _total_order_key(x: Array) -> Array:
    bits, sign = to_bits(x), 1 << (width_of(x.dtype) - 1)
    if float(float_limits(x.dtype).min) >= 0:  # the format has no sign bit
        return bits
    magnitude = (bits & (sign - 1)).astype(np.int64)
    if x.dtype.name.endswith("fnuz"):  # its one NaN has the bits of -0, and sorts as any negative NaN does
        magnitude = np.where(bits == sign, sign, magnitude)
    return np.where(bits & sign, ~magnitude, magnitude)


@kernel
def convert(x: Array, *, dtype: DType) -> Array:
    return cast(x, dtype)


@kernel
def bitcast_convert(x: Array, *, dtype: DType) -> Array:
    """The last dimension holds the pieces of a wider element, least significant first."""
    source, target = width_of(x.dtype), width_of(dtype)
    if source == target:
        return x.view(dtype)
    shape = (*x.shape, source // target) if source > target else x.shape[:-1]
    if min(source, target) >= 8:
        return np.ascontiguousarray(x).reshape(-1).view(dtype).reshape(shape)
    bits = np.unpackbits(np.ascontiguousarray(x).reshape(-1, 1).view(np.uint8), axis=1, count=source, bitorder="little")
    return np.packbits(bits.reshape(-1, target), axis=1, bitorder="little").view(dtype).reshape(shape)


@kernel
def shift_left(x: Array, amount: Array) -> Array:
    return from_bits(to_bits(x) << to_bits(amount), x.dtype)  # NumPy gives 0 for an oversized shift


@kernel
def shift_right_logical(x: Array, amount: Array) -> Array:
    return from_bits(to_bits(x) >> to_bits(amount), x.dtype)


@kernel
def shift_right_arithmetic(x: Array, amount: Array) -> Array:
    negative = to_bits(x) >> (width_of(x.dtype) - 1) != 0
    inverted = KERNELS["not"]
    return np.where(negative, inverted(shift_right_logical(inverted(x), amount)), shift_right_logical(x, amount))


@kernel
def popcnt(x: Array) -> Array:
    return cast(np.bitwise_count(to_bits(x)), x.dtype)


@kernel
def count_leading_zeros(x: Array) -> Array:
    bits = to_bits(x)
    for step in (1, 2, 4, 8, 16, 32):
        bits = bits | bits >> step
    return cast(width_of(x.dtype) - np.bitwise_count(bits), x.dtype)


@kernel
def reduce_precision(x: Array, *, exponent_bits: int, mantissa_bits: int) -> Array:
    own = float_limits(x.dtype)
    value = x.astype(np.float64)
    if mantissa_bits < own.nmant:
        exponent = np.maximum(np.frexp(value)[1] - 1, own.minexp)
        scaled = np.ldexp(value, mantissa_bits - exponent)
        rounded = np.rint(scaled)
        if mantissa_bits == 0:  # the last bit kept is the exponent's, so that is the one to make even
            rounded = np.where((np.abs(scaled) == 1.5) & ((exponent - own.minexp) % 2 == 1), np.trunc(scaled), rounded)
        value = np.ldexp(rounded, exponent - mantissa_bits)
    if exponent_bits < own.nexp:
        bias = 2 ** (exponent_bits - 1) - 1
        value = np.where(np.abs(value) >= 2.0 ** (bias + 1), np.copysign(np.inf, value), value)
        value = np.where(np.abs(value) < 2.0 ** (1 - bias), np.copysign(0.0, value), value)
    if mantissa_bits == 0:  # without a mantissa, a NaN's bits are those of an infinity
        value = np.where(np.isnan(value), np.inf, value)
    return cast(value, x.dtype)
