"""The functions, where they are sampled, and how far a target's results lie from the true ones."""

from dataclasses import dataclass
from functools import cache

import mpmath as mp
import numpy as np

import comp

TYPES = {"f32": np.float32, "f64": np.float64, "complex<f32>": np.complex64, "complex<f64>": np.complex128}


@dataclass(frozen=True)
class Function:
    """`bound` is in ULP. `domain` maps real samples of every size to the arguments that are measured."""

    op: str
    true: object
    bound: float
    domain: object = None
    complex_bound: float | None = None

    def types(self):
        return [name for name in TYPES if self.complex_bound or "complex" not in name]

    def limit(self, type):
        return self.complex_bound if "complex" in type else self.bound


def within(limit):
    return lambda x: np.fmod(x, limit)


def positive(x):
    return np.abs(x)


def _erfc(x):
    return mp.erfc(max(min(x, 40), -40))


FUNCTIONS = (
    Function("stablehlo.sqrt", mp.sqrt, 0.5, positive, 3),
    Function("stablehlo.rsqrt", lambda x: 1 / mp.sqrt(x), 2, positive),
    Function("stablehlo.cbrt", lambda x: mp.sign(x) * mp.cbrt(abs(x)), 3),
    Function("stablehlo.exponential", mp.exp, 3, within(760), 4),
    Function("stablehlo.exponential_minus_one", mp.expm1, 3, within(760)),
    Function("stablehlo.log", mp.log, 3, positive, 3),
    Function("stablehlo.log_plus_one", mp.log1p, 3, lambda x: np.where(x > -1, x, -x), 3),
    Function("stablehlo.logistic", lambda x: 1 / (1 + mp.exp(-x)), 4, within(760)),
    Function("stablehlo.sine", mp.sin, 3, None, 4),
    Function("stablehlo.cosine", mp.cos, 3, None, 4),
    Function("stablehlo.tan", mp.tan, 4, None, 8),
    Function("stablehlo.tanh", mp.tanh, 4, None, 8),
    Function("chlo.asin", mp.asin, 3, within(1), 5),
    Function("chlo.acos", mp.acos, 3, within(1), 5),
    Function("chlo.atan", mp.atan, 3, None, 5),
    Function("chlo.asinh", mp.asinh, 4, None, 5),
    Function("chlo.acosh", mp.acosh, 4, lambda x: 1 + np.abs(x), 5),
    Function("chlo.atanh", mp.atanh, 4, within(1), 5),
    Function("chlo.sinh", mp.sinh, 5, within(760), 4),
    Function("chlo.cosh", mp.cosh, 5, within(760), 4),
    Function("chlo.erf", mp.erf, 3),
    Function("chlo.erfc", _erfc, 8),
    Function("chlo.erf_inv", mp.erfinv, 5, lambda x: np.where(abs(x) < 1, x, np.tanh(np.fmod(x, 8)))),
    Function("chlo.lgamma", mp.loggamma, 8, positive),
    Function("chlo.digamma", mp.digamma, 8, lambda x: np.where(abs(abs(x) - 1.75) < 1.25, 3, 0) + abs(x)),
    Function("chlo.bessel_i1e", lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), 8, within(1e6)),
)


def _reals(rng, count, dtype):
    """A third of every exponent, a third of moderate size, and a third close to 1."""
    info, each = np.finfo(dtype), count // 3
    sizes = [
        2.0 ** rng.uniform(info.minexp - info.nmant + 1, info.maxexp - 1, each),
        2.0 ** rng.uniform(-4, 7, each),
        1 + rng.choice([-1, 1], each) * 2.0 ** rng.uniform(-info.nmant + 2, 0, each),
    ]
    return (rng.permutation(np.concatenate(sizes)) * rng.choice([-1, 1], 3 * each)).astype(dtype)


@cache
def samples(function, type, count):
    """Arguments and their true results."""
    rng, dtype = np.random.default_rng(0), TYPES[type]
    part = np.finfo(dtype).dtype
    x = _reals(rng, count, part)
    if "complex" in type:
        y = _reals(rng, count, part)
        if function.op.split(".")[1] in ("exponential", "sine", "cosine", "tan", "tanh", "sinh", "cosh"):
            x, y = np.fmod(x, 760), np.fmod(y, 760)
        x = (x + 1j * y).astype(dtype)
    elif function.domain:
        x = function.domain(x).astype(dtype)
    # The parts of a complex result can differ by twice the range of exponents.
    with mp.workprec(6 * np.finfo(dtype).maxexp if "complex" in type else 120):
        return x, [function.true(mp.mpmathify(item)) for item in x.tolist()]


def _ulps(got, true, info):
    if abs(true) > float(info.max):
        return 0.0 if got * mp.sign(true) >= float(info.max) else np.inf
    if not np.isfinite(got):
        return np.inf
    exponent = max(mp.frexp(true)[1] - 1, info.minexp) if true else info.minexp
    return float(mp.ldexp(abs(got - true), info.nmant - exponent))


def compiled(op, type, length, target, accuracy=None):
    tensor = f"tensor<{length}x{type}>"
    attributes = f"{{result_accuracy = #stablehlo.result_accuracy<{accuracy}>}}" if accuracy else ""
    source = f"""func.func @main(%x: {tensor}) -> {tensor} {{
      %y = "{op}"(%x) {attributes} : ({tensor}) -> {tensor}
      return %y : {tensor}
    }}"""
    return comp.compile(source, target)["main"]


def ulps(got, true):
    """The error of each result; for a complex one, of its worse part."""
    info, pairs = np.finfo(got.dtype), zip(got.tolist(), true, strict=True)
    return np.array([max(_ulps(a.real, b.real, info), _ulps(a.imag, b.imag, info)) for a, b in pairs])


def worst_error(function, type, target, count):
    """The largest error of any part in ULP, and its argument."""
    x, true = samples(function, type, count)
    errors = ulps(compiled(function.op, type, len(x), target)(x), true)
    return errors.max(), x[errors.argmax()]
