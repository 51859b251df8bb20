"""Print the largest error of each function, in ULP, for each vector width that this machine can run.

    python plugins/llvm/tools/measure_accuracy.py [STRIDE] [FUNCTION...]

f32 functions of one argument are tried on every STRIDE-th bit pattern; 1 tries them all. The others get as many
random arguments, up to ten million. References are computed in f64 for f32, and in long double for f64.
Needs SciPy and mpmath.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import mpmath as mp
import numpy as np
from scipy import special

from comp.ir import DTYPES, f32, f64
from comp_llvm.testing import elementwise, runnable_machines, single_op, ulp_errors
from comp_std.math import math


def _by_mpmath(name: str) -> Callable[[Any], Any]:
    """SciPy has no long double, so f64 gets mpmath. That is slow: it takes a sample, and leaves NaN in the rest."""

    def exact(x: Any) -> Any:
        if x.dtype == np.float64:
            return getattr(special, name)(x)
        results = np.full_like(x, np.nan)
        with mp.workprec(80):
            for i in np.flatnonzero(abs(x[:MPMATH_SAMPLE]) < 30):
                results[i] = np.longdouble(str(getattr(mp, name)(float(x[i]))))
        return np.ma.masked_invalid(results)

    return exact


BINARY = {"powf": np.power, "atan2": np.arctan2}
FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "tanh", "exp2", "log2", "log10")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "cbrt")},
    **{name: _by_mpmath(name) for name in ("erf", "erfc")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "atan": np.arctan,
    **BINARY,
}
MPMATH_SAMPLE = 4000
BATCH = 1 << 18


def batches(dtype: np.dtype[Any], arity: int, stride: int) -> Iterator[list[Any]]:
    if dtype == np.float32 and arity == 1:
        for start in range(0, 1 << 32, BATCH * stride):
            yield [np.arange(start, min(start + BATCH * stride, 1 << 32), stride).astype(np.uint32).view(dtype)]
        return
    rng = np.random.default_rng(0)
    for _ in range(min((1 << 32) // stride, 10**7) // BATCH // 2):
        yield [rng.integers(0, 256, BATCH * dtype.itemsize, np.uint8).view(dtype) for _ in range(arity)]
        yield [(rng.standard_normal(BATCH) * 2 ** rng.uniform(-8, 8, BATCH)).astype(dtype) for _ in range(arity)]
        if arity == 2:  # powers of every size, which magnify the error of a logarithm the most
            x = (2 ** rng.uniform(-1, 1, BATCH)).astype(dtype)
            yield [x, (rng.uniform(-1, 1, BATCH) * np.finfo(dtype).maxexp / np.log2(x)).astype(dtype)]


def main(stride: int, names: list[str]) -> None:
    machines = runnable_machines()
    print(f"| Function | {' | '.join(machine.cpu for machine in machines)} |\n|---|{'--:|' * len(machines)}")
    for type, precise in ((f32, np.float64), (f64, np.longdouble)):
        for name in names or FUNCTIONS:
            arity = 1 + (name in BINARY)
            runs = [elementwise(single_op(math.ops[name]), [type] * arity, type, 16, m) for m in machines]
            worst = np.zeros(len(runs))
            for arguments in batches(DTYPES[type], arity, stride):
                exact = FUNCTIONS[name](*[argument.astype(precise) for argument in arguments])
                known, exact = ~np.ma.getmaskarray(exact), np.ma.compressed(exact)
                worst = np.maximum(worst, [ulp_errors(run(*arguments)[known], exact).max() for run in runs])
            print(f"| `{name}` {type} | {' | '.join(f'{error:.2f}' for error in worst)} |", flush=True)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main(int(sys.argv[1]) if sys.argv[1:] else 101, sys.argv[2:])
